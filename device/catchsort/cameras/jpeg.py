"""Motion JPEG: each frame is a picture of its own, so one that nobody looks at need not be decoded."""

import logging
import re
from functools import partial

import simplejpeg

from catchsort.core.types import Deferred, Image

log = logging.getLogger(__name__)

END = b"\xff\xd9"
PADDING = re.compile(r"\b\d\d? extraneous bytes")
"""libjpeg's complaint about the few spare bytes that many webcams put into sound frames."""


def jpeg_shape(data: bytes) -> tuple[int, ...] | None:
    """The shape of its picture, or None for data that has no readable header or is cut short."""
    try:
        height, width = simplejpeg.decode_jpeg_header(data)[:2]
    except (ValueError, KeyError):
        return None
    return (height, width, 3) if data.rfind(END) > data.find(b"\xff\xda") else None


class JpegStream:
    """Damage inside a frame shows only on decoding. Such a frame repeats the last sound picture,
    which tells a counter nothing new, where a torn one would show animals that are not there.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._sound: Image | None = None
        self._strict = True
        self._warned = False

    def picture(self, data: bytes) -> Image | Deferred | None:
        """None for a frame that is plainly damaged."""
        shape = jpeg_shape(data)
        if shape is None:
            return None
        if self._sound is None or self._sound.shape != shape:
            return self._decode(data)
        return Deferred(shape, partial(self._decode_or_repeat, data, self._sound))

    def _decode_or_repeat(self, data: bytes, sound: Image) -> Image:
        image = self._decode(data)
        return sound if image is None else image

    def _decode(self, data: bytes) -> Image | None:
        try:
            self._sound = simplejpeg.decode_jpeg(
                data, "bgr", fastdct=True, fastupsample=True, strict=self._strict
            )
        except ValueError as error:
            if self._strict and PADDING.search(str(error)):
                self._strict = False
                return self._decode(data)
            if not self._warned:
                self._warned = True
                log.warning("%s has damaged frames, which are left out", self._name)
            return None
        return self._sound
