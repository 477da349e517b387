"""What a belt and its camera do to a view. Training learns from these, and export verifies on them."""

import cv2
import numpy as np

from catchsort.core.pictures import shrink
from catchsort.core.types import Floats, Image, View
from catchsort.model.spec import InputSpec
from catchsort.model.views.framing import Stencil, placement
from catchsort.model.views.inputs import prepare

Random = np.random.Generator


def varied_row(view: View, spec: InputSpec, rng: Random) -> Floats:
    """A row of input from the view, as some other belt and camera might have shown it."""
    if spec.kind == "pixels" and spec.framing == "animal":
        seen = on_belt(view, max(spec.width, spec.height), rng)
        transform = _jitter(spec.width, spec.height, rng) @ placement(seen, spec.width, spec.height)
        return Stencil(seen, transform, spec.width, spec.height).frame(seen.image)
    image = np.ascontiguousarray(view.image[:: rng.choice([1, -1]), :: rng.choice([1, -1])])
    return prepare(View(_camera(image, rng)), spec)


def on_belt(view: View, side: int, rng: Random) -> View:
    """The view at another resolution, on another background, with the finder's less exact outline."""
    image = shrink(view.image, round(side * np.exp(rng.uniform(np.log(0.55), np.log(1.7)))))
    if view.mask is None:
        return View(_camera(image, rng))
    if rng.random() < 0.25:
        return View(_camera(image, rng), view.mask)
    size = image.shape[1::-1]
    soft = cv2.blur(cv2.resize(view.mask, size), (3, 3))
    alpha = np.clip(soft * np.float32(2 / 255) - np.float32(rng.uniform(0.4, 1)), 0, 1)
    belt = np.empty_like(image)
    cv2.rectangle(belt, (0, 0), size, _belt_colour(rng), cv2.FILLED)
    swapped = cv2.blendLinear(image, belt, alpha, 1 - alpha)
    coarse = cv2.blur(shrink(soft, int(rng.integers(40, 160))), (3, 3))
    _, mask = cv2.threshold(coarse, rng.uniform(70, 180), 255, cv2.THRESH_BINARY)
    return View(_camera(swapped, rng), mask if mask.any() else view.mask)


def _belt_colour(rng: Random) -> list[float]:
    colour = rng.uniform(40, 245) + rng.normal(0, 6, 3) if rng.random() < 0.5 else rng.uniform(10, 230, 3)
    return [float(channel) for channel in colour]


def _camera(image: Image, rng: Random) -> Image:
    gain = np.exp(rng.normal(0, 0.13) + rng.normal(0, 0.045, 3))
    curve = 255 * gain * (np.arange(256)[:, None] / 255) ** np.exp(rng.normal(0, 0.1))
    image = cv2.LUT(image, np.clip(curve, 0, 255).astype(np.uint8)[:, None, :])
    if rng.random() < 0.15:
        image = cv2.add(image, _glare(image, rng))
    if rng.random() < 0.3:
        image = cv2.filter2D(image, -1, _streak(max(image.shape) * rng.uniform(0.005, 0.02), rng))
    if rng.random() < 0.5:
        _, encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))])
        image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return image


def _glare(image: Image, rng: Random) -> Image:
    y, x = np.mgrid[0:1:16j, 0:1:16j] - rng.random((2, 1, 1))
    spot = rng.uniform(30, 110) * np.exp(-(x * x + y * y) / rng.uniform(0.005, 0.05))
    return np.asarray(cv2.cvtColor(cv2.resize(spot.astype(np.uint8), image.shape[1::-1]), cv2.COLOR_GRAY2BGR))


def _streak(length: float, rng: Random) -> Floats:
    """A motion-blur kernel in any direction."""
    reach, angle = int(length / 2) + 1, rng.uniform(0, np.pi)
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    kernel = np.clip(1 - np.abs(across), 0, 1) * np.clip(length / 2 + 0.5 - np.abs(along), 0, 1)
    streak: Floats = (kernel / kernel.sum()).astype(np.float32)
    return streak


def _jitter(width: int, height: int, rng: Random) -> Floats:
    """Framing undoes any rotation; this is the error that it leaves, and the mirror images."""
    angle = rng.normal(0, 0.09)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * np.exp(rng.normal(0, 0.07, 2)) * np.where(rng.random(2) < 0.3, -1, 1)
    centre = np.array([width, height]) / 2
    transform = np.eye(3)
    transform[:2, :2] = linear
    transform[:2, 2] = centre * (1 + rng.normal(0, 0.04, 2)) - linear @ centre
    return transform
