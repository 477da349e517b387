"""Checks that the gate can know where an animal is, all the way from the camera."""

from catchsort.core.errors import SettingsError
from catchsort.core.observation import Counter
from catchsort.core.types import Frame
from catchsort.doctor.finding import Finding
from catchsort.pipeline import make_counter
from catchsort.protocol.commands import Setup
from catchsort.settings import GateSettings, Settings
from catchsort.sorting.layout import Layout
from catchsort.sorting.position.arrival import DownChute
from catchsort.sorting.position.odometer import GRACE_S

MOVING_MM_S = 10.0
MOST_LOOKS = 0.8


class BeltCheck:
    """Give it a few seconds of frames of the running belt."""

    def __init__(self, settings: Settings, setup: Setup) -> None:
        self._settings, self._setup = settings, setup
        self._counter: Counter | None = None
        self._layout: Layout | None = None
        self._empty_looks: list[bool] = []
        """For each look at empty belt, whether its movement showed."""
        self._speed = 0.0

    def see(self, frame: Frame) -> None:
        setup, (height, width) = self._setup, frame.image.shape[:2]
        if self._settings.gate is None or self._settings.scene == "table" or setup.mm_per_px is None:
            return
        counter = self._counter = self._counter or make_counter(self._settings, setup)
        try:
            observation = counter.update(frame)
        except SettingsError:  # the camera's own check names a region that does not fit
            return
        self._layout = Layout(
            setup.region or (0, 0, width, height), counter.direction or "right", setup.mm_per_px
        )
        if observation.detections is not None:
            speed = observation.motion.speed * setup.mm_per_px
            moving = observation.motion.measured and speed > MOVING_MM_S
            self._speed = speed if moving else self._speed
            if not observation.detections:
                self._empty_looks.append(moving)

    def finding(self) -> Finding:
        gate, layout = self._settings.gate, self._layout
        if gate is None or gate.distance_mm is None or layout is None:
            return Finding("belt", "skipped", "it takes a gate, a picture and a scale")
        if self._settings.scene == "chute":
            farthest = DownChute.farthest_views * layout.view_mm
            if gate.distance_mm > farthest:
                fix = f"move the gate to within {farthest:.0f} mm of the middle of the region"
                return Finding("belt", "failed", "the gate is too far down the chute to be timed", fix)
            return Finding("belt", "ok", "the gate is near enough to be timed from each animal's speed")
        return self._on_belt(gate, gate.distance_mm, layout)

    def _on_belt(self, gate: GateSettings, distance_mm: float, layout: Layout) -> Finding:
        if gate.encoded:
            return Finding(
                "belt", "ok", "an encoder follows it, and the station holds that against the picture"
            )
        looks = self._empty_looks[len(self._empty_looks) // 2 :]  # the first go on learning the belt
        if looks and sum(looks) >= MOST_LOOKS * len(looks):
            return Finding(
                "belt", "ok", f"its surface can be followed by eye, at {self._speed:.0f} mm a second"
            )
        if gate.running_pin is not None:
            return Finding("belt", "ok", "it is taken to keep its speed for as long as running_pin is on")
        farthest = layout.view_mm / 2 + self._speed * GRACE_S + gate.blind_travel_mm
        if distance_mm <= farthest:
            return Finding(
                "belt", "ok", "the gate is near enough for each animal to be followed to it by eye"
            )
        detail = (
            f"no movement showed on the bare belt, and a plain one can be followed for only {farthest:.0f} mm"
        )
        fix = "if the belt was running: mark its surface, move the gate nearer, or fit an encoder"
        return Finding("belt", "warning", detail, fix)
