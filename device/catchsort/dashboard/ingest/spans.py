"""A set of sequence numbers, kept as runs."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from operator import itemgetter

Run = tuple[int, int]
"""First and last, both included."""


class Spans:
    def __init__(self, runs: Iterable[Sequence[int]] = ()) -> None:
        self.runs: list[Run] = [(first, last) for first, last in runs]

    def add(self, first: int, last: int) -> None:
        start = bisect_left(self.runs, first - 1, key=itemgetter(1))
        stop = bisect_right(self.runs, last + 1, key=itemgetter(0))
        if start < stop:
            first, last = min(first, self.runs[start][0]), max(last, self.runs[stop - 1][1])
        self.runs[start:stop] = [(first, last)]

    def gaps(self, upto: int) -> list[Run]:
        """The runs that are absent, from 1 to `upto`."""
        gaps, expected = [], 1
        for first, last in [*self.runs, (upto + 1, upto + 1)]:
            if expected < first and expected <= upto:
                gaps.append((expected, min(first - 1, upto)))
            expected = max(expected, last + 1)
        return gaps


def size(runs: Iterable[Run]) -> int:
    return sum(last - first + 1 for first, last in runs)
