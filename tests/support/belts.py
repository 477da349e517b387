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
