"""A lot's lengths, widths and weights, and the user's size grades."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from catchsort.core.errors import SettingsError
from catchsort.dashboard.database import Database
from catchsort.dashboard.ingest.ledger import LARGEST, size_bin
from catchsort.dashboard.names import clean_name
from catchsort.dashboard.queries.lot import Lot

BARS = 20
BAR_WIDTHS = tuple(step * 10.0**power for power in range(-2, 6) for step in (1, 2, 5))
GRADED = {"length_mm": "mm", "weight_g": "g"}
LONGEST_GRADE = 40


class Bin(NamedTuple):
    start: float
    animals: int
    total: float
    squares: float


@dataclass(frozen=True)
class Spread:
    """How one measurement is spread over the animals that have it."""

    bins: Sequence[Bin]
    narrowest_bar: float

    @property
    def measured(self) -> int:
        return sum(each.animals for each in self.bins)

    @property
    def mean(self) -> float:
        return sum(each.total for each in self.bins) / self.measured

    @property
    def variation(self) -> float | None:
        """The coefficient of variation: the standard deviation as a share of the mean."""
        count, mean = self.measured, self.mean
        if count < 2 or not mean:
            return None
        return (
            math.sqrt(max(0, sum(each.squares for each in self.bins) - count * mean**2) / (count - 1)) / mean
        )

    def quantile(self, share: float) -> float:
        """To the width of a bin."""
        running = list(accumulate(each.animals for each in self.bins))
        found = self.bins[bisect_left(running, share * running[-1])]
        return found.total / found.animals

    @property
    def bar_width(self) -> float:
        least = max(self.narrowest_bar, (self.bins[-1].start - self.bins[0].start) / BARS)
        return next(width for width in BAR_WIDTHS if width >= least)

    @property
    def bars(self) -> list[tuple[float, int]]:
        """Where each bar starts, and its count."""
        width = self.bar_width
        counts: Counter[int] = Counter()
        for each in self.bins:
            counts[math.floor(round(each.start / width, 6))] += each.animals
        return [(round(bar * width, 2), counts[bar]) for bar in range(min(counts), max(counts) + 1)]


@dataclass(frozen=True)
class LotSizes:
    animals: int
    length: Spread | None
    width: Spread | None
    weight: Spread | None

    @property
    def biomass_kg(self) -> float | None:
        """Animals without a weight count as average ones."""
        return self.weight.mean * self.animals / 1000 if self.weight else None

    @property
    def per_kg(self) -> float | None:
        return 1000 / self.weight.mean if self.weight and self.weight.mean else None


class Grade(NamedTuple):
    name: str
    measure: str
    least: float


class Graded(NamedTuple):
    name: str
    least: float
    below: float | None
    unit: str
    animals: int
    share: float
    kilograms: float | None


class Sizes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, lot: Lot) -> LotSizes:
        return LotSizes(
            lot.total, *(self._spread(lot, name) for name in ("length_mm", "width_mm", "weight_g"))
        )

    def grades(self) -> list[Grade]:
        return [Grade(*row) for row in self._database.rows("SELECT * FROM grades ORDER BY least")]

    def set_grades(self, measure: str, typed: Sequence[tuple[str, str]]) -> None:
        """Each grade's name and the size that it starts from, as typed."""
        if measure not in GRADED:
            raise SettingsError("Grade by length or by weight.")
        grades = [_read_grade(measure, name, least) for name, least in typed if (name + least).strip()]
        if len({grade.least for grade in grades}) < len(grades):
            raise SettingsError("Two grades start from the same size.")
        with self._database.writing() as db:
            db.execute("DELETE FROM grades")
            db.executemany("INSERT INTO grades VALUES (?, ?, ?)", grades)

    def graded(self, sizes: LotSizes) -> list[Graded]:
        grades = self.grades()
        if not grades:
            return []
        measure = grades[0].measure
        if (spread := sizes.weight if measure == "weight_g" else sizes.length) is None:
            return []
        if grades[0].least > spread.bins[0].start:
            grades.insert(0, Grade("Too small", measure, 0))
        graded = []
        for grade, below in zip(grades, [*(each.least for each in grades[1:]), None], strict=True):
            bins = [each for each in spread.bins if grade.least <= each.start < (below or math.inf)]
            count = sum(each.animals for each in bins)
            kilograms = sum(each.total for each in bins) / 1000 if measure == "weight_g" else None
            share = count / spread.measured
            graded.append(Graded(grade.name, grade.least, below, GRADED[measure], count, share, kilograms))
        return graded

    def _spread(self, lot: Lot, measure: str) -> Spread | None:
        query = "SELECT bin, n, total, squares FROM sizes WHERE lot = ? AND measure = ? ORDER BY bin"
        bins = [Bin(*row) for row in self._database.rows(query, (lot.id, measure))]
        return Spread(bins, bins[-1].start / 100 if measure == "weight_g" else 1) if bins else None


def _read_grade(measure: str, name: str, typed: str) -> Grade:
    """A limit must fall on the edge of a bin, or the counts would not be exact."""
    try:
        least = float(typed)
    except ValueError:
        least = -1
    if not 0 <= least <= LARGEST[measure] or size_bin(measure, least) != least:
        exactly = (
            "grams, with up to three digits that matter" if measure == "weight_g" else "whole millimetres"
        )
        raise SettingsError(f"Give the size that each grade starts from in {exactly}.")
    return Grade(clean_name(name, "A grade", LONGEST_GRADE), measure, least)
