"""A drawn crayfish, seen from above. Lesions show health; claws and abdomen show sex."""

import cv2
import numpy as np

from catchsort.core.types import Floats, View
from catchsort.simulator.drawn.drawing import Part, fixed_points, limb, mottle, paint

_SPINE = np.linspace(0.0, 1.0, 101)
"""Stations from the tip of the head to the end of the tail. All sizes here are in body lengths."""
_WAIST = 0.47
_FAN = 0.84
_SHELLS = np.array(
    [(38, 52, 165), (40, 78, 150), (48, 88, 122), (50, 96, 100), (112, 88, 62), (44, 104, 188)], np.float32
)
"""Red, rust, brown, olive, blue and orange, in BGR order."""


def draw_crayfish(rng: np.random.Generator, *, sick: bool, female: bool, length: float) -> View:
    """One crayfish with its head to the right, `length` pixels from head to tail along its curve."""
    bend = rng.uniform(-1.3, 1.3) * np.clip((_SPINE - 0.4) / 0.6, 0, 1)
    forward = np.exp(1j * bend)
    spine = -np.concatenate([[0], np.cumsum(forward[1:])]) / (len(_SPINE) - 1)
    half_width = _half_width(rng, female)
    limbs = [part for side in (1, -1) for part in _limbs(rng, spine, side)]
    claws = [part for side in (1, -1) for part in _claw(rng, spine, side, female)]
    body = _body(spine, 1j * forward * half_width)

    light, mask, corner = paint(limbs + claws + body, length)
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3) / length
    light *= 0.72 + 1.3 * np.sqrt(depth)
    light *= 1 + 0.07 * mottle(rng, mask, 0.07 * length) + 0.05 * mottle(rng, mask, 0.014 * length)
    first, second = _SHELLS[rng.choice(len(_SHELLS), 2)]
    shell = (first + rng.uniform(0, 0.4) * (second - first)) * rng.uniform(0.85, 1.2)
    image = (light[..., None] * shell).astype(np.float32)
    sheen = np.clip((depth - 0.05) / 0.05, 0, 1) ** 2 * rng.uniform(8, 34)
    image += sheen[..., None]
    if sick:
        for station in rng.integers(16, 86, rng.integers(3, 8)):
            spot = spine[station] + 1j * forward[station] * half_width[station] * rng.uniform(-0.6, 0.6)
            _lesion(rng, image, (spot - corner) * length, rng.uniform(0.022, 0.045) * length)
    for side in (1j, -1j):
        eye = (spine[8] + side * 0.04 - corner) * length
        cv2.circle(
            image, fixed_points(np.array([eye]))[0].tolist(), round(length * 0.2), (14, 14, 18), -1, shift=4
        )
    return View(np.clip(image, 0, 255).astype(np.uint8), mask)


def _half_width(rng: np.random.Generator, female: bool) -> Floats:
    abdomen = rng.uniform(0.108, 0.124) if female else rng.uniform(0.068, 0.082)
    chest = rng.uniform(0.1, 0.114)
    profile = {
        **{0: 0.008, 0.03: 0.028, 0.08: 0.056, 0.16: chest * 0.84, 0.28: chest, 0.39: chest * 0.97},
        **{_WAIST: min(abdomen, chest) * 0.92, 0.57: abdomen, 0.72: abdomen * 0.88, _FAN: 0.056},
        **{0.9: 0.092, 0.95: 0.112, 0.98: 0.09, 1: 0.04},
    }
    return np.asarray(np.interp(_SPINE, list(profile), list(profile.values())))


