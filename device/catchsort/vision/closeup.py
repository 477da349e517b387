"""A finer look at one blob: which of its pixels are animal, and which are shadow, glare or belt."""

from dataclasses import dataclass

import cv2
import numpy as np

from catchsort.types import Floats, Image
from catchsort.vision.background import FAINT
from catchsort.vision.blobs import Blobs
from catchsort.vision.foreground import Foreground
from catchsort.vision.viewport import Viewport

_SPAN = 42
"""The square root of an animal's area in a close-up, in pixels."""
_MOST_PIXELS = 250_000
_DEEPEST_SHADOW = 0.48
_BRIGHTEST_SHEEN = 1.35
_LEAST_TINT = 5.0
_LEAST_DETAIL = 0.03
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class CloseUp:
    """Turned like the map, with `zoom` pixels to each of the map's."""

    corner: complex
    zoom: float
    picture: Image
    """As YCrCb."""
    contrast: Image
    """How far each pixel's colour is from the belt's."""
    mask: Image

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
    unsteadiness = cv2.subtract(background.lightest[window], background.darkest[window])
    plugged = foreground.perforations.plug_closely(picture, belt, top, zoom)
    mask, faint, contrast = _evidence(plugged, belt, enlarged(unsteadiness), background.noise)
    labels = blobs.labels[window]
    others = cv2.copyTo(labels, cv2.compare(labels, (index + 1,), cv2.CMP_NE))
    if foreground.seams is not None:
        others |= foreground.seams[window]
    allowed = enlarged(cv2.compare(others, (0,), cv2.CMP_EQ))
    mask = _solid(mask & allowed, faint & allowed, area * zoom**2)
    return CloseUp(complex(left, top), zoom, picture, contrast, mask)


def _evidence(picture: Image, belt: Image, unsteadiness: Image, noise: Floats) -> tuple[Image, Image, Image]:
    """A mask of the changes that neither shade nor sheen explains, a mask of any change, and its size."""
    light, red, blue = cv2.split(picture)
    belt_light, belt_red, belt_blue = cv2.split(belt)
    slack_light, slack_red, slack_blue = cv2.split(unsteadiness)
    ratio = cv2.divide(cv2.add(light, (6,)), cv2.add(belt_light, (6,)), dtype=cv2.CV_32F)
    shade = np.minimum(ratio, 1)
    # Shade scales the belt's colour, while glare adds white and leaves it as it is.
    tint = cv2.magnitude(
        red - (belt_red - np.float32(128)) * shade - 128, blue - (belt_blue - np.float32(128)) * shade - 128
    )
    tint -= cv2.max(slack_red, slack_blue) * np.float32(0.5)
    tinted = cv2.compare(tint + 5 * shade, (5 + max(_LEAST_TINT, 3 * max(noise[1:])),), cv2.CMP_GT)

    level = cv2.mean(belt_light)[0] + 6
    grain = noise[0] / level
    change = cv2.subtract(cv2.absdiff(light, belt_light), slack_light)
    faint = cv2.compare(change, (max(2 + 0.7 * FAINT * level, 2.5 * noise[0]),), cv2.CMP_GT)
    plain = cv2.inRange(ratio, (_DEEPEST_SHADOW,), (_BRIGHTEST_SHEEN + 2 * grain,))
    # Shadows and glare are smooth; a pale animal is not.
    detail = cv2.blur(cv2.absdiff(ratio, cv2.blur(ratio, (3, 3))), (3, 3))
    detailed = cv2.compare(detail, (max(_LEAST_DETAIL, 1.6 * grain),), cv2.CMP_GT)
    difference = cv2.absdiff(picture, belt)
    contrast = cv2.transform(difference, np.array([[1.0, 1.5, 1.5]]))
    # A pixel on an edge is part belt: it is animal if it has most of its neighbours' contrast.
    inner = cv2.compare(
        cv2.convertScaleAbs(contrast, alpha=2.8), cv2.dilate(contrast, _NEIGHBOURS), cv2.CMP_GE
    )
    return (tinted | (faint & (~plain | detailed))) & inner, faint | tinted, contrast


def _solid(mask: Image, faint: Image, area: float) -> Image:
    """Fills glints and spots that have the belt's colour, and the inside of a smooth, pale body."""
    if cv2.countNonZero(mask) < 0.6 * cv2.countNonZero(faint):
        rim = cv2.dilate(mask, _NEIGHBOURS)
        for patch in cv2.findContours(faint & ~mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
            if len(patch) > 12 and rim[patch[:, 0, 1], patch[:, 0, 0]].mean() > 0.8 * 255:
                cv2.drawContours(mask, [patch], 0, (255,), cv2.FILLED)
    outlines, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    holes = [outlines[index] for index in np.flatnonzero(nesting[0, :, 3] >= 0)] if outlines else []
    return cv2.drawContours(
        mask, [hole for hole in holes if cv2.contourArea(hole) < 0.035 * area], -1, (255,), cv2.FILLED
    )
