"""The empty table, and what lies or moves over it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from catchsort.core.types import Floats, Image, Mask, View
from catchsort.vision.segment.background import Background, level
from catchsort.vision.segment.masks import Window, above, block, both, enlarged, equal, grown, without
from catchsort.vision.segment.outline import Outline
from catchsort.vision.table import network
from catchsort.vision.viewport import Viewport

STALE_S, STALE_AT_FIRST_S = 300, 60
"""What stays this long becomes part of the table, like a ruler; sooner if it was there from the start."""
_STEP, _LEAST_CHANGE = 14, 12
"""The network looks again once so many pixels have changed by so many levels."""
_NEW_TABLE = 0.8
"""If this share of the picture differs from the table, the lamp or the camera has been moved."""
_LEAST_AT_FIRST, _SURE_AT_FIRST = 70, 0.75
"""In the first picture, a thing's least area and mean chance."""
_AROUND, _MOST_PATTERN = 61, 0.04
"""A thing in the first picture is part of a pattern if, in such a square around it, more than this is."""
_LEARN_S = 0.25
_SPAN = 90
"""The square root of an animal's area in its outline, in pixels."""
_LEAST_OUTLINED = 0.8
"""If colour finds less of what the network found, the animal is too like the table for a finer outline."""


@dataclass(frozen=True)
class Sight:
    """One look at the table, in the working picture's pixels."""

    picture: Image
    changed: Mask
    """Whatever differs from the empty table at all, shadows included."""
    hand: Mask
    animal: Floats
    """The chance that an animal shows here."""
    shown: Floats
    """The share of that animal that no hand covers."""


class Surface:
    def __init__(self, viewport: Viewport) -> None:
        self._viewport = viewport
        self._background: Background | None = None
        self._sight: Sight | None = None
        self._covered_s = np.zeros((viewport.across, viewport.along), np.float32)
        self._unlearnt_s = 0.0
        self._picture: Image = np.zeros((viewport.across, viewport.along, 3), np.uint8)

    def look(self, image: Image) -> Sight:
        """The same object as before, unless something has changed."""
        size = self._viewport.along, self._viewport.across
        # In two steps, to average the camera's noise.
        picture = self._viewport.shrink(image, (2 * size[0], 2 * size[1]))
        picture = self._picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        if self._sight is not None and not _differ(picture, self._sight.picture):
            return self._sight
        if (
            self._background is None
            or np.mean((differs := self._background.compare(picture)) > 0) > _NEW_TABLE
        ):
            self._background = self._first_background(picture)
            differs = self._background.compare(picture)
        table = cv2.cvtColor(self._background.expected, cv2.COLOR_YCrCb2BGR)
        maps = network.look(picture, cv2.transform(table, np.diag(1 / self._background.gain)))
        hand, animal = above(maps.hand, 0.5), maps.animal
        # A hand comes on an arm. What is joined to the picture's edge by nothing at all is no hand.
        if cv2.countNonZero(loose := without(hand, joined_to_edge(differs | hand))):
            hand, animal = without(hand, loose), np.where(loose, maps.animal + maps.hand, animal)
        self._sight = Sight(picture, differs, hand, animal, maps.shown)
        return self._sight

    def learn(self, things: Mask, seconds: float) -> None:
        """Follows slow changes, such as puddles and daylight, wherever the latest look showed bare table."""
        assert self._background is not None and self._sight is not None
        self._unlearnt_s += seconds
        if self._unlearnt_s < _LEARN_S:
            return
        seconds, self._unlearnt_s = self._unlearnt_s, 0
        covered = grown(union([things, above(self._sight.animal, 0.2)]), 7)
        self._covered_s = (self._covered_s + seconds) * (covered > 0)
        stale = above(self._covered_s, STALE_S)
        self._background.compare(self._picture)
        self._background.ghosts[:] = 0  # a glove of the table's colour must not wipe out a mark on it
        self._background.learn(self._picture, covered, seconds, stale)
        if cv2.countNonZero(stale):
            self._sight, self._covered_s = None, self._covered_s * (stale == 0)

    def close_up(self, image: Image, rough: Mask, others: Mask) -> tuple[View, Window]:
        """The animal at the frame's resolution, with a finer outline that keeps off `others`; and where."""
        assert self._background is not None
        background, viewport, area = self._background, self._viewport, cv2.countNonZero(rough)
        reach = 1 + round(0.12 * math.sqrt(area))
        allowed = without(grown(rough, 2 * reach + 1), without(others, rough))
        x, y, width, height = cv2.boundingRect(grown(allowed, 3))
        edges, window = (x, y, x + width, y + height), np.s_[y : y + height, x : x + width]
        zoom = max(1, min(_SPAN / math.sqrt(area), viewport.zoom))
        size = round(width * zoom), round(height * zoom)
        crop = viewport.crop(image, edges).copy()
        outline = Outline(
            level(cv2.resize(crop, size, interpolation=cv2.INTER_AREA), background.gain),
            cv2.resize(background.expected[window], size),
            enlarged(background.sway[window], size),
            background.noise,
        )
        mask = outline.solid(outline.mask, enlarged(allowed[window], size), area * zoom**2)
        coarse = above(cv2.resize(rough[window], size), 127)
        middle = cv2.erode(coarse, block(round(2 * zoom)))
        if cv2.countNonZero(mask & middle) <= _LEAST_OUTLINED * cv2.countNonZero(middle):
            mask = coarse
        return View(crop, mask), window

    def _first_background(self, picture: Image) -> Background:
        """The picture, with whatever is on the table painted over."""
        guess = network.guess_table(picture)
        maps = network.look(picture, guess)
        chance = maps.hand + maps.animal
        count, labels = cv2.connectedComponents(above(chance, 0.5))
        # With no empty table to compare, a hole or a stain can pass for an animal: only clear cases count.
        things = [
            equal(labels, label) for label in range(1, count) if np.sum(labels == label) > _LEAST_AT_FIRST
        ]
        things = [grown(thing, 5) for thing in things if cv2.mean(chance, thing)[0] > _SURE_AT_FIRST]
        covered = np.zeros(chance.shape, np.uint8)
        pattern = without(
            above(cv2.absdiff(picture, guess).max(axis=2), 3 * _STEP), union([covered, *things])
        )
        for thing in things:
            if cv2.mean(pattern, grown(thing, _AROUND))[0] < 255 * _MOST_PATTERN:
                covered |= thing
        self._covered_s = np.float32(STALE_S - STALE_AT_FIRST_S) * (covered > 0)
        return Background(cv2.inpaint(picture, covered, 3, cv2.INPAINT_TELEA))


def union(masks: Iterable[Mask]) -> Mask:
    return np.asarray(reduce(np.bitwise_or, masks))


def shared(first: Mask, second: Mask) -> int:
    """The number of pixels in both."""
    return cv2.countNonZero(both(first, second))


def _differ(first: Image, second: Image) -> bool:
    same = cv2.inRange(cv2.absdiff(first, second), (0, 0, 0), (_STEP,) * 3)
    return same.size - cv2.countNonZero(same) >= _LEAST_CHANGE


def joined_to_edge(mask: Mask) -> Mask:
    framed = cv2.copyMakeBorder(grown(mask, 5), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(255,))
    cv2.floodFill(framed, None, (0, 0), (0,), flags=8)
    return without(mask, framed[1:-1, 1:-1])
