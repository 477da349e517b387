"""Draws shapes given as outlines of complex numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from catchsort.core.types import Floats, Image, Mask

_OVERSAMPLE = 2


@dataclass(frozen=True)
class Part:
    outline: Floats
    tone: float
    """Its brightness, around 1 and below 2."""


def limb(joints: Sequence[complex], radii: Sequence[float], tone: float) -> Part:
    line = np.array(joints)
    along = np.gradient(line)
    flank = 1j * along / np.abs(along) * np.array(radii)
    return Part(np.concatenate([line + flank, (line - flank)[::-1]]), tone)


def paint(parts: Sequence[Part], size: float, edge: float = 88 / 128) -> tuple[Floats, Mask, complex]:
    """The brightness and mask of the parts, bottom one first, and the point at the picture's corner.

    One unit is `size` pixels. Each part has a line around it, `edge` times as bright.
    """
    points = np.concatenate([part.outline for part in parts])
    corner = complex(points.real.min() - 0.04, points.imag.min() - 0.04)
    width, height = (round((np.ptp(axis) + 0.08) * size) for axis in (points.real, points.imag))
    tone = np.zeros((height * _OVERSAMPLE, width * _OVERSAMPLE), np.uint8)
    for part in parts:
        outline = fixed_points((part.outline - corner) * (size * _OVERSAMPLE) - 0.5 - 0.5j)
        cv2.fillPoly(tone, [outline], (part.tone * 128,), shift=4)
        cv2.polylines(tone, [outline], True, (part.tone * (128 * edge),), 1, shift=4)
    cover = cv2.resize(np.sign(tone).astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
    light = cv2.resize(tone, (width, height), interpolation=cv2.INTER_AREA) / (128 * np.maximum(cover, 0.1))
    return light, (cover >= 0.5).astype(np.uint8) * 255, corner


def mottle(rng: np.random.Generator, like: Image, grain: float) -> Floats:
    height, width = like.shape
    coarse = rng.standard_normal((int(height / grain) + 2, int(width / grain) + 2), np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def fixed_points(points: Floats) -> Image:
    """Complex points as OpenCV's fixed-point coordinates with four fractional bits."""
    return np.asarray(np.rint(np.column_stack([points.real, points.imag]) * 16), np.int32)
