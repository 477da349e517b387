"""Looks closely at the blobs that near the centre line, and counts each animal in them once."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from catchsort.types import Frame, Sighting
from catchsort.vision.blobs import LEAST_SHARE, Blobs
from catchsort.vision.body import Body
from catchsort.vision.candidate import Candidate
from catchsort.vision.closeup import CloseUp, close_up
from catchsort.vision.foreground import Foreground
from catchsort.vision.glimpse import Glimpse, glimpse
from catchsort.vision.sizes import Sizes
from catchsort.vision.splitting import Splitter
from catchsort.vision.viewport import Viewport

# Distances are shares of the view's length.
_SPACING = 0.05
"""Between one close-up of an animal and the next."""
_LATEST = 0.15
"""How far past the line an animal may still be discovered."""
_LONGEST_HIDDEN = 0.25
_PROOF = 0.025
"""The travel that tells an animal from a flicker."""
_REMEMBERED = 3
_CRUMB = 0.09
"""Anything under this share of the usual area is not an animal."""
_LEAST_CRISPNESS = 0.22
_MOST_SLENDER = 90


@dataclass(frozen=True)
class Look:
    """A frame that was examined. Travel and step are in map pixels."""

    frame: Frame
    blobs: Blobs
    travel: float
    step: float


class Census:
    def __init__(self, viewport: Viewport, foreground: Foreground) -> None:
        self._viewport, self._foreground = viewport, foreground
        self._along, self._line = viewport.along, viewport.along / 2
        self._sizes = Sizes()
        self._candidates: list[Candidate] = []
        self._last: Look | None = None

    def update(self, look: Look, views: int, measure: bool) -> list[Sighting]:
        last, self._last = self._last or look, look
        before = {candidate: candidate.centre for candidate in self._candidates}
        self._carry(look)
        for index in self._due(look, views):
            self._inspect(look, index, views)
        sightings = []
        for candidate in self._candidates:
            if candidate.counted or candidate.centre.real < self._line:
                continue
            was = before.get(candidate, candidate.centre - look.step)
            if was.real < self._line or candidate.crossing is None:
                candidate.crossing = self._crossing(last, look, was, candidate.centre)
            if self._proven(candidate):
                sightings.append(self._count(candidate, views, measure))
        return sorted(sightings, key=lambda sighting: sighting.time)

    def flush(self, views: int, measure: bool) -> list[Sighting]:
        """Those that have crossed but still waited for a second close-up."""
        crossed = [one for one in self._candidates if one.crossing and one.centre.real >= self._line]
        return [self._count(one, views, measure) for one in crossed if one.confirmed and not one.counted]

    def _carry(self, look: Look) -> None:
        """Moves each candidate with its own blob where it has one, and otherwise with the belt."""
        blobs = look.blobs
        company = Counter(candidate.blob for candidate in self._candidates)
        successors, steps = blobs.successors.tolist(), blobs.step.tolist()
        kept = []
        for candidate in self._candidates:
            index = successors[candidate.blob] if 0 <= candidate.blob < len(successors) else -1
            if index >= 0 and company[candidate.blob] == 1 and blobs.area[index] < 3 * candidate.area:
                candidate.move(steps[index])
                candidate.confirmed = candidate.confirmed or self._travels(blobs, index)
            else:
                candidate.move(look.step)
                index = blobs.at(candidate.heart)
            candidate.blob = index
            x = candidate.centre.real
            if candidate.counted:
                keep = abs(x - self._line) < _REMEMBERED * self._along
            else:
                hidden = index < 0 and abs(x - candidate.seen_x) > _LONGEST_HIDDEN * self._along
                keep = x < self._line + _LATEST * self._along + 2 * abs(look.step) and not hidden
            if keep:
                kept.append(candidate)
        self._candidates = kept

    def _due(self, look: Look, views: int) -> list[int]:
        """The blobs that need a close-up now."""
        blobs, along = look.blobs, self._along
        stride = max(_SPACING * along, abs(look.step))
        start = max(0.15 * along, self._line - (min(views, 4) + 0.3) * stride)
        end = self._line + _LATEST * along + stride
        near = (blobs.right > start) & (blobs.left < end) & (blobs.looks >= 2) & (blobs.travel >= 2)
        members = defaultdict(list)
        for candidate in self._candidates:
            members[candidate.blob].append(candidate)
        due = []
        for index in np.flatnonzero(near).tolist():
            area, x = blobs.area[index], blobs.x[index]
            single = area < 1.5 * self._sizes.area
            if single and area < _CRUMB * self._sizes.area:
                continue
            unexplained = area - sum(candidate.share for candidate in members[index])
            if not members[index] or unexplained > 0.4 * self._sizes.area:
                # Blobs that show nothing are tried again only once in each stride.
                fresh = x // stride != (x - blobs.step[index].real) // stride or not blobs.steady[index]
                if fresh and (not single or start < x < end):
                    due.append(index)
                    continue
            if any(self._wants(one, start, end, views, bool(blobs.steady[index])) for one in members[index]):
                due.append(index)
        return due

    def _wants(self, candidate: Candidate, start: float, end: float, views: int, steady: bool) -> bool:
        x = candidate.centre.real
        if candidate.counted or not start < x < end:
            return False
        moved = abs(x - candidate.seen_x) / self._along
        settled = self._proven(candidate) and sum(one.good for one in candidate.glimpses) >= views
        if x >= self._line:
            return moved > 0.002 and not (settled and steady)
        return moved >= _SPACING and not (settled and steady)

    def _inspect(self, look: Look, index: int, views: int) -> None:
        blobs, sizes = look.blobs, self._sizes
        area = float(blobs.area[index])
        scale = min(sizes.area, 2 * area) if sizes.known else min(area, 0.03 * blobs.labels.size)
        close = close_up(look.frame.image, self._viewport, self._foreground, blobs, index, scale)
        bodies = [body for body in Splitter(close, sizes).bodies() if self._plausible(body, close)]
        if bodies and (not sizes.settled or look.frame.index % 5 == 0):
            self._foreground.note_shade(close.evidence.shade_tint())
        if len(bodies) > 1:
            shade = close.evidence.shade()
            bodies = [body for body in bodies if body.share_in(shade) < 0.5]
        glimpses = [glimpse(look.frame.image, self._viewport, close, body) for body in bodies]
        glimpses = [one for one in glimpses if one.crispness >= _LEAST_CRISPNESS]
        known = [candidate for candidate in self._candidates if candidate.blob in (index, -1)]
        matches = self._match(close, glimpses, known)
        for candidate in known:
            if candidate.blob == index and candidate not in matches.values():
                candidate.votes -= 1
                candidate.seen_x, candidate.share = candidate.centre.real, 0
                if candidate.votes <= 0 and not candidate.counted:
                    self._candidates.remove(candidate)
                    continue
                for one in glimpses:
                    one.body.clump |= one.body.holds((candidate.heart - close.corner) * close.zoom)
        total = sum(one.body.area for one in glimpses)
        for number, one in enumerate(glimpses):
            centre, heart = close.on_map(one.body.centre), close.on_map(one.body.heart)
            if (match := matches.get(number)) is None:
                match = Candidate(centre, heart, index, centre.real - blobs.travel[index], centre.real)
                self._candidates.append(match)
            match.centre, match.heart, match.blob, match.seen_x = centre, heart, index, centre.real
            match.area, match.share = one.body.area / close.zoom**2, area * one.body.area / total
            match.votes = min(match.votes + 1, 4)
            match.alone = len(glimpses) == 1 and area < 3 * match.area
            travelled = centre.real - match.first_x >= 1.5 * _PROOF * self._along
            match.confirmed = match.confirmed or travelled or self._travels(blobs, index)
            if not match.counted:
                match.keep(one, views)
            if (
                one.whole
                and match.confirmed
                and not match.counted
                and (len(glimpses) == 1 or not one.body.clump)
            ):
                sizes.add(match.area, one.body.radius / close.zoom, one.body.notch)

    def _plausible(self, body: Body, close: CloseUp) -> bool:
        sizes, area, radius = self._sizes, body.area / close.zoom**2, body.radius / close.zoom
        smallest = 0.7 * LEAST_SHARE * self._along * self._viewport.across
        _, top, width, height = (size / close.zoom for size in body.box)
        top += close.corner.imag
        across = self._viewport.across
        rail = (top < 1 or top + height > across - 1) and height < min(0.5 * width, 0.1 * across)
        return not rail and (
            max(smallest, _CRUMB * sizes.area, self._foreground.perforations.hole_area)
            <= area
            < _MOST_SLENDER * radius**2
            and radius >= 0.3 * sizes.radius
            and (close.displaced is None or body.share_in(close.displaced) < 0.65)
        )

    @staticmethod
    def _match(close: CloseUp, glimpses: list[Glimpse], known: list[Candidate]) -> dict[int, Candidate]:
        options = []
        for number, one in enumerate(glimpses):
            centre, size = close.on_map(one.body.centre), math.sqrt(one.body.area) / close.zoom
            for candidate in known:
                distance = abs(candidate.centre - centre) / size
                if distance < 0.6 or (
                    distance < 3 and one.body.holds((candidate.heart - close.corner) * close.zoom)
                ):
                    options.append((distance, number, candidate))
        matches: dict[int, Candidate] = {}
        for _, number, candidate in sorted(options, key=lambda option: option[0]):
            if number not in matches and candidate not in matches.values():
                matches[number] = candidate
        return matches

    def _travels(self, blobs: Blobs, index: int) -> bool:
        travel = blobs.own_travel[index]
        return bool(blobs.looks[index] >= 3 and travel.real >= max(_PROOF * self._along, abs(travel.imag)))

    def _proven(self, candidate: Candidate) -> bool:
        votes = 1 if candidate.alone and candidate.blob >= 0 else 2
        return candidate.confirmed and candidate.votes >= votes and candidate.origin < self._line

    def _crossing(
        self, last: Look, look: Look, was: complex, now: complex
    ) -> tuple[float, float, float, float]:
        # One that was found late crossed before the last look, which makes the share negative.
        share = max(-4, min(1, (self._line - was.real) / max(now.real - was.real, 1e-6)))
        index = last.frame.index + share * (look.frame.index - last.frame.index)
        time = last.frame.time + share * (look.frame.time - last.frame.time)
        return index, time, last.travel + share * look.step, (was + max(share, 0) * (now - was)).imag

    def _count(self, candidate: Candidate, wanted: int, measure: bool) -> Sighting:
        assert candidate.crossing is not None
        index, time, travel, y = candidate.crossing
        views, best, doubt = candidate.best(wanted)
        candidate.counted, candidate.glimpses = True, []
        x, y = self._viewport.frame_point(self._line, y)
        return Sighting(
            frame=max(0, math.ceil(index)),
            time=time,
            x=x,
            y=y,
            travel=travel * self._viewport.zoom,
            extent=best.extent,
            views=views,
            length=best.length if measure and doubt is None else None,
            doubt=doubt,
        )
