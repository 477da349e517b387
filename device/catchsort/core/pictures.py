"""Operations on pictures that several parts need."""

import cv2

from catchsort.core.types import Image


def shrink(image: Image, long_side: int) -> Image:
    """An antialiased copy with at most `long_side` pixels along its longer side."""
    # Exact halving is several times quicker than area averaging by an odd factor.
    while max(image.shape[:2]) >= 2 * long_side and min(image.shape[:2]) >= 2:
        height, width = image.shape[0] // 2, image.shape[1] // 2
        image = cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    scale = long_side / max(image.shape[:2])
    if scale >= 1:
        return image
    size = max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
