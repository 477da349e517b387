"""Small belts for the vision tests: simulated ones, and plain shapes moved by hand."""

import cv2
import numpy as np

from catchsort.core.types import Frame
from catchsort.simulator.belt import Belt
from catchsort.simulator.scene import Scene
from catchsort.simulator.scoring import score
from catchsort.vision.counter import count

FPS = 30
GREEN = (70, 120, 40)
RED = (50, 60, 190)


def small_belt(**scene):
    return Belt(Scene(**{"animals": 12, "per_hour": 9000, "width": 640, "height": 360, "fps": 20, **scene}))


def scored(belt, **options):
    return score(belt, count(belt, **{"direction": belt.scene.direction, **options}))


def ovals(places, *, size=(30, 12), colour=RED, belt=GREEN):
    """A 480 x 270 frame for each list of (x, y) in `places`, with an oval at each."""
    for index, centres in enumerate(places):
        image = np.full((270, 480, 3), belt, np.uint8)
        for x, y in centres:
            cv2.ellipse(image, (round(x), round(y)), size, 0, 0, 360, colour, cv2.FILLED, cv2.LINE_AA)
        yield Frame(index, index / FPS, image)


def ride(start=-40, stop=520, step=8, y=135):
    return [[(x, y)] for x in range(start, stop, step)]


def slide(count, *, fps=15, seed=0, every=0.6):
    """Dark fish that flap, swerve and gather speed down a rippling chute with a fixed shadow across it."""
    rng = np.random.default_rng(seed)
    starts = 0.5 + every * (np.arange(count) + rng.uniform(0, 0.5, count))
    lanes, speeds, swerves = (
        rng.uniform(50, 220, count),
        rng.uniform(200, 450, count),
        rng.normal(0, 30, count),
    )
    chute = np.full((270, 480, 3), 170, np.uint8)
    chute[:, 150:175] = 95
    spine = np.linspace(-1, 1, 12)
    for index in range(round((starts[-1] + 1.5) * fps)):
        image = chute.copy()
        for glint in rng.integers((200, 0), (330, 270), (15, 2)).tolist():
            cv2.circle(image, glint, 2, (235, 235, 235), cv2.FILLED)
        for age, lane, speed, swerve in zip(index / fps - starts, lanes, speeds, swerves, strict=True):
            if 0 < age < 1.5:
                bend, turn = 1.3 * np.sin(20 * age + lane), np.exp(1j * np.sin(7 * age + speed))
                body = complex(speed * age + 400 * age**2 - 40, lane + swerve * age)
                points = body + 32 * turn * np.cumsum(np.exp(1j * bend * spine)) / 6 - 32 * turn
                for point, radius in zip(points, np.interp(spine, (-1, 0.5, 1), (3, 9, 7)), strict=True):
                    cv2.circle(image, (round(point.real), round(point.imag)), round(radius), (45, 42, 40), -1)
        yield Frame(index, index / fps, image)
