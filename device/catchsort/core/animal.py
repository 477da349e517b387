"""One counted animal, and its size."""

from dataclasses import dataclass
from typing import Literal

from catchsort.core.types import View

Doubt = Literal["clump", "partly seen"]
Prompt = Literal["turn over", "let go"]
"""What the operator of a table must do before an animal can be sorted."""
Reach = tuple[float, float, float, float]
"""From an animal's centre to the left, top, right and bottom of the box around it."""


@dataclass(frozen=True)
class Animal:
    """An animal that has crossed the centre line, or lies still on a table. Sizes are in pixels."""

    frame: int
    time: float
    """When its centre crossed, on the frames' clock, interpolated between frames."""
    x: int
    y: int
    """Its centre at `time`."""
    views: tuple[View, ...]
    """Best first, at the frame's own resolution."""
    track: int = 0
    """The number that its detections carry, before and after it was counted."""
    reach: Reach = (0, 0, 0, 0)
    core: Reach | None = None
    """The same for the middle half of its area, which legs and feelers do not stretch."""
    strips: tuple[Reach, ...] = ()
    """Boxes along the belt that together cover it, more closely than one can."""
    speed: float = 0
    """Its own, along the direction of travel, in pixels a second."""
    doubt: Doubt | None = None
    """Why no verdict on these views may be acted on."""
    held: bool = False
    """A hand covers some of it, so it can be judged but not measured."""


@dataclass(frozen=True)
class Measurements:
    """None where there is no scale, or the measurement is unsure."""

    length_mm: float | None = None
    width_mm: float | None = None
    area_mm2: float | None = None
    weight_g: float | None = None
