"""Frames an animal for a model. Training and the station share this code, so they see the same pixels.

A change that moves pixels needs a new FRAMING_VERSION, and the old framing kept for the old models.
"""

import hashlib
from functools import lru_cache

import cv2
import numpy as np

from catchsort.cutout import shrink
from catchsort.types import Floats, Image, View

FRAMING_VERSION = 1
MID_GREY = 128
GAMMA_RANGE = (0.45, 1.4)
BODY_SIDE = 64
LIMB_WIDTH = 0.24
"""Parts thinner than this share of the body (legs, antennae) do not steer the framing."""
MARGIN = 1.08
MOST_STRETCH = 1.5
"""Filling the input shows more detail; stretching further would hide the body's proportions."""

_RIM = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def frame_view(view: View, width: int, height: int) -> Image:
    """The whole animal on a grey backdrop, long axis across; the whole photo if it was not cut out."""
    return render(view, placement(view, width, height), width, height)


def frame_whole(image: Image, width: int, height: int) -> Image:
    """The whole photo squeezed to size, background and all, as the papers frame it."""
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)


def placement(view: View, width: int, height: int) -> Floats:
    """The 3 x 3 transform from the view's pixels to the framed ones, with pixel corners at whole numbers."""
    rows, columns = view.image.shape[:2]
    points = None if view.mask is None else _body_points(view.mask, columns, rows)
    if points is None:
        points = np.array([[0, 0], [columns, rows]], np.float32)
        axes = np.eye(2) if columns >= rows else np.array([[0.0, 1], [-1, 0]])
        margin = 1.0
    else:
        axes, margin = _body_axes(points), MARGIN
    turned = axes @ points.T
    low, high = turned.min(axis=1), turned.max(axis=1)
    scale = np.array([width, height]) / (np.maximum(high - low, 1) * margin)
    scale = np.minimum(scale, scale.min() * MOST_STRETCH)
    transform = np.eye(3)
    transform[:2, :2] = axes * scale[:, None]
    transform[:2, 2] = np.array([width, height]) / 2 - scale * (low + high) / 2
    return transform


def render(view: View, transform: Floats, width: int, height: int) -> Image:
    """The view under a transform from `placement`, with everything but the animal blanked."""
    rows, columns = view.image.shape[:2]
    zoom = np.linalg.norm(transform[:2, :2], axis=1).min()
    image = shrink(view.image, max(1, round(1.25 * zoom * max(rows, columns)))) if zoom < 0.6 else view.image

    def warp(source: Image, border: int) -> Image:
        matrix = (transform @ np.diag([columns / source.shape[1], rows / source.shape[0], 1]))[:2]
        matrix[:, 2] += matrix[:, :2].sum(axis=1) / 2 - 0.5  # OpenCV counts from pixel centres
        return cv2.warpAffine(source, matrix, (width, height), borderMode=border)

    mask = view.mask if view.mask is not None and view.mask.any() else np.full((rows, columns), 255, np.uint8)
    _, animal = cv2.threshold(warp(mask, cv2.BORDER_CONSTANT), 127, 255, cv2.THRESH_BINARY)
    animal = cv2.erode(animal, _RIM)  # the outermost pixels are part belt
    framed = warp(image, cv2.BORDER_REPLICATE)
    return cv2.copyTo(_expose(framed, animal), animal, backdrop(width, height).copy())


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
    brightness = np.clip(np.mean(cv2.mean(framed, animal)[:3]), 1, 254)
    gamma = np.clip(np.log(MID_GREY / 255) / np.log(brightness / 255), *GAMMA_RANGE)
    return cv2.LUT(framed, np.rint(255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8))


def _body_points(mask: Image, columns: int, rows: int) -> Floats | None:
    """Points that cover the body, in the image's pixels."""
    left, top, across, down = cv2.boundingRect(mask)
    if across == 0:
        return None
    small = shrink(mask[top : top + down, left : left + across], BODY_SIDE)
    padded = cv2.copyMakeBorder((small > small.max() // 2).astype(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    depth = cv2.distanceTransform(padded, cv2.DIST_L2, 3)
    limb = LIMB_WIDTH * float(depth.max())
    from_core = cv2.distanceTransform((depth <= limb).astype(np.uint8), cv2.DIST_L2, 3)
    ys, xs = np.nonzero((from_core <= 2 * limb) & (padded > 0))
    if len(xs) < 3:
        return None
    xs = (left + (xs - 0.5) * across / small.shape[1]) * columns / mask.shape[1]
    ys = (top + (ys - 0.5) * down / small.shape[0]) * rows / mask.shape[0]
    return np.stack([xs, ys], axis=1)


def _body_axes(points: Floats) -> Floats:
    """The long axis and the one across it, signed by the body's skew so that any turn frames alike."""
    centred = points - points.mean(axis=0)
    axes: Floats = np.linalg.eigh(centred.T @ centred)[1].T[::-1]
    along, across = axes @ centred.T
    squared = along * along
    signed: Floats = axes * np.where([[squared @ along >= 0], [squared @ across >= 0]], 1, -1)
    return signed
