"""A simulated table: hands bring animals, put them down or hold them, and take them away."""

import cmath
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from catchsort.core.types import Frame, Image, View
from catchsort.simulator.backdrop import Backdrop
from catchsort.simulator.drawn.hand import draw_hand
from catchsort.simulator.scene import Scene
from catchsort.simulator.sprite import Sprite
from catchsort.simulator.stock import REACH, Photos, Specimen, drawn

WAYS = {"put down": 0.4, "held": 0.2, "turned": 0.1, "several": 0.15, "empty hand": 0.15}
"""What a hand may do next, and how often."""


@dataclass(frozen=True)
class TrueVisit:
    """An animal at the moment when it first lay, or was held, still."""

    health: str
    sex: str
    frame: int
    x: int
    y: int
    time: float
    gone: float
    """When it has left the picture."""
    way: str
    length_px: float | None
    file: str | None
    animal: str | None


@dataclass
class _Prop:
    """A picture that shows from its first stop to its last, and eases from each to the next."""

    sprite: Sprite
    stops: list[tuple[float, complex]] = field(default_factory=list)
    tremor: float = 0

    def paint(self, image: Image, time: float) -> None:
        for (start, here), (end, there) in itertools.pairwise(self.stops):
            if start <= time < end:
                place = here + (there - here) * (1 - math.cos(math.pi * (time - start) / (end - start))) / 2
                place += self.tremor * complex(math.sin(9 * time), math.sin(13 * time))
                self.sprite.paint(image, place.real, place.imag)


class Table:
    """Iterate for the frames; `truth` grows as the animals come. Every pass gives the same frames."""

    def __init__(self, scene: Scene, photos: Photos | None = None) -> None:
        self.scene, self._photos = scene, photos
        self.truth: list[TrueVisit] = []

    def __iter__(self) -> Iterator[Frame]:
        scene = self.scene
        stock, moves, camera = (np.random.default_rng([scene.seed, stream]) for stream in range(3))
        specimens = drawn(stock, scene.body, scene.sick_share)
        if self._photos is not None:
            specimens = self._photos.specimens(stock, scene.body, repeat=scene.animals is not None)
        specimens = itertools.islice(specimens, scene.animals)
        backdrop, index = Backdrop(replace(scene, direction="right"), camera), 0
        self.truth.clear()
        while True:
            way = str(moves.choice(list(WAYS), p=list(WAYS.values())))
            if index == 0 and "loaded" in scene.hazards:
                way = "there at first"
            count = {"empty hand": 0, "several": int(moves.integers(2, 4))}.get(way, 1)
            batch = list(itertools.islice(specimens, count))
            turn = _Turn(scene, moves, index / scene.fps)
            if batch or not count:
                turn.play(way, batch)
            self.truth += turn.truth
            end = max(turn.end + 0.3, turn.start + len(batch) * 3600 / scene.per_hour)
            while (time := index / scene.fps) < end:
                image = backdrop.belt(0)
                for prop in (*turn.animals, *turn.hands):
                    prop.paint(image, time)
                yield Frame(index, time, backdrop.photograph(image, time))
                index += 1
            if len(batch) < count:
                return


