"""Looks closely at the blobs that near the centre line, and counts each animal in them once."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from catchsort.core.animal import Animal
from catchsort.core.types import Frame
from catchsort.vision.blobs import Blobs
from catchsort.vision.candidate import Candidate, Crossing
from catchsort.vision.glimpse import Glimpse
from catchsort.vision.inspector import Inspector

# Distances are shares of the view's length.
_SPACING = 0.05
"""Between one view of an animal and the next."""
_LATEST = 0.15
"""How far past the line an animal may still be discovered."""
_LONGEST_HIDDEN = 0.25
_PROOF = 0.025
"""The travel that tells an animal from a flicker."""
_REMEMBERED = 3
"""How far a counted animal is followed, in case the belt backs up."""
_MOST_VOTES = 4


@dataclass(frozen=True)
class Look:
    """A frame that was examined, and what is wanted from it. Travel and step are in map pixels."""

    frame: Frame
    blobs: Blobs
    travel: float
    step: float
    views: int
    measure: bool


class Census:
    def __init__(self, inspector: Inspector) -> None:
        self._inspector, self._sizes = inspector, inspector.sizes
        self._along, self._line = inspector.viewport.along, inspector.viewport.along / 2
        self._candidates: list[Candidate] = []
        self._last: Look | None = None

    def update(self, look: Look) -> list[Animal]:
        last, self._last = self._last or look, look
        before = {candidate: candidate.centre for candidate in self._candidates}
        self._carry(look)
        self._attend(look)
        sightings = []
        for candidate in self._candidates:
            if candidate.counted or candidate.centre.real < self._line:
                continue
            was = before.get(candidate, candidate.centre - look.step)
            if was.real < self._line or candidate.crossing is None:
                candidate.crossing = self._crossing(last, look, was, candidate.centre)
            if self._proven(candidate) and not self._twin(candidate):
                sightings.append(self._count(candidate, look))
        return sorted(sightings, key=lambda sighting: sighting.time)

    def track_of(self, blob: int) -> int | None:
        return next((one.number for one in self._candidates if one.blob == blob), None)

    def flush(self) -> list[Animal]:
        """Those that have crossed but still wait for a second close-up."""
        waiting = [
            one
            for one in self._candidates
            if one.confirmed
            and one.votes > 0
            and one.unseen <= 1
            and not self._twin(one)
            and not one.counted
            and one.origin < self._line <= one.centre.real
        ]
        return [self._count(one, self._last) for one in waiting] if self._last else []

    def _carry(self, look: Look) -> None:
        """Moves each candidate with its own blob where it has one, and otherwise with the belt."""
        blobs, along = look.blobs, self._along
        company = Counter([candidate.blob for candidate in self._candidates])
        successors, steps, areas = blobs.successors.tolist(), blobs.step.tolist(), blobs.area.tolist()
        kept = []
        for candidate in self._candidates:
            index = successors[candidate.blob] if 0 <= candidate.blob < len(successors) else -1
            if index >= 0 and company[candidate.blob] == 1 and areas[index] < 3 * candidate.area:
                candidate.move(steps[index])
                candidate.confirmed = candidate.confirmed or self._travels(blobs, index)
            else:
                # One that was stuck, or walking against the belt, most likely still is.
                apart = candidate.blob >= 0 and abs(candidate.step - look.step) > 0.7 * abs(look.step) > 1
                stays = (
                    apart
                    and abs(candidate.step) < abs(look.step)
                    and blobs.at(candidate.heart + look.step) < 0
                )
                candidate.move(candidate.step if stays else look.step)
                index = blobs.at(candidate.heart)
                if index >= 0 and candidate.blob < 0 and not candidate.could_be(areas[index], blobs.y[index]):
                    index = -1
            candidate.blob = index
            x = candidate.centre.real
            if candidate.counted:
                keep = abs(x - self._line) < _REMEMBERED * along
                if x > along:
                    candidate.outline = None
            else:
                if index >= 0:
                    candidate.unseen = 0
                elif not self._inspector.foreground.obscured(
                    candidate.heart - 1 - 1j, candidate.heart + 1 + 1j
                ):
                    candidate.unseen += 1
                hidden = index < 0 and abs(x - candidate.seen_x) > _LONGEST_HIDDEN * along
                keep = x < self._line + _LATEST * along + 2 * abs(look.step) and not hidden
            if keep:
                kept.append(candidate)
        self._candidates = kept

    def _attend(self, look: Look) -> None:
        """Takes a close-up or a further view of each blob that needs one now."""
        blobs, along = look.blobs, self._along
        stride = max(_SPACING * along, abs(look.step))
        start = max(0.15 * along, self._line - (min(max(look.views, 2), 4) + 0.3) * stride)
        end = self._line + _LATEST * along + stride
        near = (blobs.right > start) & (blobs.left < end) & (blobs.looks >= 2) & (blobs.travel >= 2)
        residents = defaultdict(list)
        for candidate in self._candidates:
            residents[candidate.blob].append(candidate)
        for index in np.flatnonzero(near).tolist():
            members, steady = residents[index], bool(blobs.steady[index])
            area, x = float(blobs.area[index]), float(blobs.x[index])
            wanting = [
                one for one in members if start < one.centre.real < end and self._wants(one, look, steady)
            ]
            if wanting:
                if not (len(members) == 1 and steady and self._view_again(wanting[0], look)):
                    self._inspect(look, index)
            elif not members or area - sum(one.share for one in members) > 0.4 * self._sizes.area:
                was = x - blobs.step[index].real
                if not members and was < self._line <= x and self._travels(blobs, index):
                    self._sizes.ignored()
                # A blob that has shown nothing is tried again only once in each stride.
                fresh = x // stride != was // stride or not steady
                due = start < x < end or area > 1.5 * self._sizes.area
                if fresh and due and not self._sizes.is_crumb(area):
                    self._inspect(look, index)

    def _wants(self, candidate: Candidate, look: Look, steady: bool) -> bool:
        if candidate.counted:
            return False
        x = candidate.centre.real
        if abs(x - candidate.seen_x) < (0.002 if x >= self._line else _SPACING) * self._along:
            return False
        return not (
            steady and self._proven(candidate) and sum(one.good for one in candidate.glimpses) >= look.views
        )

    def _view_again(self, candidate: Candidate, look: Look) -> bool:
        """A lone animal that has not stirred needs no new outline."""
        latest = candidate.glimpses[-1]
        if not (latest.good and candidate.lies_as_before(look.blobs.pose(candidate.blob))):
            return False
        if glimpse := latest.again(look.frame.image, candidate.centre):
            candidate.keep(glimpse, look.views)
            candidate.votes = min(candidate.votes + 1, _MOST_VOTES)
        return glimpse is not None

    def _inspect(self, look: Look, index: int) -> None:
        blobs, area = look.blobs, float(look.blobs.area[index])
        glimpses = self._inspector.inspect(look.frame.image, blobs, index)
        known = [
            one
            for one in self._candidates
            if one.blob == index
            or (one.blob < 0 < one.centre.real < self._along and one.could_be(area, blobs.y[index]))
        ]
        # One that strayed onto a patch of glare or a neighbour is taken back.
        known += [
            one
            for one in self._candidates
            if 0 <= one.blob != index
            and any(
                abs(one.centre - new.centre) < 1.2 * min(new.radius, self._sizes.radius) for new in glimpses
            )
        ]
        # Glare, a seam or a hole can break up an animal that was seen whole before.
        for one in self._candidates:
            if one.outline and (pieces := [glimpse for glimpse in glimpses if one.has_piece(glimpse)]):
                glimpses = [glimpse for glimpse in glimpses if glimpse not in pieces]
                known = [other for other in known if other is not one]
                one.seen_x = one.centre.real
        matches = _match(glimpses, known)
        # What earlier close-ups of this blob did not show has more to prove.
        revisited = any(one.blob == index and one.votes > 1 for one in known)
        for candidate in known:
            if candidate.blob == index and candidate not in matches.values():
                self._miss(candidate, glimpses)
        total = sum(glimpse.area for glimpse in glimpses)
        for glimpse in glimpses:
            x = glimpse.centre.real
            if glimpse in matches:
                one = matches[glimpse]
            elif revisited and not glimpse.clear:
                continue
            else:
                # What turns up well past the line has likelier crawled from where it was counted.
                late = x > self._line + max(_SPACING * self._along, 3 * look.step)
                origin = x if late else x - blobs.travel[index]
                one = Candidate(glimpse.centre, glimpse.heart, origin, x, votes=-revisited)
                self._candidates.append(one)
            one.place(glimpse, firmly=len(glimpses) > 1 and one.votes >= 3)
            one.blob, one.unseen = index, 0
            one.area, one.share = glimpse.area, area * glimpse.area / total
            one.votes = min(one.votes + 1, _MOST_VOTES)
            one.pose = blobs.pose(index) if len(glimpses) == 1 and area < 3 * one.area else None
            one.confirmed |= (
                x - one.first_x >= 1.5 * _PROOF * self._along and self._lasts(blobs, index)
            ) or self._travels(blobs, index)
            if one.pose and glimpse.good and glimpse.area < 1.4 * self._sizes.area:
                one.outline = glimpse
            if not one.counted:
                one.keep(glimpse, look.views)
                if glimpse.whole and one.confirmed and (len(glimpses) == 1 or not glimpse.body.clump):
                    self._sizes.add(
                        one.number, glimpse.area, glimpse.radius, glimpse.body.notch, glimpse.body.elongation
                    )

    def _miss(self, candidate: Candidate, glimpses: list[Glimpse]) -> None:
        candidate.votes -= 1
        candidate.seen_x, candidate.share, candidate.pose = candidate.centre.real, 0, None
        if candidate.votes <= 0 and not candidate.counted:
            self._candidates.remove(candidate)
            return
        for glimpse in glimpses:
            glimpse.body.clump |= glimpse.holds(candidate.heart)

    def _travels(self, blobs: Blobs, index: int) -> bool:
        travel = blobs.own_travel[index]
        return self._lasts(blobs, index) and bool(travel.real >= max(_PROOF * self._along, abs(travel.imag)))

    def _lasts(self, blobs: Blobs, index: int) -> bool:
        return bool(blobs.looks[index] >= (3 if blobs.travel[index] > _LATEST * self._along else 5))

    def _proven(self, candidate: Candidate) -> bool:
        votes = 1 if candidate.pose and candidate.blob >= 0 else 2
        there = candidate.unseen <= 1 and candidate.votes >= votes
        return there and candidate.confirmed and candidate.origin < self._line

    def _twin(self, candidate: Candidate) -> bool:
        """It lies where no second body would fit beside one that is already counted."""
        return any(
            max(abs(one.centre - candidate.centre), abs(one.heart - candidate.heart) / 1.5)
            < (1.1 if one.blob == candidate.blob else 1.7) * self._sizes.radius
            for one in self._candidates
            if one.counted
        )

    def _crossing(self, last: Look, look: Look, was: complex, now: complex) -> Crossing:
        # One that was found late crossed before the last look, which makes the share negative.
        share = max(-4, min(1, (self._line - was.real) / max(now.real - was.real, 1e-6)))
        index = last.frame.index + share * (look.frame.index - last.frame.index)
        time = last.frame.time + share * (look.frame.time - last.frame.time)
        return Crossing(
            index, time, last.travel + share * look.step, (was + max(share, 0) * (now - was)).imag
        )

    def _count(self, candidate: Candidate, look: Look) -> Animal:
        crossing, viewport = candidate.crossing, self._inspector.viewport
        assert crossing is not None
        views, best, doubt = candidate.best(look.views)
        candidate.counted, candidate.glimpses = True, []
        x, y = viewport.frame_point(self._line, crossing.y)
        left, top, width, height = best.body.box
        corner = best.on_map(complex(left, top)) - best.centre + complex(self._line, crossing.y)
        size = best.on_map(complex(width, height)) - best.on_map(0)
        left, top, width, height = viewport.frame_box(
            corner.real, corner.imag, (corner + size).real, (corner + size).imag
        )
        return Animal(
            track=candidate.number,
            reach=(x - left, y - top, left + width - x, top + height - y),
            frame=max(0, math.ceil(crossing.frame)),
            time=crossing.time,
            x=x,
            y=y,
            travel=crossing.travel * viewport.zoom,
            extent=best.extent,
            views=views,
            length=self._sizes.vet(best.length, best.radius) if look.measure and doubt is None else None,
            doubt=doubt,
        )


def _match(glimpses: list[Glimpse], known: list[Candidate]) -> dict[Glimpse, Candidate]:
    """Pairs them off, nearest first."""
    options = []
    for glimpse in glimpses:
        for candidate in known:
            distance = abs(candidate.centre - glimpse.centre) / math.sqrt(glimpse.area)
            if distance < 0.6 or (distance < 3 and glimpse.holds(candidate.heart)):
                options.append((distance, glimpse, candidate))
    matches: dict[Glimpse, Candidate] = {}
    for _, glimpse, candidate in sorted(options, key=lambda option: option[0]):
        if glimpse not in matches and candidate not in matches.values():
            matches[glimpse] = candidate
    return matches
