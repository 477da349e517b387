"""Finds what is not background: roughly in each working picture, and finely in a close-up of one blob."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from catchsort.core.types import Floats, Frame, Image, Mask
from catchsort.vision.segment.background import Background, level
from catchsort.vision.segment.blobs import LEAST_SHARE, Blob, find_blobs
from catchsort.vision.segment.holes import Holes
from catchsort.vision.segment.masks import (
    above,
    both,
    closed,
    either,
    enlarged,
    grown,
    opened,
    within,
    without,
)
from catchsort.vision.segment.outline import Outline
from catchsort.vision.segment.seams import find_seams
from catchsort.vision.viewport import Edges, Viewport, overlap

_LESSON = 0.499
"""Seconds between updates of the background, unless the light changes or something leaves it.

Like every limit in seconds it lies between two frames' times, or the clock's rounding would decide.
"""
_SETTLING = 3
"""A covered pixel joins the background once it has kept its colour through this many updates."""
_SAME = (16, 16, 16)
"""The most that a colour may change and be called kept."""
_FLOODED = 0.8
"""With more of the picture covered for a whole `_LESSON`, the lights came on or the camera was moved."""
_BRIDGE = 15
"""Pixels across which an animal is joined up where an edge in the background hides it."""
_SPAN = 38
"""The square root of one animal's area in a close-up, in pixels: enough to measure within 3%."""
_MOST_PIXELS = 250_000
"""In a close-up."""


@dataclass(frozen=True)
class Look:
    """A frame that was examined."""

    frame: Frame
    picture: Image
    mask: Mask
    blobs: list[Blob]
    gain: Floats
    seams: Mask | None


@dataclass(frozen=True)
class CloseUp:
    """Part of a frame around one blob, turned like the working picture and `zoom` times as fine."""

    corner: complex
    zoom: complex
    """Along and across, which rounding makes differ a little."""
    image: Image
    mask: Mask
    outline: Outline

    def place(self, x: float, y: float) -> complex:
        """One of its points, in the working picture."""
        return self.corner + complex(x / self.zoom.real, y / self.zoom.imag)


class Segmenter:
    def __init__(self, viewport: Viewport, picture: Image, time: float) -> None:
        self._viewport = viewport
        self._start(picture, time)

    def _start(self, picture: Image, time: float) -> None:
        self._holes = Holes(len(picture))
        self._holes.learn(picture, 1)
        self._plain = self._earlier = self._holes.plug(picture)
        self.background = Background(self._plain)
        self._kept: Image = np.zeros(picture.shape[:2], np.uint8)
        self._taught = self._clear = time
        self._lessons = 0

    def look(self, frame: Frame, picture: Image) -> Look:
        self._plain = self._holes.plug(picture)
        differs = self.background.compare(self._plain)
        if cv2.countNonZero(differs) < _FLOODED * differs.size:
            self._clear = frame.time
        if frame.time - self._clear > _LESSON or not 0.4 < self.background.gain[1] < 2.5:
            self._start(picture, frame.time)
            differs = self.background.compare(self._plain)
        # A third of the neighbours is enough: specks go, and limbs stay joined to their body.
        mask = above(cv2.blur(differs, (3, 3)), 80)
        mask = closed(mask, 5, 5) if self._holes.slatted else _bridged(mask, self.background.edges, 1)
        blobs = find_blobs(mask)
        if (seams := find_seams(mask, blobs)) is not None:
            blobs = find_blobs(without(mask, seams))
        return Look(frame, picture, mask, blobs, self.background.gain, seams)

    @property
    def least_area(self) -> float:
        """Of a body that can be told from noise, and from a hole in the belt."""
        return max(1.5 * LEAST_SHARE * self._kept.size, self._holes.hole_area)

    def lesson_due(self, time: float) -> bool:
        background = self.background
        return (
            time - self._taught >= _LESSON
            or abs(background.gain[1] - 1) > 0.1
            or cv2.countNonZero(background.ghosts) > background.ghosts.size / 500
        )

    def learn(self, look: Look, spared: list[Edges]) -> Mask:
        """Updates the background from the latest look. Returns what has settled into it, none of `spared`."""
        seconds, self._taught = look.frame.time - self._taught, look.frame.time
        settled = np.zeros_like(look.mask)
        if seconds >= _LESSON:
            same = both(look.mask, within(cv2.absdiff(self._plain, self._earlier), (0, 0, 0), _SAME))
            free = same.copy()
            for left, top, right, bottom in spared:
                cv2.rectangle(free, (int(left), int(top)), (int(right), int(bottom)), (0,), cv2.FILLED)
            self._kept, self._earlier = both(cv2.add(self._kept, free // 255), same), self._plain
            settled = grown(above(self._kept, _SETTLING - 1), 3) & free
            # A thin strip beside an edge is that edge, moved by a drifting camera.
            thin = without(look.mask, opened(look.mask, 7))
            settled |= same & thin & grown(self.background.edges, 7)
            self._lessons += 1
            if self._holes.found or self._lessons % 4 == 1:
                self._holes.learn(look.picture, 0.6 if self._holes.found else 0.3)
        self.background.learn(self._plain, grown(look.mask, 5), seconds, settled)
        return settled

    def close_up(self, look: Look, blob: Blob, area: float) -> CloseUp:
        """`area` is that of one animal in the working picture."""
        viewport, background, holes = self._viewport, self.background, self._holes
        margin = 2 + 0.1 * math.sqrt(area)
        left, top = (max(0, int(edge - margin)) for edge in blob.edges[:2])
        right = min(viewport.along, round(blob.edges[2] + margin))
        bottom = min(viewport.across, round(blob.edges[3] + margin))
        edges, window = (left, top, right, bottom), np.s_[top:bottom, left:right]
        width, height = right - left, bottom - top
        zoom = max(1, min(_SPAN / math.sqrt(area), math.sqrt(_MOST_PIXELS / width / height), viewport.zoom))
        size = round(width * zoom), round(height * zoom)

        image = viewport.resample(viewport.crop(look.frame.image, edges), size)
        picture, bare = level(image, look.gain), background.expected[window]
        plugs = None
        if holes.found:
            picture, plugs = holes.plug_closely(picture, cv2.resize(bare, size), window[0], zoom)
        outline = Outline(picture, bare, background.sway[window], background.noise)
        mask = outline.mask if plugs is None else holes.without_holes(outline.mask, plugs, zoom)
        if not holes.slatted and cv2.countNonZero(background.edges[window]):
            mask = _bridged(mask, enlarged(background.edges[window], size), zoom)
        others = np.zeros((height, width), np.uint8) if look.seams is None else look.seams[window].copy()
        neighbours = [one.contour for one in look.blobs if one is not blob and overlap(one.edges, edges)]
        cv2.drawContours(others, neighbours, -1, (255,), cv2.FILLED, offset=(-left, -top))
        mask = outline.solid(mask, ~enlarged(others, size), area * zoom**2)
        return CloseUp(complex(left, top), complex(size[0] / width, size[1] / height), image, mask, outline)


def _bridged(mask: Mask, edges: Mask, zoom: float) -> Mask:
    """Joins what lies on both sides of an edge in the background, where most colours pass for background."""
    if not cv2.countNonZero(edges):
        return mask
    reach = round(_BRIDGE * zoom)
    return either(mask, both(either(closed(mask, reach, 1), closed(mask, 1, reach)), edges))
