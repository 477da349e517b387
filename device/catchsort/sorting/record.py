"""What the pipeline gives out for each animal."""

from dataclasses import dataclass

from catchsort.core.types import Floats, View
from catchsort.model.spec import InputSpec
from catchsort.protocol.events import AnimalEvent


@dataclass(slots=True)
class Record:
    """Another thread may settle it, so read `final` before `event`."""

    event: AnimalEvent
    """Until `final`, what is true if the station dies now. Whoever keeps it gives it `stream` and `seq`."""
    final: bool = True
    """False while the animal is on its way to the gate."""
    view: View | None = None
    """The best one."""
    evidence: Floats | None = None
    framed_as: InputSpec | None = None
    """How the view was framed for the model that gave the evidence."""
