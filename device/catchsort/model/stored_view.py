"""A view as the JPEG file that a station keeps and that training reads."""

import cv2

from catchsort.core.pictures import shrink
from catchsort.core.types import View

LONGEST_SIDE = 384
QUALITY = 90


def encode_view(view: View) -> bytes:
    picture = shrink(view.image, LONGEST_SIDE)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes()
