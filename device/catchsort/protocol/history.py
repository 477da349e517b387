"""The payloads of the `resend`, `history` and `received` topics. They harm nothing, so they need no key."""

from pydantic import Field

from catchsort.protocol.events import AnimalEvent, Payload, Totals
from catchsort.protocol.limits import Name, Seq

MAX_RESENT = 200
"""Events in one answer: about 100 kB."""


class SeqRange(Payload):
    stream: Name
    first: int = Field(ge=1, lt=2**62)
    last: int = Field(ge=1, lt=2**62)


class History(SeqRange):
    """The answer to a `resend`, for at most its first MAX_RESENT numbers.

    It has its own topic so that consumers of `animal` see no repeats on another's account.
    """

    events: list[AnimalEvent] = Field(max_length=MAX_RESENT)
    """Those in the range that the station still stores."""
    totals: list[Totals] = Field(default=[], max_length=MAX_RESENT)
    """Those of the lots that the events belong to, as they are now."""


class Received(Payload):
    """The newest event that a consumer holds, retained.

    A station that has no such event knows that its numbers were used before, and starts a new stream.
    """

    stream: Name
    last_seq: Seq
    last_id: Name
