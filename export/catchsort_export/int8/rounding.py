"""Rounds a layer's weights so that its outputs, rather than the weights themselves, change least.

Each column's rounding error is made up by the columns after it (Frantar et al., "GPTQ", 2022), and the mean
error that remains goes into the bias.
"""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from catchsort.core.types import Floats
from catchsort_export.int8.layers import Layer
from catchsort_export.int8.observe import Inputs

PAIR_SAFE = 64
"""Without VNNI, x86 adds two products in 16 bits: 2 x 255 x 64 fits, and anything larger can saturate."""
FULL = 127
DAMPING = 0.01
BLOCK = 64


@dataclass(frozen=True)
class Rounded:
    levels: Floats
    """int8, shaped like `Layer.weight`."""
    scale: Floats
    bias: Floats


def round_weights(layer: Layer, inputs: Inputs) -> Rounded:
    weight = layer.weight.reshape(len(layer.weight), -1)
    # Depthwise kernels widen each product before they add.
    top = FULL if layer.is_depthwise else PAIR_SAFE
    peak = np.abs(weight).max(axis=1, keepdims=True)
    # A dead channel's scale must still leave its bias within 32 bits.
    scale = np.maximum(peak, 1e-4 * peak.max() + 1e-12) / top
    covariance = inputs.covariance()
    levels = np.rint(weight / scale) if covariance is None else _compensated(weight / scale, covariance, top)
    drift = ((levels * scale - weight) * inputs.mean).sum(axis=1)
    return Rounded(levels.astype(np.int8).reshape(layer.weight.shape), scale[:, 0], layer.bias - drift)


def _compensated(weight: Floats, covariance: Floats, top: int) -> Floats:
    order = np.argsort(-np.diag(covariance))
    damped = covariance[np.ix_(order, order)] + (DAMPING * np.diag(covariance).mean() + 1e-9) * np.eye(
        len(order)
    )
    # With covariance = U U^T, U upper triangular, a column's best value depends on earlier errors alone.
    upper = scipy.linalg.cholesky(damped[::-1, ::-1], lower=True, check_finite=False)[::-1, ::-1]
    feedback = np.ascontiguousarray((upper / np.diag(upper)).T, np.float32)
    columns = np.ascontiguousarray(weight.T[order], np.float32)
    errors = np.zeros_like(columns)
    for start in range(0, len(columns), BLOCK):
        owed = feedback[start : start + BLOCK, :start] @ errors[:start]
        for index in range(start, min(start + BLOCK, len(columns))):
            best = columns[index] + owed[index - start] + feedback[index, start:index] @ errors[start:index]
            errors[index] = columns[index] - np.clip(np.rint(best), -top, top)
    levels: Floats = np.rint(columns - errors)[np.argsort(order)].T
    return levels
