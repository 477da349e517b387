"""What a station lets the remote handlers do."""

from collections.abc import Sequence
from typing import Protocol

from catchsort.core.types import Box, Image
from catchsort.model.judge import Judge
from catchsort.protocol.commands import Setup


class StationControl(Protocol):
    """Called from the handlers' own threads, never from the sorting loop, so each method may block.

    A method that cannot do what is asked raises a CatchsortError, whose message the operator reads.
    """

    def set_lot(self, lot: str | None) -> None:
        """Start a lot, or end the current one with None. It outlives a restart."""

    def snapshot(self) -> tuple[Image, Sequence[Box]]:
        """The newest whole frame and the animals detected in it."""

    def setup(self) -> Setup:
        """The region, direction and scale in use."""

    def apply_setup(self, setup: Setup) -> None:
        """Use this region, direction and scale from now on, and after a restart."""

    def gate_lanes(self) -> Sequence[str]:
        """The lanes that have an output."""

    def test_gate(self, lane: str) -> None:
        """Open one lane briefly. Refuses while an animal is on its way to the gate."""

    def switch_judge(self, judge: Judge) -> None:
        """Judge the next animal, and all after it, with this. Refuses one that the settings rule out."""
