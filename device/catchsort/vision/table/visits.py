"""Follows each animal from when it comes into view until it is gone, also while a hand hides it."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from catchsort.core.types import Image, Mask
from catchsort.vision.segment.masks import above, equal, grown
from catchsort.vision.table.pieces import Piece, find_pieces
from catchsort.vision.table.surface import Sight, shared, union

_TREMOR = 0.15
"""An animal is still while its centre stays within this share of its size, or 2 pixels, of where it was."""
_FASTEST = 700
"""Working pixels a second: across the whole picture in a third of a second."""
_IN_HAND_S = 2.501
"""An animal that has been lifted out of sight for longer is gone, even if the hand is not."""
_BLINK_S = 0.401
"""One that vanishes with no hand near has this long to show again."""
_ALIKE = 1.6
"""The other side of an animal has at most this many times the area."""
_CHANGED = 24
"""Levels by which a pixel of an animal must change to count as changed."""

numbers = itertools.count(1)
"""Shared by all counters, so that a look that is still being judged is never taken for a new counter's."""


@dataclass(frozen=True)
class Pose:
    """How an animal lay at some time."""

    piece: Piece
    picture: Image
    time: float

    def changed(self, piece: Piece, picture: Image) -> float:
        """Of the smaller of the two pieces, the share that does not look as it did."""
        same = cv2.inRange(cv2.absdiff(picture, self.picture), (0, 0, 0), (_CHANGED,) * 3)
        return 1 - cv2.countNonZero(same & piece.mask & self.piece.mask) / min(piece.area, self.piece.area)


@dataclass(eq=False)
class Visit:
    """One animal's time in view."""

    piece: Piece
    """As last seen."""
    still: Pose
    """When it last came to rest."""
    where: Mask
    """The animal and any hand that touches it. If it is out of sight, it is somewhere under this."""
    came_in: bool
    """It was first seen at the picture's edge, so it cannot be one that was here before."""
    seen_at: float
    held_at: float
    number: int = field(default_factory=lambda: next(numbers))
    visible: bool = True
    report: Pose | None = None
    """How it lay when it was last reported. None until it is counted."""
    place: Mask | None = None
    """Where it lies by itself, until it is moved."""
    strangers: set[int] = field(default_factory=set)
    """Visits that it was seen beside, and so cannot be."""

    def see(self, piece: Piece, picture: Image, time: float) -> None:
        was = self.still.piece
        near = abs(piece.centre - was.centre) < max(2, _TREMOR * was.size)
        steady = near and max(piece.area, was.area) < 1.3 * min(piece.area, was.area)
        # A hand that lets go uncovers more of an animal, which moves its centre but none of its pixels.
        uncovered = was.held and _share(was.mask, piece.mask) > 0.85
        if not self.visible or not (steady or uncovered or self.still.changed(piece, picture) < 0.15):
            self.still = Pose(piece, picture, time)
        if piece.held:
            self.held_at = time
        self.piece, self.seen_at, self.visible = piece, time, True


