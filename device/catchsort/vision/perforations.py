"""Rows of holes, ribs or studs, which are painted out so that the belt looks plain."""

import cv2
import numpy as np

from catchsort.types import Image

LEAST_HOLES = 10
"""In one lane of the view. Fewer could be animals in single file."""
_LEAST_RHYTHM = 0.52
"""The share of a row's variation that has one pitch. Rows of animals stay under it."""
_KEPT_RHYTHM = 0.4
_LEAST_DEPTH = 0.035
_HOLE_SLACK = np.array([40, 7, 7])


class Perforations:
    """Knows the lanes of the map in which a mark repeats at a steady pitch."""

    def __init__(self, across: int) -> None:
        self.found = False
        self._belief = np.zeros(across)
        self._lanes = np.zeros((across, 1), np.uint8)
        self._hole = self._band = 0.0
        self._dark = True
        self._colour = np.zeros(3)

    @property
    def hole_area(self) -> float:
        """Generously, in map pixels."""
        return 0.7 * self._hole**2 * self.found

    def learn(self, picture: Image, rate: float) -> None:
        grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        along = grey.shape[1]
        rows = grey.astype(np.float32)
        rows -= cv2.blur(rows, (along // LEAST_HOLES | 1, 1))
        # Clipped, so that dark animals weigh no more than faint holes.
        depth = _LEAST_DEPTH * cv2.mean(grey)[0]
        rows = rows.clip(-1.5 * depth, 1.5 * depth)
        packed = cv2.dft(rows, flags=cv2.DFT_ROWS)
        power = cv2.mulSpectrums(packed, packed, cv2.DFT_ROWS, conjB=True)[:, 1::2]
        peaks = cv2.boxFilter(power, -1, (3, 1), normalize=False)[:, LEAST_HOLES - 1 :]
        tops = peaks.max(axis=1)
        least = np.where(self._lanes[:, 0], _KEPT_RHYTHM, _LEAST_RHYTHM)
        rhythmic = (tops > least * power.sum(axis=1)) & (tops > (depth * along) ** 2 / 4)
        if np.count_nonzero(rhythmic) < 3:
            rhythmic[:] = False
        # Animals hide a lane's rhythm for a while, so it is forgotten slowly.
        self._belief += np.where(rhythmic, rate, rate / 8) * (rhythmic - self._belief)
        lanes = self._belief > 0.35
        self._lanes = cv2.dilate(lanes.astype(np.uint8)[:, None] * 255, np.ones((7, 1), np.uint8))
        self.found = bool(lanes.any())
        if self.found and rhythmic.any():
            pitch = along / (LEAST_HOLES + np.median(peaks[rhythmic].argmax(axis=1)))
            self._measure(picture[rhythmic], grey, rhythmic, pitch)
            self._band = min(
                np.count_nonzero(lanes) / max(1, np.count_nonzero(np.diff(lanes)) / 2) + 6, 2 * pitch
            )

    def _measure(self, colours: Image, grey: Image, rhythmic: Image, pitch: float) -> None:
        levels = grey[rhythmic]
        ranked = np.sort(levels, kind="stable")
        low, high = (ranked[:, round(share * levels.shape[1])].astype(float) for share in (0.1, 0.9))
        darker = levels < ((low + high) / 2)[:, None]
        between = grey[(self._lanes[:, 0] > 0) & (self._belief < 0.1), ::4]
        # The belt is the level that the rows beside the holes have, or failing those the commoner one.
        self._dark = bool(
            np.median(between) > (low + high).mean() / 2 if between.size else darker.mean() < 0.6
        )
        holes = darker if self._dark else ~darker
        self._hole = 2 + pitch * min(1, 1.7 * float(np.percentile(holes.mean(axis=1), 60)))
        self._colour = np.median(cv2.cvtColor(colours[holes][None, ::5], cv2.COLOR_BGR2YCrCb)[0], axis=0)

    def plug(self, picture: Image, top: int = 0, zoom: int = 1) -> Image:
        """A map, or the part of one from row `top` down enlarged by `zoom`, without its holes."""
        if not self.found:
            return picture
        fill, restore, limit = (cv2.MORPH_CLOSE, cv2.MORPH_OPEN, cv2.max)
        if not self._dark:
            fill, restore, limit = (cv2.MORPH_OPEN, cv2.MORPH_CLOSE, cv2.min)
        longer = np.ones((1, round(self._hole * zoom) | 1), np.uint8)
        lanes = self._lane_mask(picture, top, zoom)
        plugged = cv2.copyTo(
            cv2.morphologyEx(picture, fill, longer, borderValue=(255 * self._dark,) * 3),
            lanes,
            picture.copy(),
        )
        # What lies on both sides of a lane also lies across it, however narrow it is.
        bridged = cv2.morphologyEx(plugged, restore, np.ones((round(self._band * zoom) | 1, 1), np.uint8))
        return cv2.copyTo(limit(bridged, picture), lanes, plugged)

    def plug_closely(self, picture: Image, belt: Image, top: int, zoom: int) -> tuple[Image, Image]:
        """The same for YCrCb, sparing every pixel that has not the holes' colour; and a mask of the holes."""
        light = cv2.extractChannel(picture, 0)
        plugged = self.plug(light, top, zoom)
        alike = cv2.inRange(picture, self._colour - _HOLE_SLACK, self._colour + _HOLE_SLACK)
        alike &= self._lane_mask(picture, top, zoom)
        holes = cv2.morphologyEx(
            alike, cv2.MORPH_TOPHAT, np.ones((1, round(self._hole * zoom) | 1), np.uint8)
        )
        changed = cv2.dilate(alike, np.ones((5, 5), np.uint8)) & cv2.compare(
            cv2.absdiff(light, plugged), (3,), cv2.CMP_GT
        )
        filling = cv2.insertChannel(plugged, belt.copy(), 0)
        return cv2.copyTo(filling, changed, picture.copy()), cv2.dilate(holes, np.ones((3, 3), np.uint8))

    def without_holes(self, mask: Image, holes: Image, zoom: int) -> Image:
        """An animal's mask, keeping what has the holes' colour only where the body lies on both sides of it."""
        sure = mask & ~holes
        body = cv2.morphologyEx(sure, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        bridged = cv2.morphologyEx(
            body, cv2.MORPH_CLOSE, np.ones((round(self._band * zoom) | 1, 1), np.uint8), borderValue=(0,)
        )
        return sure | (mask & bridged)

    def _lane_mask(self, picture: Image, top: int, zoom: int) -> Image:
        lanes = self._lanes[top : top + len(picture) // zoom]
        return cv2.resize(lanes, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST)
