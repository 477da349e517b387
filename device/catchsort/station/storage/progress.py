"""What an event log knows besides its events. It is stored as JSON, which can gain fields freely."""

from pydantic import BaseModel, ConfigDict

MARKS = 30
"""Events outlive their time by at most one part in this many."""


class Delivery(BaseModel):
    """The broker has accepted every event up to `answered`, except those in `refused`."""

    model_config = ConfigDict(frozen=True)

    answered: int = 0
    refused: tuple[int, ...] = ()


class Age(BaseModel):
    """How old the events are at least, in time that the station has run. No wall clock can add to it."""

    model_config = ConfigDict(frozen=True)

    running_s: float = 0
    marks: tuple[tuple[float, int], ...] = ()
    """Earlier values of `running_s`, each with the newest `seq` at that time."""

    def after(self, seconds: float, newest: int, keep_s: float) -> "Age":
        now, marks = self.running_s + seconds, self.marks
        if not marks or now - marks[-1][0] >= keep_s / MARKS:
            marks = (*marks, (now, newest))
        while len(marks) > 1 and now - marks[1][0] >= keep_s:
            marks = marks[1:]
        return Age(running_s=now, marks=marks)

    def expired(self, keep_s: float) -> int | None:
        """The newest `seq` that has been kept for that long."""
        return max((seq for at, seq in self.marks if self.running_s - at >= keep_s), default=None)


class Lineage(BaseModel):
    """A log takes a new stream id, and keeps its numbers, when a copy of it may have used the same ones."""

    model_config = ConfigDict(frozen=True)

    stream: str
    former_streams: tuple[str, ...] = ()
    board: str | None = None
    """The serial number of the board that it was last used on, where there is one."""


class Progress(Lineage):
    stored: int = 0
    released: int = 0
    last_id: str | None = None
    """That of the newest released event."""
    delivery: Delivery = Delivery()
    age: Age = Age()
