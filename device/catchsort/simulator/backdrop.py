"""Everything in a simulated frame but the animals: the belt's surface, the light and the camera's noise."""

import cv2
import numpy as np

from catchsort.core.types import Floats, Image
from catchsort.simulator.scene import Scene

_NOISE_ROWS = 64


class Backdrop:
    """Draws with the belt running to the right."""

    def __init__(self, scene: Scene, rng: np.random.Generator) -> None:
        self._scene = scene
        self._rng = rng
        self._pitch = max(8, round(scene.body / 4))
        self._loop = self._pitch * (3 * scene.along // self._pitch)
        loop = self._surface()
        self._belt = np.hstack([loop, loop[:, : scene.along]])
        x, y = np.meshgrid(np.linspace(-1, 1, scene.along), np.linspace(-1, 1, scene.across))
        self._light = _grey(128 * (1.03 - 0.09 * x**2 - 0.06 * y**2))
        self._glare = _grey(150 * np.exp(-(((x + 0.12) / 0.1) ** 2) - ((y + 0.35) / 0.22) ** 2))
        noise = rng.standard_normal((scene.across + _NOISE_ROWS, scene.along), np.float32)
        self._noise = _grey(6 + 1.5 * noise)

    def belt(self, travel: float) -> Image:
        start = -round(travel) % self._loop
        return self._belt[:, start : start + self._scene.along].copy()

    def photograph(self, image: Image, time: float) -> Image:
        """The scene as the camera delivers it."""
        hazards = self._scene.hazards
        exposure = 1.0
        if "exposure" in hazards:
            exposure = (1 + 0.12 * np.sin(time * 0.9)) * (0.72 if time % 7 > 4.3 else 1)
        if "glare" in hazards:
            cv2.scaleAdd(self._glare, 1 + 0.15 * np.sin(time * 2.3), image, image)
        cv2.multiply(image, self._light, image, scale=exposure / 128)
        if "vibration" in hazards:
            dx, dy = np.rint(self._rng.normal(0, self._scene.across / 400, 2)).astype(int).clip(-8, 8)
            padded = cv2.copyMakeBorder(image, 8, 8, 8, 8, cv2.BORDER_REFLECT)
            image = padded[8 + dy : 8 + dy + image.shape[0], 8 + dx : 8 + dx + image.shape[1]]
        row = self._rng.integers(_NOISE_ROWS)
        return cv2.addWeighted(image, 1, self._noise[row : row + image.shape[0]], 1, -6)

    def _surface(self) -> Image:
        scene, pitch = self._scene, self._pitch
        shade = np.ones((scene.across, self._loop), np.float32)
        if scene.surface != "flat":
            shade += 0.015 * self._grain(3 * pitch, 2 * pitch) + 0.02 * self._grain(12 * pitch, 5)
            shade += 0.025 * self._grain(3, 3)
        if scene.surface == "perforated":
            rows, columns = np.arange(scene.across) % (3 * pitch), np.arange(self._loop) % pitch
            shade[np.ix_(abs(rows - 1.5 * pitch) < 0.3 * pitch, columns < 0.6 * pitch)] *= 0.2
        if "seams" in scene.hazards:
            for x, slant, tone in ((0.2, 0, 0.45), (0.7, pitch, 1.35)):
                start = round(x * self._loop)
                cv2.line(shade, (start, 0), (start + slant, scene.across), (tone,), max(2, pitch // 5))
        return cv2.merge([cv2.convertScaleAbs(shade, alpha=channel) for channel in scene.bgr])

    def _grain(self, along: int, across: int) -> Floats:
        size = (self._scene.across // across + 2, self._loop // along + 2)
        coarse = self._rng.standard_normal(size, np.float32)
        coarse[:, -1] = coarse[:, 0]
        return cv2.resize(coarse, (self._loop, self._scene.across))


def _grey(levels: Floats) -> Image:
    return cv2.cvtColor(np.rint(levels).clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2BGR)