class Visits:
    def __init__(self) -> None:
        self.all: list[Visit] = []
        self._sight: Sight | None = None
        self._pieces: list[Piece] = []

    def update(self, sight: Sight, time: float) -> None:
        if sight is self._sight and all(one.visible for one in self.all):
            for one in self.all:
                one.see(one.piece, sight.picture, time)
            return
        if sight is not self._sight:
            self._sight = sight
            self._pieces = find_pieces(sight, [one.place for one in self.all if one.place is not None])
        things = union([sight.hand, above(sight.animal, 0.5), *(piece.mask for piece in self._pieces)])
        if not (self.all or self._pieces):
            return
        blobs = cv2.connectedComponents(grown(things, 5))[1]
        for visit in self.all:
            if visit.place is not None and _share(visit.place, things) < 0.75:
                visit.place = None
        owners = dict(self._matches(time))
        for piece in self._pieces:
            where = _blobs_under(blobs, piece.mask)
            if piece not in owners:
                owners[piece] = Visit(
                    piece, Pose(piece, sight.picture, time), where, piece.at_edge, time, time
                )
                self.all.append(owners[piece])
            owners[piece].see(piece, sight.picture, time)
            owners[piece].where = where
        for visit, other in itertools.permutations(owners.values(), 2):
            if (
                other.report
                and visit.piece.area + other.piece.area
                > 1.3 * other.report.piece.area / other.report.piece.shown
            ):
                visit.strangers.add(other.number)
        for visit in self.all:
            visit.visible = visit in owners.values()
        self.all = [one for one in self.all if one.visible or self._is_hidden(one, sight, blobs, time)]

    def may_be(self, visit: Visit) -> list[Visit]:
        """The counted animals, now out of sight, that one not yet counted may be."""
        return [
            other
            for other in self.all
            if not (other.visible or visit.came_in or other.number in visit.strangers)
            and other.report is not None
            and shared(other.where, visit.piece.mask)
            and (visit.piece.held or _alike(visit.piece, other.report.piece))
        ]

    def merge(self, visit: Visit, into: Visit) -> None:
        self.all.remove(visit)
        into.piece, into.still, into.where, into.visible = visit.piece, visit.still, visit.where, True
        into.seen_at, into.held_at = visit.seen_at, max(visit.held_at, into.seen_at)

    def split(self, visit: Visit, masks: list[Mask]) -> list[Visit]:
        """Replaces a visit of animals that touch with one for each."""
        assert self._sight is not None
        self.all.remove(visit)
        parts = [Piece.of(mask, self._sight) for mask in masks]
        self._pieces = [piece for piece in self._pieces if piece is not visit.piece] + parts
        picture, time = visit.still.picture, visit.still.time
        visits = [
            Visit(piece, Pose(piece, picture, time), visit.where, True, visit.seen_at, visit.held_at)
            for piece in parts
        ]
        self.all += visits
        return visits

    def _matches(self, time: float) -> Iterator[tuple[Piece, Visit]]:
        """Those that overlap most first, then the nearest. One out of sight must show where it was."""
        options = []
        for piece, visit in itertools.product(self._pieces, self.all):
            apart, last = abs(piece.centre - visit.piece.centre), visit.piece
            overlap = _share(last.mask if visit.place is None else visit.place, piece.mask)
            if visit.place is not None:
                # It has not left its place, so what is carried across it must not take its number away.
                if max(overlap, _share(piece.mask, visit.place)) > 0.3:
                    options.append((-overlap - 2, piece, visit))
            elif overlap > 0.3 and (visit.visible or not last.held):
                options.append((-overlap - bool(visit.report), piece, visit))
            elif visit.visible and apart < last.size + _FASTEST * (time - visit.seen_at) * last.held:
                options.append((apart, piece, visit))
        taken: set[Piece | Visit] = set()
        for _, piece, visit in sorted(options, key=lambda option: option[0]):
            if piece not in taken and visit not in taken:
                taken |= {piece, visit}
                yield piece, visit

    def _is_hidden(self, visit: Visit, sight: Sight, blobs: Image, time: float) -> bool:
        """Whether one that does not show is still here."""
        if visit.report is None:
            return False
        if visit.place is not None:
            visit.seen_at, visit.where = time, _blobs_under(blobs, visit.place)
            return True
        if visit.piece.at_edge:
            return False
        if not visit.piece.held and time - visit.seen_at < _BLINK_S:
            return True
        room = union([sight.hand, *(one.piece.mask for one in self.all if one.visible and not one.report)])
        visit.where = _blobs_under(blobs, visit.where & room)
        fits = shared(visit.where, room) > visit.report.piece.area / 2
        return fits and time - visit.seen_at < _IN_HAND_S


def _share(mask: Mask, other: Mask) -> float:
    return shared(mask, other) / cv2.countNonZero(mask)


def _alike(piece: Piece, other: Piece) -> bool:
    return other.held or max(piece.area, other.area) < _ALIKE * min(piece.area, other.area)


def _blobs_under(blobs: Image, mask: Mask) -> Mask:
    found = np.zeros_like(mask)
    for label in np.unique(blobs[mask > 0]).tolist():
        if label:
            found |= equal(blobs, label)
    return found
