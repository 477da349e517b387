"""Short names for common operations on masks. A mask is 255 where it holds and 0 elsewhere."""

from typing import Any

import cv2
import numpy as np

from catchsort.core.types import Image

NEIGHBOURS = np.ones((3, 3), np.uint8)


def above(image: Image, level: float) -> Image:
    return _compare(image, level, cv2.CMP_GT)


def below(image: Image, level: float) -> Image:
    return _compare(image, level, cv2.CMP_LT)


def equal(image: Image, level: float) -> Image:
    return _compare(image, level, cv2.CMP_EQ)


def both(first: Image, second: Image) -> Image:
    return cv2.bitwise_and(first, second)


def either(first: Image, second: Image) -> Image:
    return cv2.bitwise_or(first, second)


def without(mask: Image, other: Image) -> Image:
    return cv2.subtract(mask, other)


def _compare(image: Image, level: float, how: int) -> Image:
    scalar: Any = (float(level),)  # OpenCV takes a scalar here, though its stubs do not say so
    return cv2.compare(image, scalar, how)
