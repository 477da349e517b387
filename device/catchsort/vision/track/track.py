"""One thing that is being followed."""

import itertools
from dataclasses import dataclass, field, replace

from catchsort.vision.segment.blobs import Blob
from catchsort.vision.viewport import Edges, shifted

PROOF = 0.06
"""The share of the view that a thing must travel, which tells an animal from a flicker."""


@dataclass(eq=False)
class Track:
    """Points are x + yj in the working picture."""

    centre: complex
    area: float
    edges: Edges
    origin: complex
    """Where it, or the blob that it came out of, was first seen."""
    blob: Blob | None
    """The one that it lies in now."""
    velocity: complex | None = None
    looks: int = 1
    missed: int = 0
    """Looks since it was last seen."""
    last_seen: complex = 0
    """Where, once it has been missed."""
    alone: bool = True
    """It has its blob to itself."""
    rides: bool = False
    """It moves with the belt."""
    counted: bool = False
    """It has been dealt with at the line, though maybe as a scrap."""
    reported: bool = False
    path: float = 0
    """The sum of the lengths of its steps."""
    leap: float = 0
    """The longest of them."""
    credit: float = 0
    """How well its steps were predicted. Chance matches between flickers earn none."""
    largest: float = 0
    """The most area that it has had."""
    number: int = field(default_factory=itertools.count(1).__next__, init=False)

    @property
    def has_left(self) -> bool:
        """It lies clear of where it was first seen, which a patch that only flickers or grows never does."""
        left, top, right, bottom = self.edges
        return not (left - 1 < self.origin.real < right + 1 and top - 1 < self.origin.imag < bottom + 1)

    def has_travelled(self, along: int) -> bool:
        return self.looks > 2 and abs(self.centre - self.origin) > PROOF * along

    def twin(self) -> "Track":
        """A further animal that came in the same blob."""
        return replace(self, counted=False, reported=False, looks=self.looks if self.rides else 2)

    def move(self, step: complex) -> None:
        self.centre, self.path = self.centre + step, self.path + abs(step)
        self.edges = shifted(self.edges, step)

    def take(self, blob: Blob) -> None:
        """It is this whole blob."""
        self.path += abs(blob.centre - self.centre)
        self.largest = max(self.largest, self.area, blob.area)
        self.centre, self.area, self.edges = blob.centre, blob.area, blob.edges
        self.blob, self.alone, self.missed = blob, True, 0
