"""`catchsort.replay`."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from catchsort.cameras.video import read_video
from catchsort.core.disk.paths import expand_home
from catchsort.core.types import Box, Direction, Frame, SceneKind
from catchsort.model.judge import Judge
from catchsort.playback import Playback
from catchsort.protocol.events import AnimalEvent
from catchsort.settings import load_settings
from catchsort.sorting.outputs.recorded import Movement

log = logging.getLogger(__name__)

File = str | os.PathLike[str]


def replay(
    video: File,
    model: File | Sequence[File] | None = None,
    *,
    config: File | None = None,
    scene: SceneKind | None = None,
    direction: Direction | None = None,
    region: Box | str | None = None,
    mm_per_px: float | None = None,
    moved: Callable[[Movement], None] | None = None,
    progress: Callable[[float], object] | None = None,
) -> Iterator[AnimalEvent]:
    """An event for each animal in a video, as a station with these settings would give it.

    `moved` is told each movement of the settings' gate, and `progress` the seconds of video done.
    Nothing is stored or published, and no pin moves. Warnings go to the `catchsort` logger.
    """
    models = [model] if isinstance(model, str | os.PathLike) else model or ()
    flags = {"model": tuple(map(Path, models)), "scene": scene}
    belt = {"belt.direction": direction, "belt.region": region, "belt.mm_per_px": mm_per_px}
    settings = load_settings(None if config is None else Path(config), {**flags, **belt})
    judge = Judge.load(settings.model, threads=settings.threads)
    for warning in judge.warnings:
        log.warning("Warning: %s", warning)

    recording = read_video(expand_home(Path(video)))

    def frames() -> Iterator[Frame]:
        for frame in recording:
            yield frame
            if progress is not None:
                progress(frame.time)

    return Playback(settings, judge, moved=moved).events(frames())
