"""The connected patches of one map that are not belt, and how each has moved."""

import cv2
import numpy as np

from catchsort.core.types import Floats, Image

LEAST_SHARE = 0.0003
"""The smallest animal's area, as a share of the watched region's."""
MOST_BLOBS = 250
RIDE = 0.012
"""Having moved this share of the view's length, a blob is no fixture."""


class Blobs:
    """One array for each property, in map pixels. `follow` fills in the motion."""

    def __init__(self, mask: Image) -> None:
        self.shape = mask.shape
        outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        least = LEAST_SHARE * mask.size
        self.outlines = [outline for outline in outlines if cv2.contourArea(outline) >= 0.7 * least]
        if len(self.outlines) > MOST_BLOBS:
            self.outlines = sorted(self.outlines, key=cv2.contourArea)[-MOST_BLOBS:]
        self.labels = np.zeros_like(mask)
        """Each blob's index plus one."""
        rows = []
        for index, outline in enumerate(self.outlines):
            cv2.drawContours(self.labels, [outline], 0, (index + 1,), cv2.FILLED)
            moments = cv2.moments(outline)
            area = moments["m00"]
            rows.append(
                (moments["m10"] / area + 0.5, moments["m01"] / area + 0.5, area, *cv2.boundingRect(outline))
            )
        self.x, self.y, self.area, self.left, self.top, width, height = np.array(rows).reshape(-1, 7).T
        self.right, self.bottom = self.left + width, self.top + height
        self.step = np.zeros(len(rows), complex)
        """How it moved since the last look, as x + yj."""
        self.steady = np.zeros(len(rows), bool)
        """It was in the last look too, with much the same shape."""
        self.looks = np.ones(len(rows))
        self.own_travel: Floats = np.zeros(len(rows), complex)
        """The sum of its steps while it kept its shape."""
        self.travel: Floats = np.zeros(len(rows))
        """Along the belt, counting the blobs that it grew from."""
        self.slip: Floats = np.zeros(len(rows))
        """How far the belt went while it stayed still."""
        self.successors = np.zeros(0, int)
        """For each blob of the last look, its index in this one; -1 unless it is steady."""

    def __len__(self) -> int:
        return len(self.outlines)

    @property
    def riding(self) -> Floats:
        return np.asarray(np.abs(self.own_travel.real) >= RIDE * self.shape[1])

    @property
    def fixed(self) -> Floats:
        return np.asarray((self.slip > 5 * RIDE * self.shape[1]) & ~self.riding)

    def mask(self, chosen: Floats) -> Image:
        if not chosen.any():
            return np.zeros_like(self.labels)
        table = np.zeros(256, np.uint8)
        table[1 : len(self) + 1] = chosen * 255
        return cv2.LUT(self.labels, table)

    def pose(self, index: int) -> tuple[float, float, float]:
        """Its area, width and height."""
        return self.area[index], self.right[index] - self.left[index], self.bottom[index] - self.top[index]

    def at(self, point: complex, reach: int = 2) -> int:
        """The index of the blob at or near a point; -1 if there is none."""
        x, y = int(point.real), int(point.imag)
        if not (0 <= x < self.shape[1] and 0 <= y < self.shape[0]):
            return -1
        near = self.labels[max(0, y - reach) : y + reach + 1, max(0, x - reach) : x + reach + 1]
        return int(self.labels[y, x] or near.max()) - 1
