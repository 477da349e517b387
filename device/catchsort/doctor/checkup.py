"""Runs every check, in the order in which a station needs its parts."""

import contextlib
import os
from collections.abc import Callable, Iterator

from catchsort.core.disk.lock import sole_use
from catchsort.core.errors import StateError
from catchsort.core.system.clock import WallClock
from catchsort.core.types import Frame
from catchsort.doctor.belt import BeltCheck
from catchsort.doctor.board import check_clock, check_disk, check_power
from catchsort.doctor.broker import check_broker
from catchsort.doctor.camera import Look, check_camera
from catchsort.doctor.finding import Finding
from catchsort.doctor.optics import check_focus, check_light
from catchsort.doctor.sorting import check_gate, check_model
from catchsort.doctor.speed import check_speed, measure_speed
from catchsort.model.judge import Judge
from catchsort.settings import Settings
from catchsort.station.remote.choices import SavedChoices

LEAST_SIMULATED = 240
MOST_FPS = 240
FILM_S = 5.0


class Checkup:
    """Iterate for the findings. Afterwards, `look` holds what the camera saw. `film` gets its frames."""

    def __init__(
        self, settings: Settings, *, fire: bool, film: Callable[[Frame], None] | None = None
    ) -> None:
        self._settings, self._fire, self._film = settings, fire, film
        self.look = Look()

    def __iter__(self) -> Iterator[Finding]:
        settings = self._settings
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(sole_use(settings.state, "station"))
                running = False
            except StateError:
                running = os.access(settings.state, os.R_OK) and settings.state.is_dir()
            if running:
                fix = "stop it while you check: sudo systemctl stop catchsort"
                yield Finding("station", "failed", "it is running, and has the camera and the gate", fix)
            else:
                yield from self._sorting()
        yield check_broker(settings.broker, settings.station)
        yield check_disk(settings.state, settings.storage)
        yield check_clock(WallClock())
        yield check_power()

    def _sorting(self) -> Iterator[Finding]:
        settings = self._settings
        choices = SavedChoices(settings, read_only=True)
        belt = None

        def see(frame: Frame) -> None:
            nonlocal belt
            belt = belt or BeltCheck(settings, choices.setup)
            belt.see(frame)
            if self._film:
                self._film(frame)

        camera, self.look = check_camera(settings, choices, see, FILM_S if self._film else 0)
        yield camera
        if self.look.frame is None:
            yield from (Finding(check, "skipped", "no picture") for check in ("focus", "light"))
        else:
            yield check_focus(self.look.belt)
            yield check_light(self.look.belt, self.look.brightness)
        model, judge = check_model(settings)
        yield model
        yield self._speed(judge)
        yield (belt or BeltCheck(settings, choices.setup)).finding()
        yield check_gate(settings.gate, choices.setup.mm_per_px, fire=self._fire)

    def _speed(self, judge: Judge | None) -> Finding:
        if judge is None:
            return Finding("speed", "skipped", "no model")
        camera = self._settings.camera
        size = self.look.region[2:] if self.look.frame else (camera.width, camera.height)
        width, height = (max(side, LEAST_SIMULATED) for side in size)
        fps = min(self.look.fps or camera.fps, MOST_FPS)
        return check_speed(
            measure_speed(judge, width=width, height=height, fps=fps, views=self._settings.belt.views)
        )
