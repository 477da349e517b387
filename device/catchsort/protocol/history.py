"""The payloads of the `resend` and `history` topics. They change nothing, so they need no key."""

from pydantic import Field

from catchsort.protocol.events import AnimalEvent, Payload

MAX_RESENT = 200
"""Events in one answer: about 100 kB."""


class SeqRange(Payload):
    stream: str
    first: int = Field(ge=1, lt=2**62)
    last: int = Field(ge=1, lt=2**62)


class History(SeqRange):
    """The answer to a `resend`, for at most its first MAX_RESENT numbers.

    It has its own topic so that consumers of `animal` see no repeats on another's account.
    """

    events: list[AnimalEvent]
    """Those in the range that the station still stores."""
