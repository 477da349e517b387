"""The station's pipeline on a recording: every frame, as fast as it can, and nothing stored."""

from collections.abc import Iterable, Iterator

from catchsort.core.animal import Animal
from catchsort.core.clock import iso_time
from catchsort.core.errors import CameraError
from catchsort.core.types import Frame
from catchsort.model.judge import Judge
from catchsort.protocol.events import AnimalEvent, new_stream
from catchsort.settings import Settings
from catchsort.station.events import draft_event
from catchsort.vision.watcher import BeltWatcher


def replay_frames(frames: Iterable[Frame], judge: Judge, settings: Settings) -> Iterator[AnimalEvent]:
    """`time` is the position in the recording, counted from 1970, and so is marked unreliable."""
    stream = new_stream()
    for seq, sighting in enumerate(_sightings(frames, settings), 1):
        event = draft_event(
            sighting,
            judge.judge(sighting.views),
            settings,
            mm_per_px=settings.belt.mm_per_px,
            lot=None,
            time=iso_time(sighting.time),
            time_reliable=False,
        )
        yield event.model_copy(update={"stream": stream, "seq": seq})


def _sightings(frames: Iterable[Frame], settings: Settings) -> Iterator[Animal]:
    belt = settings.belt
    watcher = BeltWatcher(
        region=belt.region, direction=belt.direction, views=belt.views, measure=bool(belt.mm_per_px)
    )
    try:
        for frame in frames:
            yield from watcher.update(frame)
    except CameraError:  # the animals before the damage still count
        yield from watcher.flush()
        raise
    yield from watcher.flush()
