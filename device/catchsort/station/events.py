"""Makes the event for one animal, in the same way for the daemon and for a replay."""

import uuid
from dataclasses import replace

from catchsort.core.animal import Animal
from catchsort.core.verdict import Verdict
from catchsort.protocol.events import AnimalEvent
from catchsort.settings import Settings
from catchsort.sorting.lanes import choose_lane
from catchsort.vision.measure.size import measure


def draft_event(
    sighting: Animal,
    verdict: Verdict,
    settings: Settings,
    *,
    mm_per_px: float | None,
    lot: str | None,
    time: str,
    time_reliable: bool,
) -> AnimalEvent:
    """The event as if there were no gate. Whoever stores or prints it gives it its `stream` and `seq`."""
    size = measure(sighting, mm_per_px, settings.weight)
    verdict = replace(verdict, doubt=sighting.doubt or verdict.doubt)
    choice = choose_lane(verdict, size, settings.lanes)
    judged = verdict.fields() | vars(size)
    judged |= {"lane": choice.lane, "reason": choice.reason}
    return AnimalEvent(
        id=uuid.uuid4().hex,
        station=settings.station,
        stream="",
        seq=1,
        lot=lot,
        time=time,
        time_reliable=time_reliable,
        **judged,
        gate="none",
        frame=sighting.frame,
        x=sighting.x,
        y=sighting.y,
    )
