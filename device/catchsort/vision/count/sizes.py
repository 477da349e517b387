"""The usual area of one animal, learnt from the latest that went by."""

import math
from collections import deque

import numpy as np

_CRUMB = 0.1
"""Anything under this share of the usual area is a scrap."""
_SPLASH = 0.25
"""The same, for what was only glimpsed."""
_ALIKE = 0.45
"""Areas whose logarithms differ by less than this support each other."""
_PARTED = 0.7
"""What a blob's pieces weigh against the whole. Under 1, so that wrong cuts cannot sustain themselves."""
_FEW = 6
"""Until this many animals have been counted, the usual area is partly guessed."""
_FILL = 0.7
"""The share of a blob that is guessed to be animal, and not shadow or blur."""
_WILD_GUESS = 100
"""Before any animal is known, one plain thing this many times as large shows that specks made the guess."""
_DEVIATIONS = 3.0
"""From the usual area to a runt's, and to that of two which could not be parted."""


class Sizes:
    """In the working picture's pixels."""

    def __init__(self) -> None:
        self.usual = 0.0
        """Zero until something has moved."""
        self.runt, self.outsize = 0.0, math.inf
        """The least and the most that one animal of this lot is likely to have."""
        self.support = 0
        """How many of about the usual size it rests on."""
        self._votes: deque[tuple[float, float, bool]] = deque(maxlen=80)
        """The logarithm of an area, its weight, and whether it was taken for one animal."""
        self._guesses: dict[int, float] = {}
        self._added = 0
        self._contrast = 0.0

    def add(self, track: int, area: float, animals: int, contrast: float) -> None:
        """For each animal that is counted: the area of its blob, and how many that was taken to hold."""
        # Weighted by length, so that many crumbs do not set the standard.
        weight = math.sqrt(area / animals) / animals
        self._votes.append((math.log(area), weight, animals == 1))
        if animals > 1:
            self._votes.append((math.log(area / animals), _PARTED * weight, True))
        self._guesses.pop(track, None)
        self._added += 1
        self._contrast += (contrast - self._contrast) / min(self._added, 20)
        if self.support < 15 or self._added % 8 == 0:
            self._fit()

    @property
    def guessing(self) -> bool:
        return self._added < _FEW

    def guess(self, areas: dict[int, float]) -> None:
        """While few have been counted, the blobs on their way have a say too. They are keyed by track."""
        self._guesses = dict([*self._guesses.items(), *areas.items()][-60:])
        self._fit()

    def dwarfs_the_guess(self, area: float) -> bool:
        return self.guessing and area > _WILD_GUESS * self.usual > 0

    def guess_afresh(self, area: float) -> None:
        """Forget the guesses so far, for a blob that is plainly one animal."""
        self._guesses = {}
        self.guess({0: area})

    def weigh(self, area: float, contrast: float) -> float:
        """The area, less for something much fainter than the animals, such as a stain."""
        return area * math.pow(min(1, contrast / (0.8 * self._contrast + 1)), 1.5)

    def is_crumb(self, area: float, *, followed: bool) -> bool:
        """`followed` says that it was tracked for long enough to be no splash."""
        # One large thing, such as a hand, must not make crumbs of all that follow.
        return area < self.usual * (_CRUMB * (self.support > 1) if followed else _SPLASH)

    def _fit(self) -> None:
        guesses = (_FILL * area for area in self._guesses.values() if self.guessing)
        votes = [*self._votes, *((math.log(area), math.sqrt(area), True) for area in guesses)]
        areas, weights, single = np.array(sorted(votes)).T
        densest = areas[(np.exp(-(((areas[:, None] - areas) / _ALIKE) ** 2) / 2) @ weights).argmax()]
        near = np.abs(areas - densest) < 2 * _ALIKE
        alike = areas[near & (single > 0) if single[near].mean() > 0.5 else near].tolist()
        low, usual, high = (alike[int(share * (len(alike) - 1) + 0.5)] for share in (0.16, 0.5, 0.84))
        spread = math.exp(_DEVIATIONS * (max(0.1, min(usual - low, high - usual)) + 0.5 / len(alike)))
        self.usual, self.support = math.exp(usual), len(alike)
        self.runt, self.outsize = self.usual / spread, self.usual * spread
