"""Reports each animal once it lies still on a table, or is held still over it."""

import cv2
import numpy as np

from catchsort.core.animal import Animal, Doubt
from catchsort.core.observation import Detection, Observation
from catchsort.core.types import Box, Frame, Image, Mask
from catchsort.vision.segment.masks import above, grown
from catchsort.vision.table.pieces import is_no_finger, is_on_an_arm
from catchsort.vision.table.surface import Sight, Surface, shared, union
from catchsort.vision.table.touching import animals_in
from catchsort.vision.table.visits import Pose, Visit, Visits, numbers
from catchsort.vision.viewport import Viewport

_LOOK_S = 0.045
"""The least time between looks: every second frame at 30 a second."""
_LYING_S, _HELD_S = 0.19, 0.36
"""How long an animal must be still. One in a hand gets longer, as it may be about to be let go."""
_CLEAR_S = 0.06
"""After a hand lets go, until its fingers are clear."""
_WALKING_S = 0.799
"""An animal that has been left alone for this long is reported though it will not keep still."""
_LEAST_SHOWN = 0.65
"""With less of it in sight, a verdict on an animal in a hand cannot be acted on."""
_TURNED = 0.2
"""The share of an animal that must look different for a second look to be worth judging."""
_DARK = 8
_SLOWEST_S = 0.25


class TableCounter:
    """A `Counter` for frames of one size. An animal at rest gives one view, so `views` changes nothing."""

    direction = None

    def __init__(self, *, region: Box | None = None, views: int = 1) -> None:
        self.views = views
        self._region = region
        self._visits, self._hands = Visits(), next(numbers)
        self._time: float | None = None
        self._interval = 0.0

    @property
    def warnings(self) -> tuple[str, ...]:
        if self._interval > _SLOWEST_S:
            return ("too few frames a second to follow a hand: raise the camera's rate to 10 or more",)
        return ()

    def update(self, frame: Frame) -> Observation:
        if self._time is None:
            self._viewport = Viewport(frame.shape, self._region)
            self._surface, self._time = Surface(self._viewport), frame.time - 2 * _LOOK_S
        # In the dark nothing is known, and what lay there must not be counted again when the lamp is back.
        if (seconds := frame.time - self._time) < _LOOK_S or frame.image[::16, ::16].mean() < _DARK:
            return Observation()
        self._time, seconds = frame.time, min(seconds, 1)
        self._interval += 0.1 * (seconds - self._interval)
        sight = self._surface.look(frame.image)
        self._visits.update(sight, frame.time)
        counted, retaken = [], []
        for visit in [one for one in self._visits.all if one.visible and _is_ready(one, sight, frame.time)]:
            if visit.report is None and (earlier := self._visits.may_be(visit)):
                if all(one.place is not None for one in earlier):
                    continue  # until the hand shows whether that one still lies under it
                self._visits.merge(visit, visit := next(one for one in earlier if one.place is None))
            if visit.report is None:
                counted += [
                    self._report(one, frame, sight) for one in self._parted(visit, frame.image, sight)
                ]
            elif _shows_more(visit, sight):
                retaken.append(self._report(visit, frame, sight))
            elif visit.place is None and not visit.piece.held:
                visit.place = visit.piece.mask
        masks = {one.number: one.piece.mask for one in self._visits.all}
        self._surface.learn(union([sight.hand, *masks.values()]), seconds)
        if cv2.countNonZero(sight.hand):
            masks[self._hands] = sight.hand
        detections = tuple(Detection(number, self._box(mask)) for number, mask in masks.items())
        return Observation(tuple(counted), detections, retaken=tuple(retaken))

    def flush(self) -> tuple[Animal, ...]:
        return ()

    def _parted(self, visit: Visit, image: Image, sight: Sight) -> list[Visit]:
        """Animals that were put down together may touch."""
        if visit.piece.held:
            return [] if self._holds_one(visit) else [visit]
        view, window = self._surface.close_up(image, visit.piece.mask, self._others(visit, sight))
        masks = []
        for mask in animals_in(view):
            masks.append(np.zeros_like(sight.hand))
            size = masks[-1][window].shape[::-1]
            masks[-1][window] = above(cv2.resize(mask, size, interpolation=cv2.INTER_AREA), 127)
        several = len(masks) > 1 and all(map(cv2.countNonZero, masks))
        return self._visits.split(visit, masks) if several else [visit]

    def _holds_one(self, visit: Visit) -> bool:
        """Whether its hand holds a counted animal, of which this may be the other end."""
        return any(
            other.report and other.place is None and other.piece.held
            for other in self._visits.all
            if shared(other.where, visit.piece.mask)
        )

    def _others(self, visit: Visit, sight: Sight) -> Mask:
        others = [one.piece.mask for one in self._visits.all if one.visible and one is not visit]
        return union([*others, grown(sight.hand, 3)])

    def _report(self, visit: Visit, frame: Frame, sight: Sight) -> Animal:
        piece = visit.piece
        visit.report = Pose(piece, sight.picture, frame.time)
        visit.place = None if piece.held else piece.mask
        view, _ = self._surface.close_up(frame.image, piece.mask, self._others(visit, sight))
        doubt: Doubt | None = "partly seen" if piece.shown < _LEAST_SHOWN else None
        x, y = self._viewport.frame_point(piece.centre.real + 0.5, piece.centre.imag + 0.5)
        left, top, width, height = self._box(piece.mask)
        reach = x - left, y - top, left + width - x, top + height - y
        return Animal(
            frame.index, frame.time, x, y, (view,), visit.number, reach, doubt=doubt, held=piece.held
        )

    def _box(self, mask: Mask) -> Box:
        x, y, width, height = cv2.boundingRect(mask)
        return self._viewport.frame_box((x, y, x + width, y + height))


def _is_ready(visit: Visit, sight: Sight, time: float) -> bool:
    piece, still, alone = visit.piece, time - visit.still.time, time - visit.held_at
    if piece.at_edge:  # it may be a fingertip or a sleeve, or an animal that is only on its way
        return False
    if piece.held or (visit.report is None and is_on_an_arm(piece, sight)):
        return still >= _HELD_S and is_no_finger(piece, sight)
    return (still >= _LYING_S and alone >= _CLEAR_S) or (visit.report is None and alone >= _WALKING_S)


def _shows_more(visit: Visit, sight: Sight) -> bool:
    """Whether a counted animal has been let go, or turned by a hand, since it was last reported."""
    assert visit.report is not None
    if visit.report.piece.held and not visit.piece.held:
        return True
    handled = min(visit.held_at, visit.still.time) > visit.report.time
    return handled and visit.report.changed(visit.piece, sight.picture) > _TURNED
