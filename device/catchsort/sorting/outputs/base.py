"""What the gate asks of its outputs."""

from collections.abc import Sequence
from typing import Protocol

TEST_S = 0.5
"""How long a lane stays open when someone tries it."""

Lanes = Sequence[str | None]
"""The open lane of each section. None is rest, with every output off."""


class Outputs(Protocol):
    @property
    def real(self) -> bool:
        """Whether they move anything."""

    @property
    def lanes(self) -> Lanes:
        """As last confirmed."""

    @property
    def fault(self) -> str | None: ...

    def set(self, lanes: Lanes) -> None:
        """Never waits, and never raises: a failure shows in `fault` until a later call succeeds."""


class Together:
    """Pins and coils that move as one."""

    def __init__(self, *parts: Outputs) -> None:
        self._parts = parts

    @property
    def real(self) -> bool:
        return any(part.real for part in self._parts)

    @property
    def lanes(self) -> Lanes:
        states = zip(*(part.lanes for part in self._parts), strict=True)
        return [state[0] if len(set(state)) == 1 else None for state in states]

    @property
    def fault(self) -> str | None:
        return next(filter(None, (part.fault for part in self._parts)), None)

    def set(self, lanes: Lanes) -> None:
        for part in self._parts:
            part.set(lanes)
