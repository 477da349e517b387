"""Runs the network that outlines animals and parts those that touch. `make parting-model` rebuilds it."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from catchsort.core.pictures import shrink
from catchsort.core.types import Floats, Image, Mask

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

NETWORK = Path(__file__).with_name("parting.onnx")
ANIMAL_SIZE = 26
"""The size at which the network sees best. An animal's size is the square root of its area in pixels."""
GLANCE_SIDE = 128
"""A whole photo is squeezed to this square to ask whether it holds several animals."""
_MIRRORS = ((1, 1), (-1, -1), (1, -1), (-1, 1))
_GRID = 16
"""The network halves a picture four times."""
_LEAST_CONTRAST = 10
"""Grey levels added to a picture's contrast, so that the noise on an empty board is not magnified."""


class Maps(NamedTuple):
    """What the network says of each pixel, at half the size of the picture that it saw."""

    animal: Floats
    """The chance that an animal is here."""
    core: Floats
    """From 0 at an animal's outline to 1 along its middle."""
    seam: Floats
    """The chance that two animals meet here."""
    across: Floats
    down: Floats
    """The way to the centre of the pixel's animal, in units of ANIMAL_SIZE."""
    size: Floats
    """The logarithm of that animal's size over ANIMAL_SIZE."""


def network_input(image: Image, blob: Mask | None = None) -> Floats:
    """Colours with the lighting taken out, and a plane that is 1 on the blob, -1 off it, or 0 without one."""
    mean, deviation = cv2.meanStdDev(image)
    pixels = np.zeros((4, *image.shape[:2]), np.float32)
    pixels[:3] = image.transpose(2, 0, 1)
    pixels[:3] -= mean[..., None].astype(np.float32)
    pixels[:3] *= np.float32(1 / (deviation.mean() + _LEAST_CONTRAST))
    if blob is not None:
        pixels[3] = blob / np.float32(127.5) - 1
    return pixels


def look(image: Image, scale: float, blob: Mask | None = None) -> Maps:
    """The maps of a picture that is resized by about `scale`."""
    width, height = (max(2, round(side * scale / _GRID)) * _GRID for side in image.shape[1::-1])
    if blob is not None:
        blob = _resized(blob, width, height)
    return _run(network_input(_resized(image, width, height), blob))[0]


def steady_look(image: Image, scale: float, blob: Mask | None = None, copies: int = len(_MIRRORS)) -> Maps:
    """The mean of looks at mirrored copies, which is steadier than one."""
    looks = []
    for x, y in _MIRRORS[:copies]:
        mirrored = None if blob is None else np.ascontiguousarray(blob[::y, ::x])
        maps = look(np.ascontiguousarray(image[::y, ::x]), scale, mirrored)
        looks.append(np.array(maps._replace(across=maps.across * x, down=maps.down * y))[:, ::y, ::x])
    return Maps(*np.mean(looks, axis=0))


def glance(photo: Image) -> float:
    """The chance that a photo holds several animals."""
    return _run(network_input(_resized(photo, GLANCE_SIDE, GLANCE_SIDE)))[1]


def _resized(image: Image, width: int, height: int) -> Image:
    return cv2.resize(shrink(image, round(1.4 * max(width, height))), (width, height))


def _run(pixels: Floats) -> tuple[Maps, float]:
    shape, place, several = _session().run(None, {"pixels": pixels[None]})
    return Maps(*shape[0], *place[0]), several.item()


@cache
def _session() -> "InferenceSession":
    from catchsort.core.system.session import open_session

    return open_session(NETWORK.read_bytes())
