"""What the empty belt, chute or table looks like, learnt while animals pass over it."""

from typing import Any

import cv2
import numpy as np

from catchsort.core.types import Floats, Image, Mask
from catchsort.vision.segment.masks import above, block, both, either, within, without

FAINT = 0.09
"""The least share by which brightness must differ from the background's to be noticed."""
_FAINT_COLOUR = 4
"""The same for each colour channel, in levels."""
_DEVIATIONS = 2.5
"""How far outside the surface's own grain a pixel must also lie."""
_MEMORY = 1.5
"""Seconds in which the background follows a gradual change."""
_SHAKE = block(5, 3)
"""A camera that shakes or drifts shows any of these neighbours in a pixel's place."""
_FLICKER = 0.15
"""What stands out from the surface, as glare does, may vary by this share of its contrast."""
_EDGE = 30
"""The step in brightness that makes an edge in the background."""
_GRID = np.s_[3::7, 3::7]
"""The pixels from which exposure and grain are measured."""


class Background:
    """Takes BGR working pictures, and compares them as YCrCb. The first may have animals in it."""

    expected: Image
    surface: Image
    """The usual colour around each pixel: the background without fixtures, stains or glare."""
    fixtures: Mask
    """Where the background is not bare surface."""
    sway: Image
    """The range of colours that each pixel may show while it is bare."""
    edges: Mask
    _surface: Floats
    _samples: Floats
    _limits: tuple[Image, Image]
    _surface_limits: tuple[Image, Image]
    _has_fixtures: bool
    _age: float

    def __init__(self, picture: Image) -> None:
        self._colour: Floats = picture.astype(np.float32)
        self.gain: Floats = np.ones(3)
        """What brings the latest picture to the exposure and white balance of `expected`."""
        self.ghosts: Mask = np.zeros(picture.shape[:2], np.uint8)
        """Where the latest picture shows bare surface, and the background something that has since left."""
        self._derive(anew=True)
        self.noise = _grain(self.expected, self.surface, ~self.ghosts)
        """The deviation of the surface's texture and the camera's noise, in Y, Cr and Cb."""
        self._set_limits()

    def compare(self, picture: Image) -> Mask:
        """Whatever differs from the background at all, shadows included."""
        ratios = np.sort(self._samples / _sample(picture))
        # The densest third, rather than the median, so that a belt more than half covered still counts.
        third = ratios.shape[1] // 3
        starts = (ratios[:, third:] / ratios[:, :-third]).argmin(axis=1)
        self.gain = ratios[(0, 1, 2), starts + third // 2]
        levelled = level(picture, self.gain)
        differs = ~within(levelled, *self._limits)
        if self._has_fixtures:
            self._uncovered = both(self.fixtures, within(levelled, *self._surface_limits))
            self.ghosts = differs & self._uncovered
            return without(differs, self.ghosts)
        return differs

    def learn(self, picture: Image, covered: Mask, seconds: float, settled: Mask | None = None) -> None:
        """Moves towards the picture last compared, except where it is covered; all the way where settled."""
        bare = ~covered
        if cv2.countNonZero(bare) > bare.size / 4:
            self.noise += 0.3 * (_grain(level(picture, self.gain), self.expected, bare) - self.noise)
        self._colour = cv2.transform(self._colour, np.diag(1 / self.gain))
        self._surface = cv2.transform(self._surface, np.diag(1 / self.gain))
        self.gain = np.ones(3)
        cv2.accumulateWeighted(picture, self._colour, min(0.5, seconds / _MEMORY), bare)
        at_once = self._uncovered if settled is None else either(self._uncovered, settled)
        cv2.accumulateWeighted(picture, self._colour, 1, at_once)
        self._age += seconds
        self._derive(anew=self._age > 4 * _MEMORY or cv2.countNonZero(at_once) > at_once.size / 100)
        self._set_limits()

    def _derive(self, *, anew: bool) -> None:
        colour = cv2.convertScaleAbs(self._colour)
        size = colour.shape[1::-1]
        if anew:
            coarse = cv2.resize(colour, None, fx=1 / 5, fy=1 / 5, interpolation=cv2.INTER_AREA)
            self._surface = cv2.medianBlur(coarse, 15).astype(np.float32)
            self._age = 0.0
        self._samples = _sample(colour)
        self.expected = cv2.cvtColor(colour, cv2.COLOR_BGR2YCrCb)
        self.surface = cv2.resize(cv2.cvtColor(cv2.convertScaleAbs(self._surface), cv2.COLOR_BGR2YCrCb), size)

    def _set_limits(self) -> None:
        brightness = float(self._samples.mean())
        slack = np.maximum([2 + FAINT * brightness, _FAINT_COLOUR, _FAINT_COLOUR], _DEVIATIONS * self.noise)
        margin: Any = (*slack.round().tolist(), 0)
        odd = cv2.absdiff(self.expected, self.surface)
        flicker = cv2.convertScaleAbs(odd, alpha=_FLICKER)
        darkest, lightest = cv2.erode(self.expected, _SHAKE), cv2.dilate(self.expected, _SHAKE)
        self.edges = above(cv2.extractChannel(cv2.subtract(lightest, darkest), 0), _EDGE)
        darkest, lightest = cv2.subtract(darkest, flicker), cv2.add(lightest, flicker)
        self.sway = cv2.subtract(lightest, darkest)
        self.fixtures = ~within(odd, (0, 0, 0, 0), margin)
        self._limits = cv2.subtract(darkest, margin), cv2.add(lightest, margin)
        self._has_fixtures = cv2.countNonZero(self.fixtures) > 0
        self.ghosts = self._uncovered = np.zeros_like(self.fixtures)
        if self._has_fixtures:
            self._surface_limits = cv2.subtract(self.surface, margin), cv2.add(self.surface, margin)


def level(picture: Image, gain: Floats) -> Image:
    """A BGR picture as YCrCb, with its exposure corrected."""
    if max(abs(channel - 1) for channel in gain.tolist()) > 0.012:
        picture = cv2.transform(picture, np.diag(gain))
    return cv2.cvtColor(picture, cv2.COLOR_BGR2YCrCb)


def _sample(picture: Image) -> Floats:
    """A row for each channel, which numpy sorts several times as fast as a column. Never zero."""
    return np.asarray(picture[_GRID].transpose(2, 0, 1), np.float32, order="C").reshape(3, -1) + 2


def _grain(picture: Image, expected: Image, where: Mask) -> Floats:
    errors = np.sort(cv2.absdiff(picture[_GRID], expected[_GRID])[where[_GRID] > 0].T)
    # The smaller half of a normal distribution's values average a third of its deviation.
    return np.asarray(3 * errors[:, : errors.shape[1] // 2 + 1].sum(axis=1) / (errors.shape[1] // 2 + 1))