def _body(spine: Floats, flank: Floats) -> list[Part]:
    """Tail fan, six plates of the abdomen, carapace and head, each lapping over the one before."""

    def plate(start: float, end: float, tone: float, taper: float = 1.0) -> Part:
        span = slice(round(start * 100), round(end * 100) + 1)
        edge = flank[span] * np.linspace(taper, 1, len(flank[span]))
        return Part(np.concatenate([spine[span] + edge, (spine[span] - edge)[::-1]]), tone)

    fan = [plate(_FAN - 0.01, 1, 1.08)]
    for spread in (0.62, 0.24):
        edge = flank[84:] * spread
        fan.append(Part(np.concatenate([spine[84:] + edge, (spine[84:] - edge)[::-1]]), 1.2 - spread / 3))
    joints = np.linspace(_FAN, _WAIST, 7)
    plates = [plate(joints[i + 1] - 0.01, joints[i], 0.94 + 0.08 * (i % 2), 0.9) for i in range(6)]
    return [*fan, *plates, plate(0.22, _WAIST, 1.0), plate(0, 0.24, 0.95)]


def _claw(rng: np.random.Generator, spine: Floats, side: int, female: bool) -> list[Part]:
    size = rng.uniform(0.22, 0.27) if female else rng.uniform(0.35, 0.43)
    girth = size * (0.125 if female else 0.15)
    shoulder = spine[22] + side * 0.07j
    elbow = shoulder + 0.18 * np.exp(1j * side * rng.uniform(0.75, 1.25))
    heading = np.exp(1j * side * rng.uniform(-0.05, 0.75))
    wrist = elbow + 0.07 * heading
    knuckle = wrist + size * 0.55 * heading
    gape = np.exp(1j * side * rng.uniform(0.08, 0.3))
    finger = size * 0.52 * heading
    inner, outer = (knuckle - heading * 0.03 + way * 0.42j * side * girth * heading for way in (-1, 1))
    return [
        limb([shoulder, elbow, wrist], [0.019, 0.024, 0.02], 0.95),
        limb([inner, inner + finger * 0.6 / gape, inner + finger], [girth * 0.45, girth * 0.36, 0.003], 1.2),
        limb([outer, outer + finger * 0.6 * gape, outer + finger], [girth * 0.5, girth * 0.38, 0.003], 1.2),
        limb(list(np.linspace(wrist, knuckle, 5)), [0.02, girth * 0.85, girth, girth, girth * 0.85], 1.1),
    ]


def _limbs(rng: np.random.Generator, spine: Floats, side: int) -> list[Part]:
    """One side's four walking legs and its antenna."""
    parts = []
    for station, angle in zip((29, 34, 39, 44), (1.25, 1.55, 1.9, 2.25), strict=True):
        angle += rng.uniform(-0.15, 0.15)
        hip = spine[station] + side * 0.06j
        knee = hip + rng.uniform(0.13, 0.17) * np.exp(1j * side * angle)
        foot = knee + rng.uniform(0.1, 0.14) * np.exp(1j * side * (angle + (angle - 1.45) * 0.8))
        parts.append(limb([hip, knee, foot], [0.012, 0.009, 0.003], 1.15))
    turns = side * (rng.uniform(0.25, 0.7) + np.linspace(0, rng.uniform(-0.2, 1.6), 12))
    feeler = spine[5] + side * 0.02j + np.cumsum(np.exp(1j * turns)) * rng.uniform(0.03, 0.045) - 0.03
    return [*parts, limb(list(feeler), list(np.linspace(0.004, 0.001, 12)), 1.0)]


def _lesion(rng: np.random.Generator, image: Floats, centre: complex, radius: float) -> None:
    """A burn spot with an inflamed rim, or a chalky white patch."""
    turn = np.exp(2j * np.pi * np.arange(10) / 10) * rng.uniform(0.75, 1.2, 10) * radius
    rim, core = ((50, 150, 225), (16, 20, 28)) if rng.random() < 0.6 else ((150, 175, 195), (205, 222, 230))
    cv2.fillPoly(image, [fixed_points(centre + turn)], rim, shift=4)
    cv2.fillPoly(image, [fixed_points(centre + turn * 0.66)], core, shift=4)
