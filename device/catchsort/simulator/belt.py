"""A simulated belt: frames in memory, and the truth about every animal in them."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from catchsort.core.types import Box, Frame, Image
from catchsort.simulator.backdrop import Backdrop
from catchsort.simulator.feeder import Feeder, Rider
from catchsort.simulator.scene import Scene
from catchsort.simulator.sprite import Sprite
from catchsort.simulator.stock import Photos, Specimen, drawn

_TURNS = {"down": cv2.ROTATE_90_CLOCKWISE, "left": cv2.ROTATE_180, "up": cv2.ROTATE_90_COUNTERCLOCKWISE}
_CYCLE = 12.0
"""Seconds between one stop or reversal and the next."""


@dataclass(frozen=True)
class TrueAnimal:
    """An animal at the moment when its centre first crossed the centre line."""

    health: str
    sex: str
    frame: int
    x: int
    y: int
    time: float
    length_px: float | None
    """Head to tail along the curve; known for drawn crayfish only."""
    extent: int
    """Its size along the belt, limbs included, in pixels."""
    touching: bool
    file: str | None
    animal: str | None
    box: Box
    """Around it at `time`, limbs included."""
    travel: float
    """The belt's travel at `time`."""


class Belt:
    """Iterate for the frames; `truth` grows as the animals cross. Every pass gives the same frames."""

    def __init__(self, scene: Scene, photos: Photos | None = None) -> None:
        self.scene = scene
        self.truth: list[TrueAnimal] = []
        self.travel = 0.0
        """How far the belt has run by the latest frame, in pixels."""
        self.boxes: list[Box] = []
        """Around each animal in or near the latest frame; they may reach past its edges."""
        self._photos = photos
        self._travels = [0.0]

    def travel_at(self, time: float) -> float:
        """The travel at any time, also after the last frame."""
        scene, travels = self.scene, self._travels
        index, share = divmod(max(time, 0) * scene.fps, 1)
        while len(travels) < index + 2:
            pace = self._pace((len(travels) - 1) / scene.fps)
            travels.append(travels[-1] + pace * scene.belt_speed / scene.fps)
        return (1 - share) * travels[int(index)] + share * travels[int(index) + 1]

    def __iter__(self) -> Iterator[Frame]:
        scene = self.scene
        stock, feeding, camera, legs = (np.random.default_rng([scene.seed, stream]) for stream in range(4))
        backdrop, feeder = Backdrop(scene, camera), Feeder(scene, feeding)
        margin, line = 1.2 * scene.body, scene.along / 2
        start = line - scene.body / 2 if "loaded" in scene.hazards else -margin - scene.belt_speed * 0.3
        waiting = feeder.riders(itertools.islice(self._specimens(stock), scene.animals), start)
        riders: list[Rider] = []
        if "loaded" in scene.hazards:
            riders.append(next(feeder.riders(self._specimens(legs), line + 2 * margin)))
            riders[0].x, riders[0].crossed = line + margin, True
        self.truth.clear()
        self.travel = 0.0
        for index in itertools.count():
            time = index / scene.fps
            while not riders or riders[-1].x + self.travel > -5 * margin - scene.belt_speed / scene.fps:
                if (rider := next(waiting, None)) is None:
                    break
                riders.append(rider)
            if all(rider.x + self.travel > scene.along + margin for rider in riders):
                return
            image = backdrop.belt(self.travel)
            for rider in riders:
                rider.sprite.paint(image, rider.x + round(self.travel), rider.y)
            self.boxes = [self._box(rider, rider.x + round(self.travel)) for rider in riders]
            yield Frame(index, time, self._turned(backdrop.photograph(image, time)))

            before = [rider.x + self.travel for rider in riders]
            self.travel = self.travel_at((index + 1) / scene.fps)
            if "crawling" in scene.hazards:
                self._crawl(riders, legs, feeder.shadow)
            crossings = []
            for rider, was in zip(riders, before, strict=True):
                if not rider.crossed and (now := rider.x + self.travel) >= line:
                    rider.crossed = True
                    crossings.append(
                        self._truth(rider, index + 1, time + (line - was) / (now - was) / scene.fps)
                    )
            self.truth.extend(sorted(crossings, key=lambda animal: animal.time))
            riders = [rider for rider in riders if rider.x + self.travel < 2 * scene.along + margin]

    def _specimens(self, rng: np.random.Generator) -> Iterator[Specimen]:
        if self._photos is None:
            return drawn(rng, self.scene.body, self.scene.sick_share)
        return self._photos.specimens(rng, self.scene.body, repeat=self.scene.animals is not None)

    def _pace(self, time: float) -> float:
        """The belt's speed as a share of its usual one."""
        pace = 1.0
        if "stops" in self.scene.hazards:
            pace *= float(np.interp(time % _CYCLE, (3, 3.3, 5.3, 5.6), (1, 0, 0, 1)))
        if "reverses" in self.scene.hazards:
            pace *= float(np.interp(time % _CYCLE, (8, 8.4, 9.2, 9.6), (1, -0.7, -0.7, 1)))
        return pace

    def _crawl(self, riders: list[Rider], rng: np.random.Generator, shadow: float) -> None:
        """Animals in view walk head first, in fits and starts, and turn as they go."""
        scene = self.scene
        for rider in riders:
            if 0 < rider.x + self.travel < scene.along:
                stride = rng.uniform(0, 0.5) * scene.body / scene.fps
                rider.degrees += (np.sin(rider.x / scene.body) * 20 + rng.normal(0, 20)) / scene.fps
                rider.x += stride * np.cos(np.radians(rider.degrees))
                rider.y -= stride * np.sin(np.radians(rider.degrees))
                rider.y = min(max(rider.y, scene.body / 2), scene.across - scene.body / 2)
                rider.sprite = Sprite.turned(rider.specimen.view, rider.degrees, shadow)

    def _turned(self, image: Image) -> Image:
        turn = _TURNS.get(self.scene.direction)
        return image if turn is None else cv2.rotate(image, turn)

    def _box(self, rider: Rider, x: float) -> Box:
        """In the frame, for a rider whose centre is `x` along the belt."""
        left, top, length, width = rider.sprite.box
        left, top = left + round(x), top + round(rider.y)
        behind, below = self.scene.along - left - length, self.scene.across - top - width
        return {
            "right": (left, top, length, width),
            "left": (behind, below, length, width),
            "down": (below, left, width, length),
            "up": (top, behind, width, length),
        }[self.scene.direction]

    def _truth(self, rider: Rider, frame: int, time: float) -> TrueAnimal:
        scene, specimen = self.scene, rider.specimen
        side = round(rider.y if scene.direction in ("right", "up") else scene.across - 1 - rider.y)
        x, y = (scene.width // 2, side) if scene.direction in ("left", "right") else (side, scene.height // 2)
        return TrueAnimal(
            health=specimen.health,
            sex=specimen.sex,
            frame=frame,
            x=x,
            y=y,
            time=round(float(time), 5),
            length_px=specimen.length,
            extent=rider.sprite.box[2],
            touching=rider.touching,
            file=specimen.file,
            animal=specimen.animal,
            box=self._box(rider, scene.along / 2),
            travel=round(self.travel_at(time), 2),
        )
