"""The length of a long animal, along its curve from head to tail, without claws, legs or antennae."""

import heapq
from collections import defaultdict
from typing import NamedTuple

import cv2
import numpy as np

from catchsort.vision.measure.silhouette import Silhouette, Size

# Thicknesses are shares of the body's greatest.
_THINNEST = 0.2
"""What is thinner is a limb."""
_WAIST, _LONGEST_TAIL = 0.4, 2.6
"""What swells again after such a waist, and runs on for over so many radii, is a claw and not a tail."""
_BLUNT = 0.4
"""Where the thickness falls this steeply, the discs are running into a corner of a blunt end."""
_TIP = 0.76
"""The depth, in pixels, at which a tip is taken to end."""
_LEAST_COVERED = 0.88
"""A spine that accounts for less of the body has lost its way, as in an animal curled into a ring."""
_MOST_DISCS = 120


class Disc(NamedTuple):
    centre: complex
    radius: float


def spine_size(body: Silhouette) -> Size | None:
    """Its length along the curve, its greatest thickness and its area. None where the spine is unsure."""
    discs = spine(body)
    if len(discs) < 2:
        return None
    core, covered = body.core(_WAIST), np.zeros_like(body.mask)
    for centre, radius in discs:
        cv2.circle(covered, (int(centre.real), int(centre.imag)), round(1.5 * radius + 1), (255,), -1)
    if cv2.countNonZero(covered & core) < _LEAST_COVERED * cv2.countNonZero(core):
        return None
    centres = np.array([disc.centre for disc in discs])
    # Leaning on its neighbours irons out the zigzag from disc to disc.
    inner = 0.7 * centres[1:-1] + 0.15 * (centres[:-2] + centres[2:])
    line = [_tip(body, discs[::-1]), *inner, _tip(body, discs)]
    # The area is with limbs, which weigh something: so it foretells the weight of real shrimp better.
    return Size(float(np.abs(np.diff(line)).sum()), 2 * body.radius - 1, body.area)


def spine(body: Silhouette) -> list[Disc]:
    """The chain of discs that holds the most body. Past a narrow place, discs count only as that thick."""
    discs = _discs(body)
    routes = _routes(body, discs)
    limb = _THINNEST * body.radius
    holds = {0: (0.0, body.radius)}
    for route in list(routes.values())[1:]:
        (bulk, narrowest), last, disc = holds[route[-2]], discs[route[-2]], discs[route[-1]]
        narrowest = min(narrowest, max(disc.radius - limb, 0.1))
        holds[route[-1]] = bulk + abs(disc.centre - last.centre) * narrowest**1.5, narrowest
    first = routes[max(holds, key=lambda end: holds[end][0])]
    on_first = set(first)
    forks = {end: len(on_first.intersection(route)) - 1 for end, route in routes.items()}
    end = max(holds, key=lambda end: holds[end][0] - 2 * holds[first[forks[end]]][0])
    halves = [
        _trimmed([discs[index] for index in route[forks[end] :]], body) for route in (first, routes[end])
    ]
    return halves[0][:0:-1] + halves[1]


def _discs(body: Silhouette) -> list[Disc]:
    """The largest disc that fits, then the largest whose centre lies clear of those before it, and so on."""
    left, discs = cv2.blur(body.depth, (3, 3)), []
    least = max(_THINNEST * body.radius, 1)
    for _ in range(_MOST_DISCS):
        _, radius, _, (x, y) = cv2.minMaxLoc(left)
        if radius < least:
            break
        discs.append(Disc(complex(x, y), radius))
        cv2.circle(left, (x, y), max(2, round(0.9 * radius)), (0,), -1)
    return discs or [Disc(body.heart, body.radius)]


def _routes(body: Silhouette, discs: list[Disc]) -> dict[int, list[int]]:
    """From the first disc to each that it can reach, keeping to the thick ones. Nearest first."""
    centres, radii = (np.array(column) for column in zip(*discs, strict=True))
    apart = np.abs(centres[:, None] - centres)
    starts, ends = (apart < 1.25 * (radii[:, None] + radii)).nonzero()
    between = ((centres[starts] + centres[ends]) / 2).round()
    depth = body.depth[between.imag.astype(int), between.real.astype(int)]
    linked = depth > 0.7 * np.minimum(radii[starts], radii[ends])
    starts, ends = starts[linked], ends[linked]
    costs = apart[starts, ends] ** 1.2 / (radii[starts] * radii[ends])
    links = defaultdict(list)
    for start, end, cost in zip(starts.tolist(), ends.tolist(), costs.tolist(), strict=True):
        links[start].append((end, cost))
    routes: dict[int, list[int]] = {}
    queue: list[tuple[float, int, list[int]]] = [(0.0, 0, [])]
    while queue:
        cost, last, before = heapq.heappop(queue)
        if last not in routes:
            routes[last] = route = [*before, last]
            for other, step in links[last]:
                if other not in routes:
                    heapq.heappush(queue, (cost + step, other, route))
    return routes


def _trimmed(half: list[Disc], body: Silhouette) -> list[Disc]:
    """One half of the spine, from the middle outwards, short of any claw and of a blunt end's corners."""
    waist = 0
    for index, disc in enumerate(half):
        if disc.radius < half[waist].radius:
            waist = index
        elif (
            half[waist].radius < min(_WAIST * body.radius, disc.radius / 1.2)
            and abs(half[-1].centre - half[waist].centre) > _LONGEST_TAIL * body.radius
        ):
            half = half[: waist + 1]
            break
    while len(half) > 1 and any(
        inner.radius - half[-1].radius > _BLUNT * abs(inner.centre - half[-1].centre) for inner in half[-4:-1]
    ):
        half = half[:-1]
    return half


def _tip(body: Silhouette, discs: list[Disc]) -> complex:
    """Where the animal ends, straight ahead of the last disc."""
    centre, radius = discs[-1]
    behind = next((disc for disc in discs[::-1] if abs(disc.centre - centre) > 1.5 * body.radius), discs[0])
    heading = (centre - behind.centre) / abs(centre - behind.centre)
    ahead = centre + heading * np.arange(0, radius + 0.9 * body.radius, 0.25)
    x, y = (axis[None].astype(np.float32) for axis in (ahead.real, ahead.imag))
    depth = cv2.remap(body.depth, x, y, cv2.INTER_LINEAR)[0]
    depth[-1] = 0
    return complex(ahead[np.argmax(depth < _TIP)])
