"""The last few looks before the centre line, from which an animal's further views are taken."""

import math
from collections import deque
from typing import NamedTuple

from catchsort.vision.count.bodies import Body, find_bodies
from catchsort.vision.count.sizes import Sizes
from catchsort.vision.segment.blobs import Blob
from catchsort.vision.segment.segmenter import Look, Segmenter
from catchsort.vision.track.track import Track

SPACING = 0.04
"""The share of the view that things must travel for a look to show something new."""
_LOOKS = 5
"""Each keeps a whole frame in memory."""


class _Sighting(NamedTuple):
    blob: Blob
    alone: bool
    x: float


class History:
    def __init__(self, segmenter: Segmenter, sizes: Sizes) -> None:
        self._segmenter, self._sizes = segmenter, sizes
        self._looks: deque[tuple[Look, dict[Track, _Sighting]]] = deque(maxlen=_LOOKS)

    def add(self, look: Look, tracks: list[Track]) -> None:
        along = look.mask.shape[1]
        seen = {
            track: _Sighting(track.blob, track.alone, track.centre.real)
            for track in tracks
            if track.blob and not track.counted and track.centre.real < along / 2
        }
        earlier = self._looks[-1][1] if self._looks else {}
        moves = [abs(now.x - earlier[track].x) for track, now in seen.items() if track in earlier]
        if seen and max(moves, default=math.inf) >= SPACING * along:
            self._looks.append((look, seen))

    def was_alone(self, track: Track) -> bool:
        return any(seen[track].alone for _, seen in self._looks if track in seen)

    def stood_still(self, body: Body) -> bool:
        earlier = [look for look, _ in self._looks if look.frame.time < body.look.frame.time]
        return len(earlier) > 1 and all(map(body.stood_in, earlier))

    def complete(self, bodies: list[Body], track: Track, views: int) -> list[Body]:
        """A track's bodies, with those of earlier looks added until there are enough good ones."""
        bodies = bodies.copy()
        for look, seen in reversed(self._looks):
            good = sum(body.whole and not body.clump for body in bodies)
            if good >= views:
                break
            if track not in seen or any(body.look is look for body in bodies):
                continue
            blob, alone, _ = seen[track]
            if again := next(filter(None, (body.in_look(look, blob) for body in bodies)), None):
                bodies.append(again)
            elif alone and (not good or blob.edges[0] > 0) and 0.5 < blob.area / track.area < 1.5:
                bodies += find_bodies(self._segmenter, look, blob, self._sizes, lone=True)
        return bodies
