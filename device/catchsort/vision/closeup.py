"""A finer look at one blob: which of its pixels are animal, and which are shadow, glare or belt."""

from dataclasses import dataclass

import cv2
import numpy as np

from catchsort.core.types import Image
from catchsort.vision.blobs import Blobs
from catchsort.vision.evidence import Evidence
from catchsort.vision.foreground import Foreground
from catchsort.vision.masks import NEIGHBOURS, either, equal, without
from catchsort.vision.viewport import Viewport

_SPAN = 42
"""The square root of an animal's area in a close-up, in pixels."""
_MOST_PIXELS = 250_000


@dataclass(frozen=True)
class CloseUp:
    """Turned like the map, with `zoom` pixels to each of the map's."""

    corner: complex
    zoom: float
    picture: Image
    """As YCrCb."""
    evidence: Evidence
    mask: Image
    displaced: Image | None
    """What a drift of the camera would explain; None where the background has no edges to displace."""

    def on_map(self, point: complex) -> complex:
        return self.corner + point / self.zoom


def close_up(
    image: Image, viewport: Viewport, foreground: Foreground, blobs: Blobs, index: int, area: float
) -> CloseUp:
    """`area` is that of one animal on the map."""
    margin = 3 + 0.15 * area**0.5
    left, top = (max(0, int(edge[index] - margin)) for edge in (blobs.left, blobs.top))
    right = min(viewport.along, int(blobs.right[index] + margin))
    bottom = min(viewport.across, int(blobs.bottom[index] + margin))
    window = np.s_[top:bottom, left:right]
    zoom = min(_SPAN / area**0.5, (_MOST_PIXELS / (right - left) / (bottom - top)) ** 0.5, viewport.zoom)
    zoom = max(1, round(zoom))
    size = (right - left) * zoom, (bottom - top) * zoom

    def enlarged(part: Image) -> Image:
        return cv2.resize(part, size, interpolation=cv2.INTER_NEAREST)

    x, y, width, height = viewport.frame_box(left, top, right, bottom)
    background = foreground.background
    picture = background.levelled(viewport.resample(image[y : y + height, x : x + width], *size))
    belt = cv2.resize(background.expected[window], size)
    perforations = foreground.perforations
    plugged, holes = (
        perforations.plug_closely(picture, belt, top, zoom) if perforations.found else (picture, None)
    )
    evidence = Evidence(
        plugged, belt, enlarged(background.sway[window]), background.noise, foreground.shade_tint
    )
    mask, displaced = evidence.animal, None
    if holes is not None:
        mask = perforations.without_holes(mask, holes, zoom)
    if background.has_edges(window) and not perforations.slatted:
        mask = background.bridge(mask, window, zoom)
        displaced = cv2.inRange(plugged, *map(enlarged, background.drift_range(window)))
    labels = blobs.labels[window]
    others = cv2.copyTo(labels, ~equal(labels, index + 1))
    if foreground.ignored is not None:
        others = either(others, foreground.ignored[window])
    allowed = enlarged(equal(others, 0))
    mask = _solid(mask & allowed, evidence.faint & allowed, evidence, area * zoom**2)
    return CloseUp(complex(left, top), zoom, picture, evidence, mask, displaced)


def _solid(mask: Image, faint: Image, evidence: Evidence, area: float) -> Image:
    """Fills glints and spots that have the belt's colour, and the inside of a smooth, pale body."""
    shown = cv2.countNonZero(mask) / (cv2.countNonZero(faint) + 1)
    if shown < 0.3 and evidence.is_sharp(faint):
        mask = faint
    elif shown < 0.6:
        rim = cv2.dilate(mask, NEIGHBOURS)
        for patch in cv2.findContours(without(faint, mask), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
            if len(patch) > 12 and rim[tuple(np.asarray(patch[:, 0, ::-1].T, int))].mean() > 0.8 * 255:
                cv2.drawContours(mask, [patch], 0, (255,), cv2.FILLED)
    outlines, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for index in np.flatnonzero(nesting[0, :, 3] >= 0).tolist() if outlines else ():
        hole = outlines[index]
        size = cv2.contourArea(hole)
        if size < 0.03 * area or (size < 0.3 * area and evidence.is_vague(hole)):
            cv2.drawContours(mask, [hole], 0, (255,), cv2.FILLED)
    return mask
