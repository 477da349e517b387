"""A recipe that fine-tunes an image network, with a head for each task on one backbone."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from catchsort_train.data.prepared import Prepared
from catchsort_train.network.plan import NetworkPlan
from catchsort_train.options import FitOptions

if TYPE_CHECKING:
    from catchsort_train.network.learner import NetworkLearner


@dataclass(frozen=True)
class NetworkRecipe(NetworkPlan):
    def learner(self, data: Prepared, options: FitOptions, work: Path) -> "NetworkLearner":
        # Imported here so that a mistake in the data is reported without waiting for PyTorch.
        from catchsort_train.network.learner import NetworkLearner

        return NetworkLearner(data, options, work, self)