class _Turn:
    """From an empty table to an empty table."""

    def __init__(self, scene: Scene, rng: np.random.Generator, start: float) -> None:
        self._scene, self._rng, self.start = scene, rng, start
        self.animals: list[_Prop] = []
        self.hands: list[_Prop] = []
        self.truth: list[TrueVisit] = []
        self.end = start
        self._shadow = scene.body / 25 if "shadows" in scene.hazards else 0
        self._far = math.hypot(scene.width, scene.height)
        heading = cmath.exp(1j * (rng.choice([-0.5, -0.5, 0.5, 0, 1]) * math.pi + rng.uniform(-0.5, 0.5)))
        hand = draw_hand(rng, width=scene.body * rng.uniform(0.5, 0.9), arm=0.7 * self._far)
        assert hand.view.mask is not None
        moments = cv2.moments(hand.view.mask)
        self._hand = Sprite.turned(hand.view, -math.degrees(cmath.phase(heading)), 3 * self._shadow)
        self._heading = heading
        self._wrist = (complex(moments["m10"], moments["m01"]) / moments["m00"] - hand.grip) * heading
        """From an animal to the centre of the arm that holds it."""
        self._wrist -= heading * scene.body * rng.uniform(0.05, 0.3)

    def play(self, way: str, specimens: list[Specimen]) -> None:
        rng, places = self._rng, self._places(max(1, len(specimens)))
        time = self.start + 0.3
        if way == "empty hand":
            self._reach(time, places[0], rng.uniform(0.3, 2))
            return
        props = [_Prop(self._sprite(specimen.view)) for specimen in specimens]
        self.animals += props
        together, stills = rng.random() < 0.5, []
        for prop, place in zip(props, places, strict=True):
            if way == "there at first":
                prop.stops, time = [(self.start, place)], self.start
                stills.append(time)
                continue
            stay = rng.uniform(0.7, 1.5) if way == "held" else rng.uniform(0, 0.4)
            path = self._reach(time, place, stay, tremor=self._scene.body / 100 * (way == "held"))
            prop.stops, prop.tremor = path if way == "held" else path[:2], self.hands[-1].tremor
            stills.append(path[1][0])
            time = time if together else self.end
        for prop, place, specimen, still in zip(props, places, specimens, stills, strict=True):
            time = self.end + (rng.uniform(0.5, 1.2) if prop is props[0] else 0)
            if way == "turned":
                prop = self._turn_over(prop, specimen.view, time)
                time = self.end + rng.uniform(0.5, 1)
            if way != "held":
                prop.stops += self._reach(time, prop.stops[-1][1], rng.uniform(0.05, 0.3))[2:]
            self.truth.append(
                TrueVisit(
                    specimen.health,
                    specimen.sex,
                    math.ceil(still * self._scene.fps),
                    round(place.real),
                    round(place.imag),
                    round(still, 3),
                    round(prop.stops[-1][0], 3),
                    way,
                    specimen.length,
                    specimen.file,
                    specimen.animal,
                )
            )

    def _turn_over(self, prop: _Prop, view: View, time: float) -> _Prop:
        """The animal is out of sight in the hand for a moment, and comes down a little way off."""
        assert view.mask is not None
        place = prop.stops[-1][1]
        path = self._reach(time, place, 0.6)
        prop.stops.append((path[1][0] + 0.1, place))
        underside = View(cv2.convertScaleAbs(view.image[::-1], alpha=0.9, beta=30), view.mask[::-1].copy())
        moved = place + self._scene.body * 0.15 * complex(*self._rng.uniform(-1, 1, 2))
        self.animals.append(_Prop(self._sprite(underside), [(path[2][0] - 0.1, moved)]))
        return self.animals[-1]

    def _reach(
        self, time: float, place: complex, stay: float, tremor: float = 0
    ) -> list[tuple[float, complex]]:
        """A hand comes to a place, stays and leaves. Returns the stops of whatever it carries."""
        scene, outside = self._scene, place
        margin = REACH * scene.body
        while (
            -margin < outside.real < scene.width + margin and -margin < outside.imag < scene.height + margin
        ):
            outside -= self._heading * 10
        come, go = self._rng.uniform(0.35, 0.9, 2)
        times = time + np.cumsum([0, come, stay + 1e-3, go])
        path = list(zip(times.tolist(), (outside, place, place, outside), strict=True))
        self.hands.append(_Prop(self._hand, [(time, spot + self._wrist) for time, spot in path], tremor))
        self.end = max(self.end, path[-1][0])
        return path

    def _places(self, count: int) -> list[complex]:
        """In a row across the table. Neighbours are clear of each other, unless the scene has them touch."""
        scene, rng = self._scene, self._rng
        room = REACH * scene.body
        step = min(room * (0.5 if rng.random() < scene.touching else 1.15), (scene.width - 1.2 * room) / 2)
        left = rng.uniform(0.6 * room, max(0.6 * room, scene.width - 0.6 * room - step * (count - 1)))
        y = scene.height / 2 + rng.uniform(-1, 1) * max(0, scene.height / 2 - 0.7 * room)
        return [complex(left + step * index, y) for index in range(count)]

    def _sprite(self, view: View) -> Sprite:
        return Sprite.turned(view, self._rng.uniform(0, 360), self._shadow)
