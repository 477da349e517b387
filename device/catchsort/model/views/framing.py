"""Frames an animal for a model. Training and the station share this code, so they see the same pixels.

A change that moves pixels needs a new FRAMING_VERSION, and the old framing kept for the old models.
"""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

import cv2
import numpy as np

from catchsort.core.pictures import shrink
from catchsort.core.types import Floats, Image, View

FRAMING_VERSION = 1
MID_GREY = 128
LEAST_GAMMA, MOST_GAMMA = 0.45, 1.4
BODY_SIDE = 64
LIMB_WIDTH = 0.24
"""Parts thinner than this share of the body (legs, antennae) do not steer the framing."""
MARGIN = 1.08
MOST_STRETCH = 1.5
"""Filling the input shows more detail; stretching further would hide the body's proportions."""

_RIM = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_RAMP = np.linspace(0, 1, 256)
_MOMENTS = ((2, 0), (1, 1), (0, 2), (3, 0), (2, 1), (1, 2), (0, 3))


def frame_view(view: View, width: int, height: int) -> Image:
    """The whole animal on a grey backdrop, long axis across; the whole photo if it was not cut out."""
    return Stencil(view, placement(view, width, height), width, height).frame(view.image)


def frame_views(views: Sequence[View], width: int, height: int) -> Iterator[Image]:
    """The same for each view. An animal that has not stirred keeps its outline, which is worked out once."""
    stencil = None
    for view in views:
        if stencil is None or not stencil.fits(view):
            stencil = Stencil(view, placement(view, width, height), width, height)
        yield stencil.frame(view.image)


def frame_whole(image: Image, width: int, height: int) -> Image:
    """The whole photo squeezed to size, background and all, as the papers frame it."""
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)


def placement(view: View, width: int, height: int) -> Floats:
    """The 3 x 3 transform from the view's pixels to the framed ones, with pixel corners at whole numbers."""
    rows, columns = view.image.shape[:2]
    if body := view.mask is not None and _body(view.mask, columns, rows):
        (axes, points), margin = body, MARGIN
    else:
        axes = np.eye(2) if columns >= rows else np.array([[0.0, 1], [-1, 0]])
        points, margin = np.array([[0, 0], [columns, rows]]), 1.0
    turned = axes @ points.T
    (left, top), (right, bottom) = turned.min(axis=1).tolist(), turned.max(axis=1).tolist()
    along, across = width / (max(right - left, 1) * margin), height / (max(bottom - top, 1) * margin)
    along, across = min(along, across * MOST_STRETCH), min(across, along * MOST_STRETCH)
    return np.array(
        [
            [*(axes[0] * along), (width - along * (left + right)) / 2],
            [*(axes[1] * across), (height - across * (top + bottom)) / 2],
            [0, 0, 1],
        ]
    )


class Stencil:
    """A view's outline under a transform from `placement`. It blanks everything but the animal."""

    def __init__(self, view: View, transform: Floats, width: int, height: int) -> None:
        self._mask, self._shape = view.mask, view.image.shape[:2]
        self._transform, self._size = transform[:2].tolist(), (width, height)
        mask = view.mask
        if mask is None or not cv2.countNonZero(mask):
            mask = np.full(self._shape, 255, np.uint8)
        _, animal = cv2.threshold(self._warp(mask, cv2.BORDER_CONSTANT), 127, 255, cv2.THRESH_BINARY)
        self._animal = cv2.erode(animal, _RIM)  # the outermost pixels are part belt

    def fits(self, view: View) -> bool:
        return view.mask is self._mask and view.image.shape[:2] == self._shape

    def frame(self, image: Image) -> Image:
        zoom = min(math.hypot(x, y) for x, y, _ in self._transform)
        if zoom < 0.6:
            image = shrink(image, max(1, round(1.25 * zoom * max(self._shape))))
        # OpenCV warps four channels in half the time of three.
        framed = self._warp(cv2.cvtColor(image, cv2.COLOR_BGR2BGRA), cv2.BORDER_REPLICATE)
        exposed = _expose(cv2.cvtColor(framed, cv2.COLOR_BGRA2BGR), self._animal)
        return cv2.copyTo(exposed, self._animal, backdrop(*self._size).copy())

    def _warp(self, source: Image, border: int) -> Image:
        down, across = self._shape[0] / source.shape[0], self._shape[1] / source.shape[1]
        # OpenCV counts from pixel centres.
        matrix = [
            (x * across, y * down, shift + (x * across + y * down - 1) / 2) for x, y, shift in self._transform
        ]
        return cv2.warpAffine(source, np.array(matrix), self._size, borderMode=border)


