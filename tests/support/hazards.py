"""Belts and cameras that try to get a sick animal into `pass`. The sorting benchmark uses them too."""

import dataclasses
import itertools

import cv2
import numpy as np

from catchsort.core.types import Frame, View
from catchsort.settings import Settings
from catchsort.simulator.backdrop import Backdrop
from catchsort.simulator.belt import Belt, TrueAnimal
from catchsort.simulator.sprite import Sprite

SKIN = (140, 170, 215)
WEED = (30, 70, 45)
QUICK_GATE = {"sections": 4, "lead_ms": 10, "hold_ms": 0}


def gated(scene, distance=0.75, sections=1, encoder=False, **gate):
    """Settings for a scene at a millimetre a pixel. `distance` is in lengths of the view."""
    edges = np.linspace(0, scene.across, sections + 1).tolist()
    wiring = [
        {"from_mm": low, "to_mm": high, "pins": {"pass": 2 * n + 2, "reject": 2 * n + 3}}
        for n, (low, high) in enumerate(itertools.pairwise(edges))
    ]
    gate |= {"distance_mm": distance * scene.along, "sections": wiring}
    gate |= {"encoder": {"pin": 1, "mm_per_pulse": 1}} if encoder else {}
    return Settings.model_validate({"belt": {"direction": scene.direction, "mm_per_px": 1}, "gate": gate})


class Pairs(Belt):
    """A sick animal rides beside each healthy one, as `trouble` says. It runs to the right.

    After `warm_up` lone healthy animals, every third is alone too, so that `pass` is seen to work.
    """

    def __init__(self, scene, photos=None, trouble=None, warm_up=4):
        super().__init__(scene, photos)
        self._trouble, self._warm_up = trouble, warm_up

    def __iter__(self):
        scene, rng = self.scene, np.random.default_rng(self.scene.seed)
        backdrop, riders = Backdrop(scene, rng), list(self._riders(rng))
        self.truth[:] = [self._true(*rider) for rider in riders]
        end = riders[-1][2] + 2 * scene.along
        for index in itertools.takewhile(
            lambda index: self.travel_at(index / scene.fps) < end, itertools.count()
        ):
            time = index / scene.fps
            travel = self.travel_at(time)
            image = backdrop.belt(travel)
            for specimen, sprite, at, y in riders:
                if abs(x := round(travel) - at) < scene.along:
                    sprite.paint(image, scene.along / 2 + x, y)
                    if self._trouble == "hand" and specimen.health == "sick":
                        self._cover(image, round(scene.along / 2 + x), round(y))
            if self._trouble == "weed" and time > self.truth[self._warm_up].time - 1:
                size = round(0.22 * scene.along), round(0.27 * scene.across)
                cv2.ellipse(image, (scene.along // 2, round(0.78 * scene.across)), size, 0, 0, 360, WEED, -1)
            yield Frame(index, time, backdrop.photograph(image, time))

    def _riders(self, rng):
        scene = self.scene
        stock = self._specimens(rng)
        healthy = (one for one in stock if one.health == "healthy")
        sick = (one for one in stock if one.health == "sick")
        for number in range(scene.animals):
            at = round(scene.along + number * scene.belt_speed * 3600 / scene.per_hour)
            specimen = next(healthy)
            yield specimen, Sprite.turned(specimen.view, rng.uniform(-25, 25), 0), at, 0.27 * scene.across
            if number >= self._warm_up and number % 3:
                specimen, y = next(sick), scene.across * (1 if self._trouble == "edge" else 0.75)
                view = specimen.view
                if self._trouble == "small":
                    view = View(
                        *(cv2.resize(part, None, fx=1 / 3, fy=1 / 3) for part in (view.image, view.mask))
                    )
                yield (
                    specimen,
                    Sprite.turned(view, rng.uniform(-25, 25), 0),
                    at + round(rng.uniform(-10, 10)),
                    y,
                )

    def _true(self, specimen, sprite, at, y):
        scene = self.scene
        frame = next(index for index in itertools.count() if self.travel_at(index / scene.fps) >= at)
        times = [(frame - 1) / scene.fps, frame / scene.fps]
        time = float(np.interp(at, [self.travel_at(time) for time in times], times))
        fields = dict.fromkeys(field.name for field in dataclasses.fields(TrueAnimal))
        place = {"frame": frame, "x": scene.along // 2, "y": min(round(y), scene.across - 1), "time": time}
        return TrueAnimal(
            **fields | place | {"health": specimen.health, "extent": cv2.boundingRect(sprite.mask)[2]}
        )

    def _cover(self, image, x, y):
        body = self.scene.body
        cv2.line(image, (x, y), (x, 2 * self.scene.across), SKIN, round(0.5 * body))
        cv2.ellipse(image, (x, y), (round(0.8 * body), round(0.45 * body)), 0, 0, 360, SKIN, -1)


class Halting(Belt):
    """A plain belt that stands for 0.7 s at each of `halts`, and runs on empty at the end."""

    halts = ()

    def __iter__(self):
        for frame in super().__iter__():
            yield frame
        backdrop, fps = Backdrop(self.scene, np.random.default_rng(0)), self.scene.fps
        for index in range(frame.index + 1, frame.index + round(4 * fps)):
            yield Frame(index, index / fps, backdrop.photograph(backdrop.belt(0), index / fps))

    def _pace(self, time):
        return float(not any(halt <= time < halt + 0.7 for halt in self.halts))


def freezing(every_s, for_s=1.5, codec=False, drop=0.0):
    """A camera that now and then repeats a frame, and loses a share of the others."""

    def camera(frames):
        rng, held = np.random.default_rng(0), None
        for frame in frames:
            if frame.time % every_s < every_s - for_s:
                held = frame.image
                if rng.random() >= drop:
                    yield frame
            else:
                quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(80, 90))]
                image = cv2.imdecode(cv2.imencode(".jpg", held, quality)[1], 1) if codec else held
                yield Frame(frame.index, frame.time, image)

    return camera
