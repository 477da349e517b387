"""Seams and cleats: thin straight lines that run across the belt."""

import cv2
import numpy as np

from catchsort.core.types import Mask
from catchsort.vision.segment.blobs import Blob
from catchsort.vision.segment.masks import both, without

_SEAM_SPAN = 0.7
"""The least share of the belt's width that a seam crosses."""
_SEAM_SLANT = np.radians(40)
"""The most by which it leans."""


def find_seams(mask: Mask, blobs: list[Blob]) -> Mask | None:
    """The thin straight lines that run across the belt, except where something lies on them."""
    across = len(mask)
    if all(blob.edges[3] - blob.edges[1] < _SEAM_SPAN * across for blob in blobs):
        return None
    widest = across // 18 | 1
    thin = cv2.morphologyEx(mask, cv2.MORPH_TOPHAT, np.ones((1, widest + 2), np.uint8))
    edges = without(thin, np.roll(thin, 1, axis=1))
    # Turned on its side, so that the angles of interest form one range.
    span = {"min_theta": np.pi / 2 - _SEAM_SLANT, "max_theta": np.pi / 2 + _SEAM_SLANT}
    lines = cv2.HoughLines(cv2.transpose(edges), 2, np.pi / 180, round(0.3 * across), **span)
    seams = np.zeros_like(mask)
    rows = np.arange(across)
    solid = cv2.dilate(mask, np.ones((1, 5), np.uint8))
    for rho, theta in [] if lines is None else lines.reshape(-1, 2)[:12].tolist():
        columns = np.rint((rho - rows * np.cos(theta)) / np.sin(theta)).astype(int).clip(0, mask.shape[1] - 1)
        if np.count_nonzero(solid[rows, columns]) >= _SEAM_SPAN * across:
            cv2.line(seams, (int(columns[0]), 0), (int(columns[-1]), across - 1), (255,))
    if not seams.any():
        return None
    return both(thin, cv2.dilate(seams, np.ones((1, widest + 6), np.uint8), anchor=(widest + 2, 0)))
