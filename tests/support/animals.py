"""Simple drawn animals with a known outline."""

import cv2
import numpy as np

from catchsort.core.types import View

RED, GREEN, BLUE = (20, 20, 200), (20, 200, 20), (200, 20, 20)


def animal(colour=GREEN, *, board=(170, 104, 36), angle=0, centre=(200, 150), length=160, seed=0):
    """A speckled body with a fat head and a thin feeler, in a 400 x 300 photo."""
    mask = np.zeros((300, 400), np.uint8)
    half = length // 2
    cv2.ellipse(mask, (200, 150), (half, half // 4), 0, 0, 360, 255, -1)
    cv2.circle(mask, (200 + half // 2, 150 - half // 6), half // 3, 255, -1)
    cv2.line(mask, (200 + half, 150), (200 + half * 3 // 2, 120), 255, 1)
    speckle = cv2.resize(np.random.default_rng(seed).normal(0, 10, (75, 100, 1)), (400, 300))[..., None]
    skin = np.clip(np.array(colour) + speckle, 0, 255).astype(np.uint8)
    turn = cv2.getRotationMatrix2D((200, 150), angle, 1)
    turn[:, 2] += np.array(centre) - (200, 150)
    mask, skin = (cv2.warpAffine(picture, turn, (400, 300)) for picture in (mask, skin))
    mask = np.where(mask > 127, 255, 0).astype(np.uint8)
    return View(np.where(mask[..., None] > 0, skin, np.array(board, np.uint8)), mask)
