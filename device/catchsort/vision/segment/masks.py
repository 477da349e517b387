"""Short names for common operations on masks. A mask is 255 where it holds and 0 elsewhere."""

from functools import cache
from typing import Any

import cv2
import numpy as np

from catchsort.core.types import Image, Mask

Window = tuple[slice, slice]


@cache
def block(height: int, width: int | None = None) -> Mask:
    """A rectangle to dilate or erode by, made odd so that it shifts nothing."""
    return np.ones((height | 1, (width or height) | 1), np.uint8)


def above(image: Image, level: float) -> Mask:
    return _compare(image, level, cv2.CMP_GT)


def below(image: Image, level: float) -> Mask:
    return _compare(image, level, cv2.CMP_LT)


def equal(image: Image, level: float) -> Mask:
    return _compare(image, level, cv2.CMP_EQ)


def both(first: Mask, second: Mask) -> Mask:
    return cv2.bitwise_and(first, second)


def either(first: Mask, second: Mask) -> Mask:
    return cv2.bitwise_or(first, second)


def without(mask: Mask, other: Mask) -> Mask:
    return cv2.subtract(mask, other)


def within(image: Image, low: Any, high: Any) -> Mask:
    return cv2.inRange(image, low, high)


def grown(mask: Mask, size: int) -> Mask:
    return cv2.dilate(mask, block(size))


def opened(mask: Mask, size: int) -> Mask:
    """Without whatever is thinner than this."""
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, block(size))


def closed(mask: Mask, height: int, width: int) -> Mask:
    """With the gaps filled that are narrower than this."""
    return cv2.morphologyEx(mask, cv2.MORPH_CLOSE, block(height, width), borderValue=(0,))


def enlarged(image: Image, size: tuple[int, int]) -> Image:
    return cv2.resize(image, size, interpolation=cv2.INTER_NEAREST)


def _compare(image: Image, level: float, how: int) -> Mask:
    scalar: Any = (float(level),)  # OpenCV takes a scalar here, though its stubs do not say so
    return cv2.compare(image, scalar, how)
