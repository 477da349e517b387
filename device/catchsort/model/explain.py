"""Draws where a model found the evidence for sick."""

import cv2
import numpy as np

from catchsort.core.types import Floats, Image, View
from catchsort.model.spec import InputSpec
from catchsort.model.views.framing import placement

GLOW = (255, 0, 255)
"""Magenta, which no animal is: a red tint would itself look like disease."""
OUTLINE_AT = 0.7
"""Of the strongest evidence. A view that is likelier healthy gets no outline."""


def draw_evidence(view: View, evidence: Floats, spec: InputSpec) -> Image:
    """The view with a glow on the evidence, outlined so that it does not rest on colour alone."""
    size = view.image.shape[1::-1]
    if spec.framing == "whole":
        strength = cv2.resize(evidence, size, interpolation=cv2.INTER_CUBIC)
    else:
        framed = cv2.resize(evidence, (spec.width, spec.height), interpolation=cv2.INTER_CUBIC)
        transform = placement(view, spec.width, spec.height)[:2]
        strength = cv2.warpAffine(framed, transform, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        if view.mask is not None:
            strength = strength * (cv2.resize(view.mask, size) > 127)
    weight = (0.35 * np.clip(strength, 0, 1) ** 2).astype(np.float32)
    picture = cv2.blendLinear(view.image, np.full_like(view.image, GLOW), 1 - weight, weight)
    level = OUTLINE_AT * strength.max() if evidence.max() >= 0.5 else np.inf
    outlines, _ = cv2.findContours((strength > level).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    return cv2.drawContours(picture, outlines, -1, (255, 255, 255), 1, cv2.LINE_AA)
