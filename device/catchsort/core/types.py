"""Pictures, and the names of things in them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from numpy.typing import NDArray

Image = NDArray[Any]
"""uint8 pixels, height x width x 3, in BGR order."""

Mask = NDArray[Any]
"""uint8, height x width: 255 inside and 0 outside."""
Floats = NDArray[Any]
Box = tuple[int, int, int, int]
"""x, y, width and height in full-frame pixels."""

Task = str
"""`health`, `sex`, or a further one that a model declares."""

Health = Literal["healthy", "sick", "unknown"]
Sex = Literal["male", "female", "unknown"]
Direction = Literal["left", "right", "up", "down"]
SceneKind = Literal["belt", "chute", "table"]

LABELS: dict[Task, tuple[str, str]] = {"health": ("healthy", "sick"), "sex": ("male", "female")}
"""The classes of the two built-in tasks. Probabilities are those of the second."""


@dataclass(frozen=True)
class Deferred:
    """A picture that is decoded when first looked at. Most frames never are."""

    shape: tuple[int, ...]
    decode: Callable[[], Image]

    @cached_property
    def image(self) -> Image:
        return self.decode()


@dataclass(frozen=True)
class Frame:
    """One picture from a camera or a recording."""

    index: int
    """Counts captured frames, so it jumps where frames were dropped."""
    time: float
    """Capture time in seconds: the monotonic clock on a station, the position in a replay."""
    picture: Image | Deferred

    @property
    def shape(self) -> tuple[int, ...]:
        """The image's, without decoding it."""
        return self.picture.shape

    @property
    def image(self) -> Image:
        return self.picture.image if isinstance(self.picture, Deferred) else self.picture


@dataclass(frozen=True)
class View:
    """One look at one animal: a whole photo, or the part of a frame around the animal."""

    image: Image
    mask: Mask | None = None
    """255 on the animal, 0 elsewhere. It spans the image but may be coarser. None if not cut out."""
