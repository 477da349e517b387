"""Looks closely at each blob that reaches the centre line, and counts each animal in it once."""

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from catchsort.core.animal import Animal, Doubt, Reach
from catchsort.vision.count.bodies import Body, find_bodies
from catchsort.vision.count.history import SPACING, History
from catchsort.vision.count.sizes import Sizes
from catchsort.vision.segment.blobs import Blob
from catchsort.vision.segment.segmenter import Look, Segmenter
from catchsort.vision.track.motion import BeltMotion
from catchsort.vision.track.pairs import assign
from catchsort.vision.track.track import PROOF, Track
from catchsort.vision.track.tracker import Tracker
from catchsort.vision.viewport import Edges, Viewport, overlap, shifted

_CHANGED = 0.2
"""A blob whose area has changed by this share needs another close-up."""
_PRESSED = (0.6, 0.85)
"""The share of the usual area that each of two unparted animals needs: if they slide, and if they ride."""
_FOLLOWED = 4
"""More looks than a splash lasts."""
_WAVER = 0.35
"""How far a blob's centre may be off, in square roots of its area."""


@dataclass
class _Record:
    """What close-ups have shown of one track."""

    bodies: list[Body] = field(default_factory=list)
    offset: complex = 0
    """From the track's centre to the animal's, which a shadow moves."""
    blob_area: float = 0
    place: float = -math.inf
    """The track's place along the view, at the latest close-up."""
    on_belt: float = math.inf
    """The animal's centre then, less the belt's travel."""


class _Crossing(NamedTuple):
    """A track, traced back to the line."""

    ago: float
    across: float
    speed: float


