"""Lays animals on a simulated belt, apart or touching."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from catchsort.core.types import Image
from catchsort.simulator.scene import Scene
from catchsort.simulator.sprite import Sprite, overlap
from catchsort.simulator.stock import Specimen

_TOUCHING = (0.01, 0.08)
"""How far one animal is pushed into another after they first meet, in body lengths."""
_HEAPED = (0.15, 0.5)


@dataclass(eq=False)
class Rider:
    """An animal on the belt. In a frame it lies at x + travel, y."""

    specimen: Specimen
    degrees: float
    sprite: Sprite
    x: float
    y: float
    touching: bool = False
    crossed: bool = False


class Feeder:
    """Yields riders in the order in which they come into view, give or take a body's length."""

    def __init__(self, scene: Scene, rng: np.random.Generator) -> None:
        self._scene = scene
        self._rng = rng
        self._recent: deque[Rider] = deque(maxlen=40)
        self._gap = np.ones((2 * max(2, round(scene.body / 12)) + 1,) * 2, np.uint8)
        self.shadow = scene.body / 16 if "shadows" in scene.hazards else 0

    def riders(self, specimens: Iterator[Specimen], start: float) -> Iterator[Rider]:
        scene, rng = self._scene, self._rng
        spacing = scene.belt_speed * 3600 / scene.per_hour
        # Each join makes two animals touch, and one in five grows into a third.
        joins = scene.touching / (2.2 - 1.2 * scene.touching)
        due, to_join = start, 0
        for specimen in specimens:
            degrees = rng.uniform(0, 360)
            sprite = Sprite.turned(specimen.view, degrees, self.shadow)
            rider = Rider(specimen, degrees, sprite, due - rng.uniform(0, 0.4) * spacing, 0)
            joined = to_join > 0 and self._lay_against(rider, self._recent[-1])
            if joined:
                to_join -= 1
            else:
                self._lay_apart(rider)
                to_join = to_join or int(rng.random() < joins) * (1 + int(rng.random() < 0.2))
            due = min(due - spacing, rider.x + 2 * scene.body)
            self._recent.append(rider)
            yield rider

    def _lay_apart(self, rider: Rider) -> None:
        halo = self._halo(rider)
        while True:
            for _ in range(12):
                rider.y = self._rng.uniform(*self._lane(rider))
                if not any(self._meets(rider, halo, other) for other in self._recent):
                    return
            rider.x -= self._scene.body / 5

    def _lay_against(self, rider: Rider, partner: Rider) -> bool:
        """Slide it in from behind or beside its partner until they touch, and a little further."""
        body, halo, x = self._scene.body, self._halo(rider), rider.x
        low, high = self._lane(rider)
        for _ in range(8):
            angle = self._rng.uniform(0.5, 1.5) * np.pi
            press = self._rng.uniform(*(_HEAPED if "heaps" in self._scene.hazards else _TOUCHING)) * body
            for distance in np.arange(2 * body, 0, -2.0):
                rider.x, rider.y = partner.x + distance * np.cos(angle), partner.y + distance * np.sin(angle)
                if self._meets(rider, rider.sprite.mask, partner):
                    break
            rider.x, rider.y = rider.x - press * np.cos(angle), rider.y - press * np.sin(angle)
            others = (other for other in self._recent if other is not partner)
            if low <= rider.y <= high and not any(self._meets(rider, halo, other) for other in others):
                rider.touching = partner.touching = True
                return True
        rider.x = x
        return False

    def _lane(self, rider: Rider) -> tuple[float, float]:
        """Where its centre may lie with all of it on the belt."""
        above = rider.sprite.centre[1] + 4
        below = self._scene.across - rider.sprite.mask.shape[0] + rider.sprite.centre[1] - 4
        return min(above, below), max(above, below)

    def _halo(self, rider: Rider) -> Image:
        pad = len(self._gap) // 2
        return cv2.dilate(np.pad(rider.sprite.mask, pad), self._gap)

    @staticmethod
    def _meets(rider: Rider, shape: Image, other: Rider) -> bool:
        pad = (len(shape) - len(rider.sprite.mask)) // 2
        left = round(rider.x - other.x) - rider.sprite.centre[0] + other.sprite.centre[0] - pad
        top = round(rider.y - other.y) - rider.sprite.centre[1] + other.sprite.centre[1] - pad
        shared = overlap(other.sprite.mask, shape, left, top)
        return shared is not None and bool((other.sprite.mask[shared[0]] & shape[shared[1]]).any())
