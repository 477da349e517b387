"""Which blob each track has become: the pairing whose errors of place and area are least in sum."""

from dataclasses import dataclass

import numpy as np

from catchsort.core.types import Floats
from catchsort.vision.segment.blobs import Blob
from catchsort.vision.track.pairs import Pairs, assign
from catchsort.vision.track.track import Track

# A match costs the sum of its squared errors, each in units of what is usual for it.
WOBBLE = 0.35
"""The usual error of place that comes from flapping or from touching another, as a share of body size."""
SURGE = 0.35 + 0.25j
"""The usual error of a predicted step, along and across, as a share of that step."""
_GROWTH = 0.45
"""The usual change in the logarithm of area."""
_GUESS = 3.0
"""What it costs to match a new track whose step nothing predicts."""
LIMIT = 8.0
"""The most that a match may cost, if it is no surprise for the track to end and for the blob to be new."""
_SURPRISE = 5.0
"""Added to that limit if an animal would vanish in mid-view, and again if one would appear there."""
FASTEST = 6.0
"""In view lengths a second. Nothing that slides under gravity is quicker."""
_LONGEST_STEP = 0.6
"""In view lengths."""


@dataclass(frozen=True)
class Outlook:
    """What is expected of one look. Steps are since the look before."""

    along: int
    seconds: float
    belt: float | None
    """The step of a belt that is seen to run."""
    entry: float
    """How far into the view a newcomer may have got."""
    least_area: float
    """Of an animal."""
    directed: bool


class Matching:
    """`steps` are the tracks, each with its predicted step. Arrays have a row for each, in that order."""

    def __init__(self, steps: dict[Track, complex], blobs: list[Blob], outlook: Outlook) -> None:
        self._steps, self._outlook = steps, outlook
        self.pairs = Pairs(list(steps), blobs, outlook.along)
        self.distances: Floats = np.zeros((len(steps), len(blobs)))
        """The cost of each pair's error of place."""
        self.columns = [-1] * len(steps)
        """Each track's blob; -1 for none."""
        if steps and blobs:
            self.distances = self._distances()
            # Large changes of area are rare but do happen, as when an animal comes out from under a lip.
            growth = np.abs(self.pairs.growth) / _GROWTH
            costs = self.distances + np.minimum(growth**2, 2 * growth) + _SURPRISE * self._unsurprising(blobs)
            self.columns = assign(costs, LIMIT + 2 * _SURPRISE)

    def _distances(self) -> Floats:
        pairs, outlook = self.pairs, self._outlook
        # A rider that meets others is looked for inside their blob, not at its centre.
        rides, areas = np.array([(track.rides, track.area) for track in self._steps]).T[:, :, None]
        wobble = 1 + WOBBLE * np.where(rides, np.sqrt(areas), pairs.size)

        def error(step: Floats | complex, surge: Floats | float) -> Floats:
            along = (pairs.dx - step.real) / (wobble + SURGE.real * surge)
            across = (pairs.dy - step.imag) / (wobble + SURGE.imag * surge)
            return np.asarray(along**2 + across**2)

        predicted = np.array(list(self._steps.values()))[:, None]
        cost = error(predicted, np.abs(predicted) * (1 - 0.7 * rides))
        cost += LIMIT * ((pairs.dx < -wobble) & (predicted.real > wobble))  # what slides does not turn back
        if outlook.belt is not None:
            cost = np.minimum(cost, error(complex(outlook.belt), 0) + 1)
        elif any(new := [track.velocity is None and not track.missed for track in self._steps]):
            reach = min(FASTEST * outlook.seconds, _LONGEST_STEP) * outlook.along
            guess = (pairs.dx**2 + pairs.dy**2) / (wobble + reach / 2.5) ** 2 + _GUESS
            if outlook.directed:
                guess = np.minimum(guess + 2 * _GUESS, error(complex(reach / 3), reach / 2) + _GUESS)
            cost = np.where(np.array(new)[:, None], np.minimum(cost, guess), cost)
        return cost

    def _unsurprising(self, blobs: list[Blob]) -> Floats:
        """For each pair, how many of the two could well go unmatched."""
        least, along = self._outlook.least_area, self._outlook.along
        carried = self._outlook.belt is not None
        may_end = [
            track.missed > 0
            or track.rides
            or carried
            or track.area < least
            or track.edges[2] + 1.3 * step.real > along
            for track, step in self._steps.items()
        ]
        may_start = [blob.area < least or blob.edges[0] < self._outlook.entry + 1 for blob in blobs]
        return np.asarray(np.array(may_end, float)[:, None] + may_start)