class Tally:
    def __init__(
        self, viewport: Viewport, segmenter: Segmenter, tracker: Tracker, motion: BeltMotion
    ) -> None:
        self.sizes = Sizes()
        self._viewport, self._segmenter, self._tracker, self._motion = viewport, segmenter, tracker, motion
        self._along, self._line = viewport.along, viewport.along / 2
        self._records: WeakKeyDictionary[Track, _Record] = WeakKeyDictionary()
        self._history = History(segmenter, self.sizes)
        self._seconds = self._interval = 0.0
        self._hidden: list[Edges] = []

    def update(self, look: Look, before: Look, views: int, hidden: list[Edges]) -> list[Animal]:
        """Those that have crossed since the look before."""
        self._hidden = hidden
        self._seconds = look.frame.time - before.frame.time
        self._interval = self._seconds / max(1, look.frame.index - before.frame.index)
        if self.sizes.guessing and (coming := list(filter(self._is_coming, self._tracker.tracks))):
            self.sizes.guess({track.number: track.area for track in coming})
        animals = self._settle(look, views, last=False)
        self._history.add(look, self._tracker.tracks)
        return animals

    def flush(self, look: Look, views: int) -> list[Animal]:
        """Those that have crossed by the last look, but have yet to prove themselves."""
        return self._settle(look, views, last=True)

    def _settle(self, look: Look, views: int, *, last: bool) -> list[Animal]:
        owners = defaultdict(list)
        for track in self._tracker.tracks:
            if track.blob and track.blob.edges[2] >= self._line:
                owners[track.blob].append(track)
        for blob, tracks in owners.items():
            if self._needs_close_up(blob, tracks, last):
                self._examine(look, blob, tracks)
        crossed = [
            track
            for track in self._tracker.tracks
            if not track.counted and track.blob and self._crossed(track) and self._proven(track, last)
        ]
        crossed += [track for track in self._tracker.lost if self._leapt_out(track)]
        animals = [animal for track in crossed if (animal := self._count(track, look, views))]
        return sorted(animals, key=lambda animal: animal.time)

    def _step(self, track: Track) -> float:
        speed = self._tracker.usual_speed(self._line) if track.velocity is None else track.velocity.real
        return (speed or 0) * self._seconds

    def _proven(self, track: Track, last: bool) -> bool:
        """It came from before the line, and has been seen to travel."""
        travel, believed = track.centre.real - track.origin.real, self._tracker.believes(track)
        if track.origin.real >= self._line:
            return believed and track.looks == 1 and track.origin.real < self._line + 0.8 * self._tracker.leap
        return travel > 0 and track.looks > 1 if last else believed and travel >= PROOF * self._along

    def _is_coming(self, track: Track) -> bool:
        inside = track.edges[0] > 0 and track.edges[2] < self._along
        moved = track.centre.real > track.origin.real + PROOF * self._along / 2
        return inside and moved and track.alone and not (track.missed or track.counted)

    def _crossed(self, track: Track) -> bool:
        record = self._records.get(track)
        return record is not None and (track.centre + record.offset).real >= self._line

    def _leapt_out(self, track: Track) -> bool:
        """It was last seen before the line, and one step may have carried it out of view."""
        was, leap = track.last_seen.real, self._tracker.leap
        gone = was < self._line and was + 1.5 * max(leap, self._step(track)) > 0.9 * self._along
        return gone and not track.counted and track.centre.real > self._line and self._tracker.believes(track)

    def _needs_close_up(self, blob: Blob, tracks: list[Track], last: bool) -> bool:
        for track in tracks:
            record = self._records.get(track)
            if record is None:
                if self._proven(track, last):
                    return True
            elif abs(track.centre.real - record.place) >= SPACING * self._along:
                growth = blob.area - record.blob_area
                if growth > 0.5 * self.sizes.usual and blob.edges[0] < self._line and track.counted:
                    return True
                stirred = abs(growth) > _CHANGED * record.blob_area or not (track.rides or track.alone)
                if not track.counted and (stirred or not record.bodies):
                    return True
        return False

    def _examine(self, look: Look, blob: Blob, tracks: list[Track]) -> None:
        """Gives each animal in the blob a track, and each track its animal."""
        bodies = find_bodies(self._segmenter, look, blob, self.sizes)
        total, matches = (
            sum(body.area for body in bodies),
            _match(bodies, tracks, open_ended=blob.edges[0] <= 0),
        )
        leader = max(tracks, key=lambda track: (track.origin.real < self._line, track.looks))
        # One that turns up far past the line, in a blob that was examined before, was counted then.
        since = [track.centre.real - self._records[track].place for track in tracks if track in self._records]
        latest = self._line + min(since, default=math.inf) + SPACING * self._along
        pressed, room = False, min(total / len(tracks), *(track.area for track in tracks)) * all(matches)
        for track in tracks:
            if track in matches or not bodies or self._is_pressed(track, room):
                pressed |= track not in matches
                self._note(track, blob)
            else:
                self._tracker.tracks.remove(track)
        for body, match in zip(bodies, matches, strict=True):
            track = match or leader.twin()
            if not match:
                track.counted = body.centre.real > latest
                self._tracker.tracks.append(track)
            if len(bodies) > 1:
                track.centre, track.edges, track.alone = body.centre, body.edges, False
                track.area = blob.area * body.area / total
            record = self._note(track, blob)
            record.offset = 0 if pressed else body.centre - track.centre
            record.on_belt = (track.centre + record.offset).real - self._motion.travel
            if not track.counted:
                record.bodies = [*record.bodies[-3:], replace(body, clump=True) if pressed else body]

    def _note(self, track: Track, blob: Blob) -> _Record:
        record = self._records.setdefault(track, _Record())
        record.blob_area, record.place = blob.area, track.centre.real
        return record

    def _is_pressed(self, track: Track, room: float) -> bool:
        """Whether a track that the close-up did not show is an animal all the same, pressed to another."""
        apart = track.counted or self._history.was_alone(track)
        return apart and room > _PRESSED[track.rides] * self.sizes.usual

    def _count(self, track: Track, look: Look, views: int) -> Animal | None:
        record = self._records.setdefault(track, _Record())
        if not (bodies := self._history.complete(record.bodies, track, views)):
            return None
        track.counted, record.bodies = True, []
        nearest = max(bodies, key=lambda body: body.look.frame.time)
        if not (track.rides and track.alone and track.has_left) and self._history.stood_still(nearest):
            return None
        # An outline more often loses a part than gains one.
        bodies.sort(key=lambda body: (not body.whole, body.clump, -round(4 * math.log(body.area))))
        best = bodies[0]
        # A scrap that turns up at the side of the view, just before the line, has not been followed far.
        followed = track.looks > _FOLLOWED and (best.whole or track.origin.real < self._line / 2)
        crumb = self.sizes.is_crumb(self.sizes.weigh(best.area, best.contrast), followed=followed)
        if (best.whole or not self.sizes.usual) and (followed or not crumb):
            self.sizes.add(track.number, *best.group, best.contrast)
        crossing = self._crossing(track)
        # Only a wrong match leads back to the line far outside the view.
        if crumb or not -0.5 < crossing.across / self._viewport.across < 1.5:
            return None
        track.reported = True
        alike = [body for body in bodies if (body.whole, body.clump) == (best.whole, best.clump)]
        return self._animal(track, look, alike[:views], nearest, crossing)

    def _crossing(self, track: Track) -> _Crossing:
        velocity = track.velocity or complex(self._step(track) / self._seconds)
        record, belt = self._records[track], self._motion
        centre = track.centre + record.offset
        # A rough blob wavers as a tail joins it or drops off. The close-up and the belt place a rider better.
        carried = record.on_belt + belt.travel
        if track.rides and belt.measured and abs(carried - centre.real) < _WAVER * math.sqrt(track.area):
            centre, velocity = complex(carried, centre.imag), complex(belt.speed, velocity.imag)
        ago = min((centre.real - self._line) / velocity.real, 1 + self._seconds) if velocity.real > 1 else 0
        return _Crossing(ago, centre.imag - velocity.imag * ago, belt.speed if track.rides else velocity.real)

    def _animal(
        self, track: Track, look: Look, bodies: list[Body], nearest: Body, crossing: _Crossing
    ) -> Animal:
        """As it was at the moment of crossing. `nearest` is its latest outline."""
        viewport, (ago, across, speed) = self._viewport, crossing
        across = nearest.centre.imag if track.rides else min(max(across, 0), viewport.across)
        centre = complex(self._line, across)
        x, y = viewport.frame_point(centre.real, centre.imag)

        def reach(edges: Edges) -> Reach:
            left, top, width, height = viewport.frame_box(shifted(edges, centre - nearest.centre))
            return x - left, y - top, left + width - x, top + height - y

        return Animal(
            frame=max(0, math.ceil(look.frame.index - ago / self._interval)),
            time=look.frame.time - ago,
            x=x,
            y=y,
            views=tuple(body.view(viewport) for body in bodies),
            track=track.number,
            reach=reach(nearest.edges),
            core=reach(nearest.core),
            strips=tuple(map(reach, nearest.strips)),
            speed=speed * viewport.zoom,
            doubt=self._doubt(bodies[0], nearest),
        )

    def _doubt(self, best: Body, nearest: Body) -> Doubt | None:
        # A clean earlier view does not vouch for whatever has joined the animal since.
        if best.clump or (nearest.clump and nearest.area > 1.5 * best.area):
            return "clump"
        hidden = any(overlap(best.window, box) for box in self._hidden)
        return "partly seen" if hidden or not best.whole else None


def _match(bodies: list[Body], tracks: list[Track], *, open_ended: bool) -> list[Track | None]:
    """For each body, its track."""
    if len(bodies) == len(tracks) == 1:
        return [tracks[0]]
    largest = max(track.area for track in tracks)
    distances = [[abs(body.centre - one.centre) / math.sqrt(body.area) for one in tracks] for body in bodies]
    # Scraps are matched last. So are uncounted tracks, or an animal could pass to one and count again.
    handicaps = [(track.area < largest / 4) + 0.3 * (not track.counted) for track in tracks]
    # In a crowd that reaches out of view, a body far from every track is a newcomer.
    limit = 1.3 if open_ended and len(bodies) > 2 else 9
    matches = assign(np.array(distances).reshape(-1, len(tracks)) + handicaps, limit)
    return [tracks[index] if index >= 0 else None for index in matches]