@lru_cache
def backdrop(width: int, height: int) -> Image:
    """Grey with a faint, fixed grain. On flat grey, INT8's rounding errors all agree, and add up."""

    def grain(rows: int, columns: int, reach: int) -> Floats:
        # A hash rather than a random generator, whose numbers may change with its version.
        noise = np.frombuffer(hashlib.shake_128(b"catchsort").digest(rows * columns * 3), np.uint8)
        return np.asarray(noise.reshape(rows, columns, 3).astype(int) % (2 * reach + 1) - reach)

    blotches = grain(height // 4 + 1, width // 4 + 1, 4).repeat(4, axis=0).repeat(4, axis=1)
    return np.asarray(MID_GREY + grain(height, width, 5) + blotches[:height, :width], np.uint8)


def _expose(framed: Image, animal: Image) -> Image:
    """Bring the animal towards mid grey: lamps differ, and 8 bits lose a dark animal's detail."""
    total = sum(cv2.sumElems(cv2.copyTo(framed, animal)))  # several times as quick as a masked mean
    brightness = min(max(total / (3 * cv2.countNonZero(animal) or 1), 1), 254)
    gamma = min(max(math.log(MID_GREY / 255) / math.log(brightness / 255), LEAST_GAMMA), MOST_GAMMA)
    return cv2.LUT(framed, np.rint(255 * _RAMP**gamma).astype(np.uint8))


def _body(mask: Image, columns: int, rows: int) -> tuple[Floats, Floats] | None:
    """The body's axes, and the points of its outline in the image's pixels."""
    left, top, across, down = cv2.boundingRect(mask)
    if across == 0:
        return None
    small = shrink(mask[top : top + down, left : left + across], BODY_SIDE)
    _, solid = cv2.threshold(small, int(small.max()) // 2, 255, cv2.THRESH_BINARY)
    padded = cv2.copyMakeBorder(solid, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    depth = cv2.distanceTransform(padded, cv2.DIST_L2, 3)
    limb = LIMB_WIDTH * float(depth.max())
    from_core = cv2.distanceTransform(cv2.inRange(depth, (0,), (limb,)), cv2.DIST_L2, 3)
    body = cv2.bitwise_and(cv2.inRange(from_core, (0,), (2 * limb,)), padded)
    moments = cv2.moments(body, binaryImage=True)
    if moments["m00"] < 3:
        return None
    wide, high = columns / mask.shape[1], rows / mask.shape[0]
    pixel = wide * across / small.shape[1], high * down / small.shape[0]
    outline = np.concatenate(cv2.findContours(body, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])[:, 0]
    return _axes(moments, *pixel), outline * pixel + (wide * left - pixel[0] / 2, high * top - pixel[1] / 2)


def _axes(moments: Mapping[str, float], wide: float, high: float) -> Floats:
    """The long axis and the one across it, signed by the body's skew so that any turn frames alike.

    The moments are of pixels that are `wide` by `high`.
    """
    xx, xy, yy, xxx, xxy, xyy, yyy = (moments[f"mu{x}{y}"] * wide**x * high**y for x, y in _MOMENTS)
    angle = math.atan2(2 * xy, xx - yy) / 2
    cos, sin = math.cos(angle), math.sin(angle)
    # The sums of x and of y, each point weighted by its squared distance along the body.
    x = cos * cos * xxx + 2 * cos * sin * xxy + sin * sin * xyy
    y = cos * cos * xxy + 2 * cos * sin * xyy + sin * sin * yyy
    along, across = math.copysign(1, cos * x + sin * y), math.copysign(1, cos * y - sin * x)
    return np.array([[along * cos, along * sin], [-across * sin, across * cos]])
