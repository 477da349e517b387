"""The payload of the `alarm` topic, which the dashboard publishes, retained, for each station."""

from catchsort.protocol.events import Payload


class Alarm(Payload):
    active: bool
    sick: bool = False
    """The current lot's sick share is credibly above `level`."""
    quiet: bool = False
    """The station is offline or has stopped reporting."""
    message: str | None = None
    lot: str | None = None
    level: float | None = None
    sick_share: float | None = None
    """Corrected for the model's errors, as of when the alarm last changed."""
    demo: bool = False
