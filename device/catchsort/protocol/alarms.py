"""The payload of the `alarm` topic, which the dashboard publishes, retained, for each station."""

from catchsort.protocol.events import Payload


class Alarm(Payload):
    active: bool
    sick: bool = False
    """The current lot's sick share is credibly above `level`."""
    rise: bool = False
    """The model calls clearly more animals sick than it did before, in this tank or at this station."""
    misses: bool = False
    """The labelled random sample shows that the model passes more sick animals than it promised."""
    blind: bool = False
    """The camera gives no usable picture."""
    not_sorting: bool = False
    """A fault keeps the gate at rest."""
    clash: bool = False
    """Two stations use this name."""
    quiet: bool = False
    """The station has lost its connection or stopped reporting. A clean shutdown does not count."""
    acknowledged: bool = False
    """Someone has seen all the alarms that are active."""
    message: str | None = None
    lot: str | None = None
    level: float | None = None
    sick_share: float | None = None
    """Corrected for the model's errors, as of when the alarm last changed."""
    demo: bool = False
