"""Follows each thing with a velocity of its own, and matches tracks to blobs by optimal assignment."""

import math

import numpy as np

from catchsort.core.types import Floats
from catchsort.vision.segment.blobs import Blob
from catchsort.vision.track.matching import FASTEST, LIMIT, SURGE, WOBBLE, Matching, Outlook
from catchsort.vision.track.track import Track

_FAIR = 5.0
"""A match that costs less adds to its track's credit, and a dearer one takes from it."""
_ANIMAL = 0.3
"""Things under this share of the usual area come and go, and tell nothing of how animals move."""
_LEAP = 0.2
"""What moves this share of the view between looks is in too few of them to earn credit."""
_OVERLAP = 0.7
"""The least share of its own area that an animal takes up in a shared blob."""
_MERGED = 0.6
"""A rider whose blob has grown by this much, as a logarithm, has met something and keeps its own place."""
_PATIENCE = 2
"""Looks for which a track that does not ride the belt may go unseen."""
_MEMORY = 2.0
"""View lengths from the line within which a counted rider is remembered, in case the belt backs up."""
_STRETCHES = 6
"""Animals gather speed down a chute, so their usual speed is learnt for this many stretches of the view."""

_Held = list[tuple[Track, complex]]
"""The tracks in one blob, each with its predicted step."""


