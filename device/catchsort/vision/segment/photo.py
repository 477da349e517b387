"""Cuts the animal out of a photo taken on a plain board or belt."""

from functools import lru_cache

import cv2
import numpy as np

from catchsort.core.pictures import shrink
from catchsort.core.types import Floats, Image, View

MASK_SIDE = 192
FIT_SIDE = 24
DARK_OFFSET = 64.0
"""Added before taking logarithms, so that noise in a dark channel is not taken for colour."""
SHADOW_DEPTH = 0.22
"""Brightness may differ from the board's by this much (as a log ratio) and still be shade or sheen."""
LEAST_CONTRAST = 0.08
MOST_CLUTTER = 0.35
"""A board is plain if four fifths of it vary by less than this share of the animal's contrast."""
COLOURED = 0.2
HUE_TOLERANCE = 0.35
MOST_RIM = 0.2
LEVELS = 200
SIZE_RANGE = (0.004, 0.7)

_LOG = np.log(np.arange(256, dtype=np.float32) + DARK_OFFSET)
# Orthonormal colour axes, and the mean as brightness.
_TO_OPPONENT = np.array([[0.707, 0, -0.707], [0.408, -0.816, 0.408], [1 / 3, 1 / 3, 1 / 3]], np.float32)


def cut_out(photo: Image) -> View:
    """The photo with a mask of its animal; without one where the background is not plain."""
    small = cv2.transform(cv2.LUT(shrink(photo, MASK_SIDE), _LOG), _TO_OPPONENT)
    board = _board(small)
    difference, animal_hue = small - board, ~_board_hue(small, board)
    contrast = _contrast(difference) * animal_hue
    levels = cv2.convertScaleAbs(contrast, alpha=LEVELS)
    otsu, _ = cv2.threshold(levels, 0, 255, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    _, differs = cv2.threshold(levels, max(0.8 * otsu, LEVELS * LEAST_CONTRAST), 255, cv2.THRESH_BINARY)
    mask = _main_blob(differs) * animal_hue
    rim = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    if not SIZE_RANGE[0] < cv2.countNonZero(mask) / mask.size < SIZE_RANGE[1] or rim.mean() > 255 * MOST_RIM:
        return View(photo)
    background = (_length(difference[::3, ::3]) * animal_hue[::3, ::3])[mask[::3, ::3] == 0]
    cluttered = np.mean(background > MOST_CLUTTER * cv2.mean(contrast, mask)[0]) > 0.2
    return View(photo, None if cluttered else mask)


def _length(colours: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ijk,ijk->ij", colours, colours)))


def _contrast(difference: Floats) -> Floats:
    blue_red, green, brightness = cv2.split(difference)
    beyond_shade = np.maximum(np.abs(brightness) - SHADOW_DEPTH, 0)
    contrast: Floats = cv2.magnitude(cv2.magnitude(blue_red, green), beyond_shade)
    return contrast


def _board_hue(image: Floats, board: Floats) -> Image:
    """Where a coloured board shows, in deep shade or washed out by a lamp's reflection."""
    (x, y, light), (board_x, board_y, board_light) = cv2.split(image), cv2.split(board)
    strength = board_x * board_x + board_y * board_y
    along, across = x * board_x + y * board_y, np.abs(x * board_y - y * board_x)
    least = np.where(light > board_light, np.float32(0.15), np.float32(0.55))
    same: Image = (strength > COLOURED**2) & (along > least * strength) & (across < HUE_TOLERANCE * along)
    return same


def _board(image: Floats) -> Floats:
    """The board without the animal: a smooth surface grown from the rim's usual colour."""
    coarse = cv2.resize(image, (FIT_SIDE, FIT_SIDE), interpolation=cv2.INTER_NEAREST)
    rim = np.concatenate([coarse[0], coarse[-1], coarse[:, 0], coarse[:, -1]])
    colours, basis = coarse.reshape(-1, 3), _quadratic_basis()
    surface = np.median(rim, axis=0)[None]
    for _ in range(4):
        residual = colours - surface
        weight = 1 / (1 + (residual**2 @ np.array([1, 1, 0.3]) / 0.1**2) ** 2)
        weighted = basis.T * weight
        surface = basis @ np.linalg.solve(weighted @ basis + 1e-4 * np.eye(6), weighted @ colours)
    return np.asarray(cv2.resize(surface.reshape(coarse.shape).astype(np.float32), image.shape[1::-1]))


@lru_cache
def _quadratic_basis() -> Floats:
    x, y = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-1, 1, FIT_SIDE)] * 2))
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=1)


def _main_blob(differs: Image) -> Image:
    """The large, central blob, with its small holes (glints) filled."""
    count, labels = cv2.connectedComponents(differs)
    if count < 2:
        return differs
    # OpenCV's own statistics visit the board's pixels too, and take several times as long.
    xs, ys = np.asarray(cv2.findNonZero(differs), np.intp).reshape(-1, 2).T
    owners = labels[ys, xs] - 1
    areas = np.bincount(owners)
    x, y = (np.bincount(owners, places) / areas for places in (xs / differs.shape[1], ys / differs.shape[0]))
    best = int(np.argmax(areas * (1 - np.hypot(x - 0.5, y - 0.5)) ** 2))
    mask = (labels == best + 1).astype(np.uint8) * 255
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    small = [line for line in outlines if cv2.contourArea(line) < 0.04 * areas[best]]
    return np.asarray(cv2.drawContours(mask, small, -1, (255,), cv2.FILLED))
