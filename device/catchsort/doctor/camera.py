"""Looks through the station's camera."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import cv2

from catchsort.cameras import Camera, open_camera
from catchsort.cameras.base import FAULT_AFTER
from catchsort.cameras.sources import SOURCES
from catchsort.core.errors import CameraError
from catchsort.core.types import Box, Frame, Image
from catchsort.doctor.finding import Finding
from catchsort.settings import Settings
from catchsort.station.remote.choices import SavedChoices

FIRST_FRAME_WITHIN = 10.0
WATCH_FOR = FAULT_AFTER + 0.5
LEAST_SHARE_OF_FPS = 0.8


@dataclass
class Look:
    """What a few seconds of watching showed."""

    frame: Frame | None = None
    region: Box = (0, 0, 0, 0)
    fps: float = 0
    brightness: list[float] = field(default_factory=list)

    @property
    def belt(self) -> Image:
        assert self.frame is not None
        x, y, width, height = self.region
        return self.frame.image[y : y + height, x : x + width]


def check_camera(
    settings: Settings,
    choices: SavedChoices,
    each_frame: Callable[[Frame], None] = lambda frame: None,
    at_least_s: float = 0,
) -> tuple[Finding, Look]:
    look = Look()
    if not settings.source:
        return Finding("camera", "failed", "no source is set", f"set source to {SOURCES}"), look
    try:
        with open_camera(settings.source, settings.camera) as camera:
            _watch(camera, look, choices, each_frame, max(WATCH_FOR, at_least_s))
            fault = camera.fault
    except CameraError as error:
        return Finding("camera", "failed", str(error), "correct the source setting"), look
    if fault or look.frame is None:
        fix = "check its power, cable and lens cap, and that no other program has it open"
        return Finding("camera", "failed", fault or "no picture", fix), look
    height, width = look.frame.shape[:2]
    detail = f"{camera.name}: {width} x {height} at {look.fps:.0f} frames a second"
    if choices.fault:
        fix = "set the region and scale again, on the dashboard's set-up page or under [belt]"
        return Finding("camera", "failed", f"{detail}; {choices.fault}", fix), look
    if camera.adjustable and look.fps < LEAST_SHARE_OF_FPS * settings.camera.fps:
        fix = "add light, shorten camera.exposure_ms, or choose a size and rate that this camera offers"
        return Finding("camera", "warning", f"{detail}, not {settings.camera.fps:g}", fix), look
    if camera.adjustable and not settings.camera.lock:
        fix = "once the light is mounted, set camera.lock = true"
        return Finding(
            "camera", "warning", f"{detail}; colour will drift with what is on the belt", fix
        ), look
    return Finding("camera", "ok", detail), look


def _watch(
    camera: Camera, look: Look, choices: SavedChoices, each_frame: Callable[[Frame], None], seconds: float
) -> None:
    first: Frame | None = None
    deadline = time.monotonic() + FIRST_FRAME_WITHIN
    while not camera.ended and time.monotonic() < deadline:
        if (frame := camera.read(0.1)) is None:
            continue
        if first is None:
            first, deadline = frame, time.monotonic() + seconds
        height, width = frame.shape[:2]
        region = choices.setup_for(width, height, camera.field).region
        look.frame, look.region = frame, region or (0, 0, width, height)
        each_frame(frame)
        look.brightness.append(float(look.belt[::8, ::8].mean()))
        look.fps = (frame.index - first.index) / max(frame.time - first.time, 1e-6)


def save_picture(look: Look, path: Path) -> None:
    """The last frame, with the region outlined."""
    assert look.frame is not None
    picture = look.frame.image.copy()
    cv2.rectangle(picture, look.region, (0, 255, 255), 2)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png" if path.suffix.lower() == ".png" else ".jpg", picture)[1].tobytes())
