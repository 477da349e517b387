"""Judges focus and light from pictures of the belt."""

from collections.abc import Sequence

import cv2
import numpy as np

from catchsort.core.pictures import shrink
from catchsort.core.types import Image
from catchsort.doctor.finding import Finding

JUDGED_SIDE = 1280
EDGE_WINDOW = np.ones((21, 21), np.uint8)
LEAST_CONTRAST = 40
LEAST_EDGE_SHARE = 0.002
MOST_BLUR = 2.0
"""The standard deviation of the blur, in pixels of a picture at most JUDGED_SIDE across."""

DARK_LEVEL, DIM_HIGHLIGHTS = 25, 80
BLOWN_LEVEL, MOST_BLOWN = 252, 0.05
MOST_FLICKER = 0.03
LEAST_EVENNESS = 0.5


def check_focus(belt: Image) -> Finding:
    blur = measure_blur(belt)
    if blur is None:
        fix = "lay a printed page on the stopped belt and run this again; if it still shows none, refocus"
        return Finding("focus", "warning", "no edges in view to judge it by", fix)
    if blur > MOST_BLUR:
        fix = "wipe the window and focus on a printed page on the belt; if that is sharp, shorten exposure_ms"
        return Finding(
            "focus", "failed", f"edges are blurred by {blur:.1f} px; {MOST_BLUR} is the limit", fix
        )
    return Finding("focus", "ok", f"edges are blurred by {blur:.1f} px")


def measure_blur(image: Image) -> float | None:
    """How soft the sharper edges are, whatever their contrast; None without any.

    A step blurred by a Gaussian has the steepest slope step / (sigma * sqrt(2 pi)).
    """
    grey = cv2.cvtColor(shrink(image, JUDGED_SIDE), cv2.COLOR_BGR2GRAY)
    grey = cv2.medianBlur(grey, 3)  # takes out noise, but not the steepness of an edge
    across, down = (derivative.astype(np.float32) / 8 for derivative in cv2.spatialGradient(grey))
    slope = cv2.dilate(cv2.magnitude(across, down), EDGE_WINDOW)
    step = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, EDGE_WINDOW)
    edges = step >= LEAST_CONTRAST
    if edges.mean() < LEAST_EDGE_SHARE:
        return None
    return float(np.percentile(step[edges] / (slope[edges] * np.sqrt(2 * np.pi)), 40))


def check_light(belt: Image, brightness: Sequence[float]) -> Finding:
    """`brightness` is the belt's mean level in each of a run of frames."""
    small = shrink(belt, 320)
    level = small.max(axis=2)
    usual, highlights = np.percentile(level, [50, 99])
    # A coloured belt may fill its own channel without harm.
    blown = float((np.median(small, axis=2) >= BLOWN_LEVEL).mean())
    # From one frame to the next, so that animals coming into view do not count.
    flicker = float(np.percentile(np.abs(np.diff(brightness, append=brightness[-1])), 70)) / max(
        float(np.mean(brightness)), 1
    )
    patches = [
        np.median(patch) for band in np.array_split(level, 3) for patch in np.array_split(band, 3, axis=1)
    ]
    evenness = min(patches) / max(*patches, 1)
    if usual < DARK_LEVEL and highlights < DIM_HIGHLIGHTS:
        fix = "switch the light on or add more, open the lens, or raise camera.gain"
        return Finding("light", "failed", f"too dark: level {usual:.0f} of 255", fix)
    if blown > MOST_BLOWN:
        fix = "lower camera.exposure_ms; for glare on a wet belt, diffuse the light or move it to the side"
        return Finding("light", "failed", f"{blown:.0%} of the picture is blown out", fix)
    if flicker > MOST_FLICKER:
        fix = "use a DC light with no dimmer, and shade the belt from other lamps"
        return Finding("light", "failed", f"the light flickers by {flicker:.0%} between frames", fix)
    if evenness < LEAST_EVENNESS:
        fix = "light the belt from both sides, and set the region to the belt alone"
        return Finding(
            "light", "warning", f"the darkest part gets {evenness:.0%} of the brightest's light", fix
        )
    return Finding("light", "ok", f"level {usual:.0f} of 255, even and steady")
