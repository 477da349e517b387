"""What the empty belt looks like, learnt while animals ride on it."""

import cv2
import numpy as np

from catchsort.core.types import Floats, Image
from catchsort.vision.masks import above, both, either

Window = tuple[slice, slice]

FAINT = 0.09
"""The least share by which brightness must differ from the belt's to be noticed."""
FAINT_COLOUR = 4.0
_GRID = np.s_[3::7, 3::7]
_BLACK = 2
"""Added to levels before they are divided."""
_SWAY = np.ones((7, 3), np.uint8)
_DRIFT = np.ones((17, 1), np.uint8)
_FLICKER = 0.15
_EDGE = 30
_BRIDGE = 21
_TO_YCRCB = np.array([[0.114, 0.587, 0.299], [-0.081, -0.419, 0.5], [0.5, -0.331, -0.169]], np.float32)
_SIGMA_PER_LOWER_THIRD = 2.3
"""A normal distribution's deviation, over the size that a third of its values stay under."""


class Background:
    """Works on maps. Colours are compared as YCrCb."""

    def __init__(self, picture: Image) -> None:
        self._colour = _bare_belt(picture)
        self.gain = np.ones(3)
        """What brings the latest picture to the exposure and white balance of `expected`."""
        self.noise = self._measure_noise(picture, np.ones(picture.shape[:2], np.uint8))
        """The deviation of the belt's texture and the camera's noise, in Y, Cr and Cb."""
        self._derive()

    def compare(self, picture: Image) -> Image:
        """A mask of whatever differs from the belt at all, shadows included."""
        ratios = np.sort(self._samples / _sample(picture))
        # The densest third, rather than the median, so that a belt more than half covered still counts.
        third = ratios.shape[1] // 3
        starts = (ratios[:, third:] / ratios[:, :-third]).argmin(axis=1)
        self.gain = ratios[(0, 1, 2), starts + third // 2]
        return cv2.bitwise_not(cv2.inRange(self.levelled(picture), self._low, self._high))

    def has_edges(self, window: Window = np.s_[:, :]) -> bool:
        return cv2.countNonZero(self._edges[window]) > 0

    def bridge(self, mask: Image, window: Window = np.s_[:, :], zoom: int = 1) -> Image:
        """Joins what lies on both sides of an edge in the background, where most colours pass for belt."""
        joined = cv2.morphologyEx(
            mask, cv2.MORPH_CLOSE, np.ones((_BRIDGE * zoom | 1, 1), np.uint8), borderValue=(0,)
        )
        return either(
            mask,
            both(joined, cv2.resize(self._edges[window], mask.shape[::-1], interpolation=cv2.INTER_NEAREST)),
        )

    def drift_range(self, window: Window) -> tuple[Image, Image]:
        """The lowest and highest colours that the background could show there after a drift."""
        return cv2.erode(self._low[:, window[1]], _DRIFT)[window[0]], cv2.dilate(
            self._high[:, window[1]], _DRIFT
        )[window[0]]

    def levelled(self, picture: Image) -> Image:
        """Any part of the latest frame as YCrCb, at the exposure of `expected`."""
        if max(abs(gain - 1) for gain in self.gain.tolist()) > 0.012:
            picture = cv2.transform(picture, np.diag(self.gain))
        return cv2.cvtColor(picture, cv2.COLOR_BGR2YCrCb)

    def learn(self, picture: Image, bare: Image, rate: float, fixtures: Image) -> None:
        """Move towards the picture where it shows bare belt, and all the way where it shows fixtures."""
        self._colour = cv2.transform(self._colour, np.diag(1 / self.gain))
        self.gain = np.ones(3)
        if cv2.countNonZero(bare) > bare.size / 4:
            self.noise += 0.3 * (self._measure_noise(picture, bare) - self.noise)
        cv2.accumulateWeighted(picture, self._colour, rate, bare)
        if cv2.countNonZero(fixtures):
            cv2.accumulateWeighted(picture, self._colour, 1, fixtures)
        self._derive()

    def _measure_noise(self, picture: Image, where: Image) -> Floats:
        errors = (picture[_GRID] - self._colour[_GRID])[where[_GRID] > 0] @ _TO_YCRCB.T
        return np.asarray(np.sort(np.abs(errors.T))[:, len(errors) // 3] * _SIGMA_PER_LOWER_THIRD, float)

    def _derive(self) -> None:
        self._samples = _sample(self._colour)
        self.expected = cv2.cvtColor(cv2.convertScaleAbs(self._colour), cv2.COLOR_BGR2YCrCb)
        # A camera that shakes or drifts shows any of a pixel's neighbours.
        darkest, lightest = (
            cv2.erode(self.expected, _SWAY),
            cv2.dilate(self.expected, _SWAY),
        )
        ranked = np.sort(self.expected[:, 5::16], axis=1)
        self.lanes = cv2.resize(
            ranked[:, ranked.shape[1] // 2, None], self.expected.shape[1::-1], interpolation=cv2.INTER_NEAREST
        )
        self._edges = above(cv2.extractChannel(cv2.subtract(lightest, darkest), 0), _EDGE)
        self.glare = cv2.inRange(cv2.subtract(self.expected, self.lanes), (_EDGE, 0, 0), (255, 255, 255))
        # What stands out from its lane, as glare does, also comes and goes.
        flicker = cv2.convertScaleAbs(cv2.absdiff(self.expected, self.lanes), alpha=_FLICKER)
        darkest, lightest = cv2.subtract(darkest, flicker), cv2.add(lightest, flicker)
        self.sway = cv2.subtract(lightest, darkest)
        level = float(self._samples.mean()) - _BLACK
        slack = np.maximum([2 + FAINT * level, FAINT_COLOUR, FAINT_COLOUR], 2.5 * self.noise).round()
        row = np.tile(slack.clip(0, 255).astype(np.uint8), (1, self.expected.shape[1], 1))
        margin = cv2.repeat(row, self.expected.shape[0], 1)
        self._low, self._high = cv2.subtract(darkest, margin), cv2.add(lightest, margin)


def _sample(picture: Image) -> Floats:
    """A row for each channel, which numpy sorts several times as fast as a column."""
    return np.asarray(picture[_GRID].transpose(2, 0, 1), np.float32, order="C").reshape(3, -1) + _BLACK


def _bare_belt(picture: Image) -> Floats:
    """A guess from one picture: each lane looks the same all along, under light that varies smoothly."""
    height, width = picture.shape[:2]
    colours = picture.astype(np.float32)
    usual = np.median(colours[_GRID].reshape(-1, 3), axis=0)
    order = np.argsort(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), axis=1, kind="stable")
    ranked = np.take_along_axis(colours, order[..., None], axis=1)
    # Where animals fill most of a lane, the belt is its lightest or darkest part.
    bands = [ranked[:, round(width * low) : round(width * (low + 0.1))] for low in (0.45, 0.08, 0.82)]
    choices = np.stack([np.median(band, axis=1) for band in bands])
    distance = np.linalg.norm(choices - usual, axis=2)
    distance[1:] = 2 * distance[1:] + 20
    lanes = choices[distance.argmin(axis=0), np.arange(height)][:, None] + 4
    ratio = (colours + 4) / lanes
    light = np.ones_like(colours)
    for reach in (4, 8, 12):
        fits = cv2.inRange(ratio / light, (0.87,) * 3, (1.15,) * 3)
        weight = cv2.cvtColor(fits, cv2.COLOR_GRAY2BGR).astype(np.float32) / 255
        size = (max(width, height) // reach | 1,) * 2
        light = (cv2.blur(ratio * weight, size) + 0.02 * light) / (cv2.blur(weight, size) + 0.02)
    return np.asarray(np.maximum(lanes * light - 4, 0), np.float32)