class Tracker:
    def __init__(self, along: int, *, directed: bool = True) -> None:
        """`directed` says that things are expected to move to the right."""
        self.tracks: list[Track] = []
        self.lost: list[Track] = []
        """Those that were in the look before the latest, and not in it."""
        self._along, self._directed = along, directed
        self._speeds: dict[int, float] = {}
        self._seconds = self._belt = self._least = self._travel = 0.0
        self._away: dict[Track, tuple[float, float]] = {}
        """Each with the places of its ends on the belt."""
        self._seen = False
        self._flickers = 0.0
        """About how many things of an animal's size have come and gone in the last second."""

    def usual_speed(self, x: float) -> float | None:
        """Of animals that moved by themselves at this place along the view, or else nearest to it."""
        stretch = self._stretch(x)
        return (
            self._speeds[min(self._speeds, key=lambda other: abs(other - stretch))] if self._speeds else None
        )

    def update(
        self, blobs: list[Blob], seconds: float, belt: float, *, seen: bool, usual_area: float
    ) -> None:
        """`belt` is the belt's step since the last look, which is only a guess unless it was `seen`."""
        self._seconds, self._belt, self._seen = seconds, belt, seen and abs(belt) > 0.5
        self._least = _ANIMAL * (usual_area or max((blob.area for blob in blobs), default=0))
        self._recall()
        steps = {track: self._predict(track) for track in self.tracks}
        entry = max(belt, (self.usual_speed(0) or 0) * seconds)
        outlook = Outlook(
            self._along, seconds, belt if self._seen else None, entry, self._least, self._directed
        )
        matching = Matching(steps, blobs, outlook)
        owners, spare = self._settle(steps, blobs, matching)
        born = [
            self._new_track(blob, np.where(spare > 0.4 * blob.area, matching.distances[:, column], np.inf))
            for column, blob in enumerate(blobs)
            if not owners[blob]
        ]
        pairs = matching.pairs
        for column, (blob, held) in enumerate(owners.items()):
            if len(held) == 1:
                track, at = held[0][0], (self.tracks.index(held[0][0]), column)
                if not (track.rides and track.area > self._least and pairs.growth[at] > _MERGED):
                    self._follow(track, blob, complex(pairs.dx[at], pairs.dy[at]))
                    continue
            self._share(held, blob)
        flickers = sum(one.looks < 3 and one.area > self._least and not one.counted for one in self.lost)
        self._flickers = self._flickers * math.exp(-seconds) + flickers
        self.tracks = [track for track in self.tracks if self._kept(track)] + born

    @property
    def leap(self) -> float:
        """The usual step at the centre line, if that leaves animals too few looks to earn credit; else 0."""
        step = 0 if self._seen else (self.usual_speed(self._along / 2) or 0) * self._seconds
        return step if step > _LEAP * self._along else 0

    def believes(self, track: Track) -> bool:
        """Whether a track is one thing in motion, and not flickers that happen to lie in a row."""
        needed = _FAIR * min(1.1 + self._flickers / 2, 4)
        if track.credit > needed or (self.leap and track.area > self._least):
            return True
        speed = (track.velocity or 0).real
        step = speed * self._seconds
        return (
            _LEAP * self._along < step and speed < FASTEST * self._along and track.origin.real < 2 * step + 1
        )

    def _recall(self) -> None:
        """Sets aside the counted riders that are out of view, and takes back those that the belt returns."""
        along, belt, travel = self._along, self._belt, self._travel
        for track in [one for one in self.tracks if one.missed and one.rides and one.counted]:
            if track.edges[0] > along or track.edges[2] < 0:
                self.tracks.remove(track)
                self._away[track] = track.edges[0] - travel, track.edges[2] - travel
        self._travel += belt
        for track, (left, right) in list(self._away.items()):
            if right + self._travel > 0 and left + self._travel < along:
                track.move(left + travel - track.edges[0])
                self.tracks.append(track)
            elif abs(left + self._travel - along / 2) < _MEMORY * along:
                continue
            del self._away[track]

    def _stretch(self, x: float) -> int:
        return int(x * _STRETCHES / self._along)

    def _predict(self, track: Track) -> complex:
        if track.rides or (track.velocity is None and self._seen):
            return complex(self._belt)
        if not self._directed:
            return (track.velocity or 0) * self._seconds
        usual = self.usual_speed(track.centre.real)
        if track.velocity is None:
            return complex(self._belt if usual is None else usual * self._seconds)
        # A flick of the tail says little about the next one, so only half of what is its own is expected.
        if usual is None or track.area < self._least:
            usual = track.velocity.real
        return (usual + track.velocity) / 2 * self._seconds

    def _settle(
        self, steps: dict[Track, complex], blobs: list[Blob], matching: Matching
    ) -> tuple[dict[Blob, _Held], Floats]:
        """The tracks in each blob, and the area that each track had beyond its blob's. The rest go unseen."""
        owners: dict[Blob, _Held] = {blob: [] for blob in blobs}
        spare, unmatched = np.zeros(len(steps)), []
        for row, (track, column) in enumerate(zip(steps, matching.columns, strict=True)):
            if column < 0:
                unmatched.append(track)
                continue
            owners[blobs[column]].append((track, steps[track]))
            track.credit = max(0, track.credit + _FAIR - matching.distances[row, column])
            spare[row] = track.area - _OVERLAP * blobs[column].area
        self.lost = []
        for track in unmatched:
            if blob := self._host(track, steps[track], owners):
                owners[blob].append((track, steps[track]))
                continue
            if not track.missed:
                self.lost.append(track)
                track.last_seen = track.centre
            track.move(steps[track])
            track.blob, track.missed = None, track.missed + 1
        return owners, spare

    def _host(self, track: Track, step: complex, owners: dict[Blob, _Held]) -> Blob | None:
        """The blob into which an unmatched animal has merged: near enough, and with room for it."""
        if track.area < self._least or (track.missed and not track.rides):
            return None
        place = track.centre + step
        best = None
        least = WOBBLE * math.sqrt(track.area) + (0 if track.rides else 2 * SURGE.real * abs(step))
        for blob, held in owners.items():
            left, top, right, bottom = blob.edges
            if left - least < place.real < right + least and top - least < place.imag < bottom + least:
                room = blob.area - _OVERLAP * sum(other.area for other, _ in held)
                cut = track.rides and (left <= 0 or right >= self._along)
                if (cut or room > 0.6 * track.area) and (distance := blob.distance(place)) < least:
                    best, least = blob, max(distance, 0)
        return best

    def _new_track(self, blob: Blob, distances: Floats) -> Track:
        """A blob that has split from another shares its past."""
        if blob.area < self._least or distances.min(initial=np.inf) > LIMIT:
            credit = _FAIR * (blob.edges[0] <= 0)  # it comes in where animals do
            return Track(blob.centre, blob.area, blob.edges, blob.centre, blob, credit=credit)
        parent = self.tracks[distances.argmin()]
        track = parent.twin()
        track.take(blob)
        track.looks += 1
        track.counted = parent.counted and (parent.rides or blob.centre.real > self._along / 2)
        if blob.centre.real < parent.origin.real and not parent.rides:
            track.origin, track.path = blob.centre, 0
        return track

    def _follow(self, track: Track, blob: Blob, step: complex) -> None:
        belt, seconds = self._belt, self._seconds
        with_belt = abs(step - belt) < 1 + 0.1 * abs(belt)
        if not track.rides:
            track.rides = self._seen and with_belt and abs(step) > abs(step - belt) + 0.5
        elif track.alone and not track.missed and 0.7 < blob.area / track.area < 1.4:
            # After a merge, a split or a gap, the step of the centre is not the animal's.
            track.rides = with_belt
        if track.rides:
            track.velocity = complex(belt / seconds)
        elif track.velocity is None or not track.missed:
            # Short steps are mostly wobble, so they are averaged.
            trust = 1.0 if track.velocity is None else min(1, 0.3 + abs(step) / math.sqrt(blob.area))
            track.velocity = trust * step / seconds + (1 - trust) * (track.velocity or 0)
        stretch = self._stretch(track.centre.real)
        track.leap, track.looks = max(track.leap, abs(blob.centre - track.centre)), track.looks + 1
        track.take(blob)
        if not track.rides and blob.area > self._least and track.has_left and self.believes(track):
            speed = track.velocity.real
            self._speeds[stretch] = 0.75 * self._speeds.get(stretch, speed) + 0.25 * speed

    def _share(self, held: _Held, blob: Blob) -> None:
        """Tracks in one blob keep their places in it, and follow it together if they make up all of it."""
        area = sum(track.area for track, _ in held)
        drift = 0j
        if blob.edges[0] > 0 and blob.edges[2] < self._along and 0.6 < area / blob.area < 1.6:
            drift = blob.centre - sum((track.centre + step) * track.area for track, step in held) / area
        for track, predicted in held:
            step = predicted + (0 if track.rides else drift)
            track.move(step)
            track.velocity, track.credit = step / self._seconds, track.credit + _FAIR / 2
            track.blob, track.alone, track.missed, track.looks = blob, False, 0, track.looks + 1

    def _kept(self, track: Track) -> bool:
        if not (track.missed and track.rides and track.looks > 2 and track.area > self._least):
            return track.missed <= min(_PATIENCE, track.looks - 1)
        return track.counted or 0 < track.centre.real < self._along  # it may be behind something
