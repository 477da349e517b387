"""Makes the event for one animal, in the same way for the daemon and for a replay."""

import uuid

from catchsort.protocol.events import AnimalEvent, Totals
from catchsort.settings import Settings
from catchsort.station.lanes import choose_lane
from catchsort.types import Sighting, Verdict


def draft_event(
    sighting: Sighting,
    verdict: Verdict,
    settings: Settings,
    *,
    mm_per_px: float | None,
    lot: str | None,
    time: str,
    time_reliable: bool,
) -> AnimalEvent:
    """The event as if there were no gate. Whoever stores or prints it gives it its `stream` and `seq`."""
    length_mm = round(sighting.length * mm_per_px, 1) if sighting.length and mm_per_px else None
    choice = choose_lane(verdict, sighting.doubt, length_mm, settings.lanes)
    return AnimalEvent(
        id=uuid.uuid4().hex,
        station=settings.station,
        stream="",
        seq=1,
        lot=lot,
        time=time,
        time_reliable=time_reliable,
        health=verdict.health,
        health_p=verdict.health_p,
        sex=verdict.sex,
        sex_p=verdict.sex_p,
        length_mm=length_mm,
        lane=choice.lane,
        reason=choice.reason,
        gate="none",
        frame=sighting.frame,
        x=sighting.x,
        y=sighting.y,
        health_model=verdict.health_model,
        sex_model=verdict.sex_model,
        demo=verdict.demo,
    )


def new_stream() -> str:
    return uuid.uuid4().hex[-16:]


def counted(before: Totals | None, event: AnimalEvent) -> Totals:
    totals = before or Totals(station=event.station, stream=event.stream, last_seq=0, lot=event.lot)
    health = "unknown_health" if event.health == "unknown" else event.health
    sex = "unknown_sex" if event.sex == "unknown" else event.sex
    counts = {name: getattr(totals, name) + 1 for name in ("total", health, sex)}
    lanes = {**totals.lanes, event.lane: totals.lanes.get(event.lane, 0) + 1}
    return totals.model_copy(
        update={**counts, "lanes": lanes, "last_seq": event.seq, "demo": totals.demo or event.demo}
    )
