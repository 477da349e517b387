"""Holds sightings against a simulated belt's truth."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass

from catchsort.core.animal import Animal
from catchsort.simulator.belt import Belt, TrueAnimal

_REACH = 0.7
"""How far a sighting may be from its animal, in body lengths."""
_LONGEST_HALT = 3.0


@dataclass(frozen=True)
class Score:
    """A miss and an extra never cancel out, unless they lie within a body's length of each other."""

    pairs: list[tuple[TrueAnimal, Animal]]
    missed: list[TrueAnimal]
    extra: list[Animal]


def score(belt: Belt, sightings: Sequence[Animal]) -> Score:
    scene, truth = belt.scene, belt.truth
    reach = _REACH * scene.body
    # An animal that halts on the line may be seen to cross before the halt, and truly cross after it.
    halts = not {"stops", "reverses"}.isdisjoint(scene.hazards)
    window = _LONGEST_HALT if halts else reach / scene.belt_speed
    times = [animal.time for animal in truth]
    options = []
    for number, seen in enumerate(sightings):
        for index in range(
            bisect.bisect(times, seen.time - window), bisect.bisect(times, seen.time + window)
        ):
            animal = truth[index]
            aside = math.hypot(animal.x - seen.x, animal.y - seen.y)
            if aside < reach:
                along = belt.travel_at(animal.time) - belt.travel_at(seen.time)
                options.append((math.hypot(aside, along), index, number))
    matches: dict[int, int] = {}
    taken = set()
    for _, index, number in sorted(options):
        if index not in matches and number not in taken:
            matches[index] = number
            taken.add(number)
    return Score(
        pairs=[(truth[index], sightings[number]) for index, number in sorted(matches.items())],
        missed=[animal for index, animal in enumerate(truth) if index not in matches],
        extra=[seen for number, seen in enumerate(sightings) if number not in taken],
    )
