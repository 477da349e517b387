"""Composed tables with hands and animals, and what the network should say about each."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from catchsort.core.types import Floats, Image, View
from catchsort.simulator.drawn.hand import draw_hand
from catchsort.vision.table.network import guess_table, network_input
from catchsort_train.hands.stock import animal_kinds
from catchsort_train.parting.drawn import colour, noise
from catchsort_train.parting.scenes import draw_surface

WIDTH, HEIGHT = 160, 112
_PALM = 40
"""The width at which hands are drawn, in pixels."""
_POOL, _RENEWAL = 400, 0.5
"""Composing a table costs half as much as learning from it, so each is used a few times, mirrored."""


class _Canvas:
    """A picture in the making, and how much of each pixel is hand and animal."""

    def __init__(self, rng: Generator, table: Image) -> None:
        self.image: Floats = table.astype(np.float32)
        self.hand: Floats = np.zeros((HEIGHT, WIDTH), np.float32)
        self.animals: list[tuple[Floats, float]] = []
        """What shows of each, and its whole area."""
        self._rng = rng
        self._shadow, self._fall = rng.choice([0, 1, 1]) * rng.uniform(0, 0.6), rng.normal(0, 1.5, 2)

    def lay(self, view: View, pivot: complex, place: complex, turn: complex, *, hand: bool) -> None:
        """`turn` rotates and scales the view about `pivot`, which lands on `place`."""
        assert view.mask is not None
        rng, shift = self._rng, place - pivot * turn
        warp = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
        layer = cv2.merge([cv2.copyTo(view.image, view.mask), view.mask])
        if abs(turn) < 0.6:
            layer = cv2.blur(layer, (round(1 / abs(turn)),) * 2)
        layer = cv2.warpAffine(layer, warp, (WIDTH, HEIGHT)).astype(np.float32)
        if rng.random() < 0.06:  # in motion
            layer = cv2.blur(layer, rng.permutation([1, int(rng.integers(2, 7))]).tolist())
        cover = layer[..., 3] / 255
        if self._shadow:
            height = rng.uniform(1, 7) if hand else rng.uniform(0.5, 2.5)
            cast = cv2.warpAffine(cover, np.column_stack([np.eye(2), self._fall * height]), (WIDTH, HEIGHT))
            cast = cv2.blur(cast, (1 + int(height * rng.uniform(0, 2.5)),) * 2)
            self.image *= cv2.merge([1 - np.float32(self._shadow) * cast] * 3)
        tint = np.eye(3, 4) * np.exp(rng.normal(0, 0.07, (3, 1)) + rng.normal(0, 0.15))
        if rng.random() < 0.15:
            tint = rng.permutation(tint)
        self.image = self.image * cv2.merge([1 - cover] * 3) + cv2.transform(layer, tint)
        self.hand = self.hand * (1 - cover) + cover * hand
        self.animals = [(shown * (1 - cover), area) for shown, area in self.animals]
        if not hand:
            self.animals.append((cover, float(cover.sum()) + 1))

    def targets(self) -> Floats:
        maps = np.zeros((3, HEIGHT, WIDTH), np.float32)
        maps[0] = self.hand
        for shown, area in self.animals:
            maps[1] += shown
            maps[2][shown > 0.2] = shown.sum() / area
        return maps


class Samples:
    def __init__(self, data: Path, seed: int = 0) -> None:
        self._rng = rng = np.random.default_rng(seed)
        self._kinds = animal_kinds(data, rng)
        self._hands = [draw_hand(rng, width=_PALM, arm=_PALM * 7) for _ in range(1600)]
        self._tables = [draw_surface(rng).image for _ in range(500)]
        self._pool = [self.compose() for _ in range(_POOL)]

    def draw(self) -> tuple[Floats, Floats]:
        """The network's input, and its maps."""
        rng, index = self._rng, self._rng.integers(_POOL)
        if rng.random() < _RENEWAL:
            self._pool[index] = self.compose()
        picture, table, maps = self._pool[index]
        down, across = rng.choice([-1, 1], 2)
        return network_input(picture, table)[:, ::down, ::across], maps[:, ::down, ::across]

    def compose(self) -> tuple[Image, Image, Floats]:
        rng, empty = self._rng, self._table()
        canvas = _Canvas(rng, empty)
        self._spoil(canvas.image)
        self._fill(canvas)
        picture = canvas.image
        if rng.random() < 0.07:  # what lay there when the table was learnt
            ghosts = _Canvas(rng, empty)
            self._fill(ghosts)
            empty = cv2.convertScaleAbs(ghosts.image)
        if rng.random() < 0.15:  # the camera shakes
            empty = np.roll(empty, rng.integers(-1, 2, 2), (0, 1))
        grain = rng.standard_normal(picture.shape, np.float32) * np.float32(4 * rng.random() ** 2)
        gain = np.exp(rng.normal(-0.1, 0.3)) if rng.random() < 0.5 else 1
        picture = cv2.convertScaleAbs(picture * np.float32(gain) + grain)
        table = cv2.convertScaleAbs(empty, alpha=gain * rng.normal(1, 0.025))
        return picture, guess_table(picture) if rng.random() < 0.08 else table, canvas.targets()

    def _table(self) -> Image:
        rng = self._rng
        surface = np.rot90(self._tables[rng.integers(len(self._tables))], int(rng.integers(4)))
        top, left = rng.integers(len(surface) - HEIGHT), rng.integers(len(surface) - WIDTH)
        table = np.ascontiguousarray(surface[top : top + HEIGHT, left : left + WIDTH])
        if rng.random() < 0.3:
            return np.asarray(cv2.add(table // 8, (*(colour(rng, 0.8) * 0.9).tolist(), 0)))
        if rng.random() < 0.15:  # a ruler or a label
            box = (
                rng.uniform(0, (WIDTH, HEIGHT)).tolist(),
                rng.uniform(4, (110, 16)).tolist(),
                90 * int(rng.integers(2)),
            )
            cv2.fillPoly(table, [cv2.boxPoints(box).astype(np.int32)], colour(rng, 0.8).tolist())
        return table

    def _spoil(self, image: Floats) -> None:
        """Changes that are neither hand nor animal: someone's shadow, a reflection, puddles and crumbs."""
        rng, shape = self._rng, (HEIGHT, WIDTH)
        light = np.ones(shape, np.float32)
        if rng.random() < 0.3:
            patch = (noise(rng, shape, *rng.uniform(30, 150, 2)) - 0.5) * rng.uniform(0.5, 5)
            light += rng.uniform(-0.55, 0.5) * patch.clip(0, 1)
        if rng.random() < 0.2:
            light += rng.uniform(-0.2, 0.15) * (noise(rng, shape, rng.uniform(8, 25)) > 1.3)
        for _ in range(rng.choice([0, 0, 0, 8])):
            centre, axes = rng.integers(WIDTH, size=2).tolist(), rng.integers(0, 3, 2).tolist()
            cv2.ellipse(light, centre, axes, rng.uniform(0, 180), 0, 360, (rng.uniform(0.3, 1.8),), -1)
        image *= cv2.merge([light] * 3)

    def _fill(self, canvas: _Canvas) -> None:
        rng = self._rng
        size = np.exp(rng.uniform(np.log(8), np.log(42)))
        for _ in range(rng.choice([0, 0, 1, 1, 2]) if size < 28 else rng.choice([0, 0, 1])):
            self._animal(canvas, self._place(0), size * np.exp(rng.normal(0, 0.2)))
        for _ in range(rng.choice(4, p=[0.07, 0.4, 0.43, 0.1]) if size < 24 else rng.choice([0, *[1] * 9])):
            hand = self._hands[rng.integers(len(self._hands))]
            palm = np.clip(size * np.exp(rng.normal(0.3, 0.45)), 13, 60)
            way, holding = np.exp(2j * np.pi * rng.random()), rng.random() < 0.7
            place = self._place(0.18 if holding else rng.choice([-0.05, 0.2]))
            if abs(place - way * palm * 9 - complex(WIDTH, HEIGHT) / 2) < WIDTH / 1.6:
                way = -way  # or the arm would end within the picture
            # Anywhere from under the palm to just clear of the fingers.
            held = place + way * complex(rng.uniform(-0.35 * palm, 1.0 * size), rng.normal(0, 0.3 * size))
            on_top = rng.random() < 0.25
            if holding and not on_top:
                self._animal(canvas, held, size)
            canvas.lay(hand.view, hand.grip, place, way * palm / _PALM, hand=True)
            if holding and on_top:
                self._animal(canvas, held - way * palm * rng.uniform(0, 0.6), size)

    def _place(self, margin: float) -> complex:
        x, y = self._rng.uniform(margin, 1 - margin, 2)
        return complex(x * WIDTH, y * HEIGHT)

    def _animal(self, canvas: _Canvas, place: complex, size: float) -> None:
        """`size` is the square root of its area."""
        view = _pick(self._rng, self._kinds[self._rng.integers(len(self._kinds))])
        assert view.mask is not None
        moments = cv2.moments(view.mask, binaryImage=True)
        centre = complex(moments["m10"], moments["m01"]) / moments["m00"]
        turn = np.exp(2j * np.pi * self._rng.random()) * size / moments["m00"] ** 0.5
        canvas.lay(view, centre, place, turn, hand=False)


def _pick(rng: Generator, views: Sequence[View]) -> View:
    return views[int(rng.integers(len(views)))]
