"""Runs the small network that tells hands from animals. `make hands-model` rebuilds it."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from catchsort.core.types import Floats, Image

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

NETWORK = Path(__file__).with_name("hands.onnx")
_GRID = 16
"""The network halves a picture four times."""
_GUESS_CELLS = 32

_LOG = np.log(np.arange(256, dtype=np.float32) / 128 + 0.25)
"""In logarithms a shadow is the same step in every colour. The offset calms the noise in the dark."""


class Maps(NamedTuple):
    """What the network says of each pixel, from 0 to 1. Shadows, puddles and glare are neither."""

    hand: Floats
    """The chance of a hand, glove or sleeve."""
    animal: Floats
    shown: Floats
    """On an animal, the share of that animal that no hand covers."""


def network_input(picture: Image, table: Image) -> Floats:
    """The picture's colours, and how they differ from the empty table's."""
    now = cv2.LUT(picture, _LOG)
    change = np.tanh(3 * (now - cv2.LUT(table, _LOG)))
    # A plane of ones, against the zeros that pad it, shows the network where the picture ends.
    return np.stack([*cv2.split(now), *cv2.split(change), np.ones(picture.shape[:2], np.float32)])


def guess_table(picture: Image) -> Image:
    """A blurred idea of the empty table, from a picture that may have things on it."""
    coarse = cv2.resize(picture, (_GUESS_CELLS, _GUESS_CELLS), interpolation=cv2.INTER_AREA)
    rim = _GUESS_CELLS // 2
    wide = cv2.copyMakeBorder(coarse, rim, rim, rim, rim, cv2.BORDER_REFLECT)
    return cv2.resize(cv2.medianBlur(wide, _GUESS_CELLS - 7)[rim:-rim, rim:-rim], picture.shape[1::-1])


def look(picture: Image, table: Image) -> Maps:
    size = picture.shape[1::-1]
    fitted = [max(2, round(side / _GRID)) * _GRID for side in size]
    pixels = network_input(cv2.resize(picture, fitted), cv2.resize(table, fitted))
    (maps,) = _session().run(None, {"pixels": pixels[None]})
    return Maps(*(cv2.resize(plane, size) for plane in maps[0]))


@cache
def _session() -> "InferenceSession":
    from catchsort.core.system.session import open_session

    return open_session(NETWORK.read_bytes())
