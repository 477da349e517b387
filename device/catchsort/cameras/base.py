"""What a station asks of a camera, and what a camera asks of its driver."""

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol

from pydantic import BaseModel, ConfigDict, Field

from catchsort.core.errors import CameraError
from catchsort.core.types import Deferred, Frame, Image

FAULT_AFTER = 2.0
"""Seconds of silence, darkness or one unchanging picture that make a fault."""
SETTLE = 1.0
"""Seconds that automatic exposure and white balance run before they are locked."""


class CameraSettings(BaseModel):
    """How a Pi, USB or Jetson camera takes its pictures. A network camera is set up on its own web page."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    width: int = Field(default=1280, ge=64, le=4096)
    height: int = Field(default=720, ge=64, le=4096)
    fps: float = Field(default=30, ge=1, le=240)
    exposure_ms: float | None = Field(default=None, ge=0.1, le=100)
    """A fixed shutter time; automatic if left out."""
    gain: float | None = Field(default=None, ge=0, le=1000)
    """A fixed gain: a factor on Pi and Jetson cameras, the driver's own units on USB."""
    lock: bool = False
    """Hold the exposure and white balance that the camera has chosen a second after it opens."""
    focus_cm: float | None = Field(default=None, ge=2, le=1000)
    """From the lens to the belt, for a Pi camera with a focus motor."""
    whole_sensor: bool = False
    """Have a Pi camera show as much as it can at this rate. Its own choice often shows only the middle.

    It changes the scale, so it is off unless asked for. The installer asks for it on a new station.
    """


class Camera(ABC):
    """A source of frames on the monotonic clock. One thread reads; any thread may look at the rest."""

    name: str
    """The source, without any password."""
    adjustable = False
    """Whether CameraSettings set its rate and exposure."""
    field: str | None = None
    """Names the part of the sensor that the pictures show, where the camera can tell."""
    dropped = 0
    """Frames that were captured but never read."""
    ended = False
    """True once a recording has played out. A live camera never ends."""

    @abstractmethod
    def read(self, timeout: float) -> Frame | None:
        """The next frame, or None if there is none within `timeout` seconds."""

    @property
    @abstractmethod
    def fault(self) -> str | None:
        """Why the station is blind, or None. Black and frozen frames are still handed to `read`."""

    @property
    def stuck(self) -> bool:
        """The driver hangs or fails for good, and only a new process can have the camera back."""
        return False

    @abstractmethod
    def close(self) -> None:
        """Returns within a few seconds, even if the driver hangs."""

    def __enter__(self) -> "Camera":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


@dataclass(frozen=True)
class Capture:
    """One picture as a driver delivers it."""

    picture: Image | Deferred
    time: float
    whole: bool = True
    """False for a picture that a video codec predicted from others, which hides the sensor's noise."""
    missed: int = 0
    """Frames that the driver knows it lost since the last one."""
    field: str | None = None
    """See `Camera.field`."""


class StaleDriver(CameraError):
    """The camera is there, but only a new process can open it."""


class Driver(Protocol):
    """An open device. Opening and capturing give up with a CameraError rather than wait for ever."""

    def capture(self) -> Capture: ...

    def close(self) -> None: ...


def capture_time(stamp: float) -> float:
    """A driver's stamp where it is on the monotonic clock, as it should be, and else the time of arrival."""
    now = time.monotonic()
    return stamp if 0 <= now - stamp < 1 else now
