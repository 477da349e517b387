"""Rows of holes, ribs or studs, which are painted out so that the belt looks plain."""

import cv2
import numpy as np

from catchsort.core.types import Floats, Image
from catchsort.vision.segment.masks import above, block, both, either, enlarged, without

_LEAST_RHYTHM = 0.67
"""How like a row must be to itself moved along. Rows of animals stay under it."""
_KEPT_RHYTHM = 0.52
"""The same, for a row that is known to have holes."""
_EDGE_RHYTHM = 0.4
"""The same, for a row beside one that has them."""
_LEAST_DEPTH = 0.05
"""Marks fainter than this share of the belt's brightness need no painting out."""
_FEW_HOLES = 10
"""In one lane of the view. So few could be animals in single file, unless each is very short."""
_SHORT_HOLE = 0.045
"""As a share of the view."""


class Holes:
    """Knows the lanes of the working picture in which a mark repeats at a steady pitch."""

    def __init__(self, across: int) -> None:
        self.found = False
        self._belief = np.zeros(across)
        self._lanes: Image = np.zeros((across, 1), np.uint8)
        self._hole = self._band = 0.0
        self._dark = True
        self._colours = (np.zeros(3), np.zeros(3))
        self._all_over = self._aligned = False

    @property
    def hole_area(self) -> float:
        """Generously, in the working picture's pixels."""
        return self._hole**2 * self.found

    @property
    def slatted(self) -> bool:
        """The marks are unbroken lines across the belt."""
        return self.found and self._all_over and self._aligned

    def learn(self, picture: Image, rate: float) -> None:
        grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        along = grey.shape[1]
        likeness = _likeness(grey)
        least = np.where(self._lanes[:, 0], _KEPT_RHYTHM, _LEAST_RHYTHM)
        rhythm = likeness[:, along // 12 :].max(axis=1)
        rhythmic = rhythm > least
        pitch = _pitch(likeness[rhythmic].mean(axis=0)) if np.count_nonzero(rhythmic) >= 3 else 0
        if not (pitch and self._measure(picture, grey, rhythmic, pitch)):
            rhythmic[:] = False
        rhythmic |= (np.convolve(rhythmic, np.ones(9), "same") > 0) & (rhythm > _EDGE_RHYTHM)
        # Animals hide a lane's rhythm for a while, so it is forgotten slowly.
        self._belief += np.where(rhythmic, rate, rate / 8) * (rhythmic - self._belief)
        lanes = self._belief > 0.35
        self._lanes = cv2.dilate(lanes.astype(np.uint8)[:, None] * 255, np.ones((7, 1), np.uint8))
        self.found = bool(lanes.any())
        if rhythmic.any():
            bands = max(1, np.count_nonzero(np.diff(lanes)) / 2)
            self._band = min(np.count_nonzero(lanes) / bands + 6, 2 * pitch)
            self._all_over = cv2.countNonZero(self._lanes) > 0.8 * len(lanes)

    def _measure(self, picture: Image, grey: Image, rhythmic: Image, pitch: int) -> bool:
        """Takes the holes' length and colour, unless they are likelier animals."""
        levels, along = grey[rhythmic], grey.shape[1]
        ranked = np.sort(levels, kind="stable")
        low, high = (ranked[:, round(share * along)].astype(float) for share in (0.04, 0.96))
        darker = levels < ((low + high) / 2)[:, None]
        beside = cv2.dilate(rhythmic.astype(np.uint8)[:, None], np.ones((9, 1), np.uint8))[:, 0] > rhythmic
        # The belt is the level that the rows beside the holes have, or failing those the commoner one.
        dark = np.median(grey[beside, ::4]) > (low + high).mean() / 2 if beside.any() else darker.mean() < 0.6
        holes = darker if dark else ~darker
        duty = float(np.percentile(holes.mean(axis=1), 60))
        if not holes.any() or (pitch > along / _FEW_HOLES and duty * pitch > _SHORT_HOLE * along):
            return False
        self._aligned = bool(holes.mean(axis=0).max() > 0.8)
        self._dark, self._hole = bool(dark), 2 + pitch * min(1, 1.7 * duty)
        colours = cv2.cvtColor(picture[rhythmic][holes][None, ::5], cv2.COLOR_BGR2YCrCb)[0]
        lowest, usual, highest = np.percentile(colours, (15, 50, 75), axis=0)
        slack = np.minimum(1.5 * (highest - lowest) + (12, 4, 4), (40, 7, 7))
        self._colours = (usual - slack, usual + slack)
        return True

    def plug(self, picture: Image, rows: slice = slice(None), zoom: float = 1) -> Image:
        """A working picture, or these rows of one enlarged by `zoom`, without its holes."""
        if not self.found:
            return picture
        fill, restore, limit = (cv2.MORPH_CLOSE, cv2.MORPH_OPEN, cv2.max)
        if not self._dark:
            fill, restore, limit = (cv2.MORPH_OPEN, cv2.MORPH_CLOSE, cv2.min)
        longer = np.ones((1, round(self._hole * zoom) | 1), np.uint8)
        lanes = self._lane_mask(picture, rows)
        plugged = cv2.copyTo(
            cv2.morphologyEx(picture, fill, longer, borderValue=(255 * self._dark,) * 3),
            lanes,
            picture.copy(),
        )
        if self.slatted:
            return plugged
        # What lies on both sides of a lane also lies across it, however narrow it is.
        bridged = cv2.morphologyEx(plugged, restore, np.ones((round(self._band * zoom) | 1, 1), np.uint8))
        return cv2.copyTo(limit(bridged, picture), lanes, plugged)

    def plug_closely(self, picture: Image, belt: Image, rows: slice, zoom: float) -> tuple[Image, Image]:
        """The same for YCrCb, sparing every pixel that has not the holes' colour; and a mask of the holes."""
        light = cv2.extractChannel(picture, 0)
        plugged = self.plug(light, rows, zoom)
        alike = cv2.inRange(picture, *self._colours)
        alike = both(alike, self._lane_mask(picture, rows))
        holes = cv2.morphologyEx(
            alike, cv2.MORPH_TOPHAT, np.ones((1, round(self._hole * zoom) | 1), np.uint8)
        )
        rims = both(cv2.dilate(holes, np.ones((5, 5), np.uint8)), above(cv2.absdiff(light, plugged), 3))
        filling = cv2.insertChannel(plugged, belt.copy(), 0)
        return cv2.copyTo(filling, rims, picture.copy()), either(cv2.dilate(holes, block(3)), rims)

    def without_holes(self, mask: Image, holes: Image, zoom: float) -> Image:
        """An animal's mask, with what could be a hole only where the body lies on both sides of it."""
        sure = without(mask, holes)
        body = cv2.morphologyEx(sure, cv2.MORPH_OPEN, block(3))
        reach = round(self._hole * zoom) | 1
        spans = ((reach, 1), (1, reach)) if self._all_over else ((round(self._band * zoom) | 1, 1),)
        for span in spans:
            sure |= holes & cv2.morphologyEx(body, cv2.MORPH_CLOSE, np.ones(span, np.uint8), borderValue=(0,))
        return sure

    def _lane_mask(self, picture: Image, rows: slice) -> Image:
        return enlarged(self._lanes[rows], picture.shape[1::-1])


def _likeness(grey: Image) -> Floats:
    """For each row, its correlation with itself moved by up to a quarter of its length."""
    along = grey.shape[1]
    rows = grey.astype(np.float32)
    rows -= cv2.blur(rows, (along // _FEW_HOLES | 1, 1))
    # Clipped, so that dark animals weigh no more than faint holes.
    depth = _LEAST_DEPTH * (cv2.mean(grey)[0] + 20)
    rows = rows.clip(-depth, depth)
    rows -= rows.mean(axis=1, keepdims=True)
    spectrum = cv2.dft(rows, flags=cv2.DFT_ROWS)
    power = cv2.mulSpectrums(spectrum, spectrum, cv2.DFT_ROWS, conjB=True)
    likeness = cv2.idft(power, flags=cv2.DFT_ROWS | cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)[:, : along // 4 + 1]
    return np.asarray(likeness / np.maximum(likeness[:, :1], 0.15 * along * depth**2))


def _pitch(likeness: Floats) -> int:
    """The first strong peak after the likeness has fallen away; 0 if there is none."""
    fallen = int(np.argmax(likeness < 0.3 * likeness[0]))
    rest = likeness[fallen:]
    peaks = np.flatnonzero((rest[:-1] > 0.75 * rest.max()) & (rest[:-1] >= rest[1:]))
    return fallen + int(peaks[0]) if fallen and len(peaks) else 0
