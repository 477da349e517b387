"""Looks closely at each blob that reaches the centre line, and counts each animal in it once."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import numpy as np

from catchsort.core.animal import Animal, Doubt
from catchsort.vision.bodies import Body, find_bodies
from catchsort.vision.segment.blobs import Blob
from catchsort.vision.segment.segmenter import Look, Segmenter
from catchsort.vision.sizes import Sizes
from catchsort.vision.track.motion import BeltMotion
from catchsort.vision.track.pairs import assign
from catchsort.vision.track.track import Track
from catchsort.vision.track.tracker import Tracker
from catchsort.vision.viewport import Edges, Viewport, overlap

# Distances are shares of the view's length.
PROOF = 0.06
"""The travel that tells an animal from a flicker."""
_SPACING = 0.04
"""Between one look kept for views and the next, and between close-ups of one blob."""
_CHANGED = 0.2
"""A blob whose area has changed by this share needs another close-up."""


@dataclass
class _Record:
    """What close-ups have shown of one track."""

    bodies: list[Body] = field(default_factory=list)
    offset: complex = 0
    """From the track's centre to the animal's, which a shadow moves."""
    blob_area: float = 0
    place: float = -math.inf
    """The track's place along the view, at the latest close-up."""


class Tally:
    def __init__(
        self, viewport: Viewport, segmenter: Segmenter, tracker: Tracker, motion: BeltMotion
    ) -> None:
        self.sizes = Sizes()
        self._viewport, self._segmenter, self._tracker, self._motion = viewport, segmenter, tracker, motion
        self._along, self._line = viewport.along, viewport.along / 2
        self._records: WeakKeyDictionary[Track, _Record] = WeakKeyDictionary()
        self._history: deque[tuple[Look, dict[Track, tuple[Blob, bool, float]]]] = deque(maxlen=5)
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
        self._remember(look)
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
            elif abs(track.centre.real - record.place) >= _SPACING * self._along:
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
        total = sum(body.area for body in bodies)
        distances = [
            [abs(body.centre - track.centre) / math.sqrt(body.area) for track in tracks] for body in bodies
        ]
        crumbs = [float(track.area < 0.25 * max(other.area for other in tracks)) for track in tracks]
        limit = 1.0 if len(bodies) > 2 else 9.0
        matches = assign(np.array(distances).reshape(-1, len(tracks)) + crumbs, limit)
        leader = max(tracks, key=lambda track: (track.origin.real < self._line, track.looks))
        # One that turns up far past the line, in a blob that was examined before, was counted then.
        examined = [
            track.centre.real - self._records[track].place for track in tracks if track in self._records
        ]
        latest = self._line + min(examined, default=math.inf) + _SPACING * self._along
        for index, track in enumerate(tracks):
            record = self._records.setdefault(track, _Record())
            record.blob_area, record.place = blob.area, track.centre.real
            if index not in matches and bodies and not self._seen_apart(track, total / len(tracks)):
                self._tracker.tracks.remove(track)
        for body, index in zip(bodies, matches, strict=True):
            if index >= 0:
                track = tracks[index]
            else:
                track = leader.twin()
                track.counted = body.centre.real > latest
                self._tracker.tracks.append(track)
            record = self._records.setdefault(track, _Record())
            if len(bodies) > 1:
                track.centre, track.edges, track.alone = body.centre, body.edges, False
                track.area = blob.area * body.area / total
            record.blob_area, record.place, record.offset = (
                blob.area,
                track.centre.real,
                body.centre - track.centre,
            )
            if not track.counted:
                shared = sum(other in self._tracker.tracks for other in tracks) > len(bodies)
                record.bodies = [*record.bodies[-3:], replace(body, clump=True) if shared else body]
                if shared:
                    record.offset = 0

    def _seen_apart(self, track: Track, room: float) -> bool:
        """Whether a track that the close-up did not show is an animal all the same, pressed to another."""
        if track.counted:
            return room > 0.5 * self.sizes.usual
        apart = any(seen[track][1] for _, seen in self._history if track in seen)
        return apart and min(room, track.area) > 0.6 * self.sizes.usual

    def _remember(self, look: Look) -> None:
        seen = {
            track: (track.blob, track.alone, track.centre.real)
            for track in self._tracker.tracks
            if track.blob and not track.counted and track.centre.real < self._line
        }
        earlier = self._history[-1][1] if self._history else {}
        moves = [abs(now[2] - earlier[track][2]) for track, now in seen.items() if track in earlier]
        if seen and max(moves, default=math.inf) >= _SPACING * self._along:
            self._history.append((look, seen))

    def _best_bodies(self, track: Track, views: int) -> list[Body]:
        """From its close-ups, and from earlier looks until there are enough good ones."""
        bodies = self._records.setdefault(track, _Record()).bodies
        for look, seen in reversed(self._history):
            good = [body for body in bodies if body.whole and not body.clump]
            if len(good) >= views:
                break
            if track not in seen or any(body.look is look for body in bodies):
                continue
            blob, alone, _ = seen[track]
            if again := next(filter(None, (body.in_look(look, blob) for body in bodies)), None):
                bodies.append(again)
            elif alone and (not good or blob.edges[0] > 0) and 0.5 < blob.area / track.area < 1.5:
                bodies += find_bodies(self._segmenter, look, blob, self.sizes, lone=True)
        bodies.sort(key=lambda body: (not body.whole, body.clump, -round(4 * math.log(body.area))))
        return [body for body in bodies if (body.whole, body.clump) == (bodies[0].whole, bodies[0].clump)]

    def _count(self, track: Track, look: Look, views: int) -> Animal | None:
        bodies = self._best_bodies(track, views)
        if not bodies:
            return None
        best, record = bodies[0], self._records[track]
        nearest = max(record.bodies, key=lambda body: body.look.frame.time)
        track.counted, record.bodies = True, []
        earlier = [past for past, _ in self._history if past.frame.time < nearest.look.frame.time]
        carried = track.rides and track.alone and track.has_left
        if not carried and len(earlier) > 1 and all(map(nearest.stood_in, earlier)):
            return None
        crumb = self.sizes.is_crumb(self.sizes.weigh(best.area, best.contrast), followed=track.looks > 4)
        if (best.whole or not self.sizes.usual) and (track.looks > 4 or not crumb):
            self.sizes.add(*best.group, best.contrast)
        if crumb:
            return None
        track.reported = True
        velocity = track.velocity or complex(self._step(track) / self._seconds)
        centre = track.centre + record.offset
        ago = min((centre.real - self._line) / velocity.real, 1) if velocity.real > 1 else 0
        across = min(max(centre.imag - velocity.imag * ago, 0), self._viewport.across)
        x, y = self._viewport.frame_point(self._line, across)
        shift = complex(self._line, across) - nearest.centre
        left, top, right, bottom = nearest.edges
        left, top, width, height = self._viewport.frame_box(
            (left + shift.real, top + shift.imag, right + shift.real, bottom + shift.imag)
        )
        doubt: Doubt | None = (
            "clump"
            if best.clump
            else None
            if best.whole and not any(overlap(best.window, box) for box in self._hidden)
            else "partly seen"
        )
        zoom = self._viewport.zoom
        return Animal(
            frame=max(0, math.ceil(look.frame.index - ago / self._interval)),
            time=look.frame.time - ago,
            x=x,
            y=y,
            views=tuple(body.view(self._viewport) for body in bodies[:views]),
            track=track.number,
            reach=(x - left, y - top, left + width - x, top + height - y),
            speed=(self._motion.speed if track.rides else velocity.real) * zoom,
            travel=(self._motion.travel - self._motion.step / self._seconds * ago) * zoom,
            doubt=doubt,
        )
