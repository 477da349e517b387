"""The whole chain, from frames to sightings, for one direction of travel."""

import cv2

from catchsort.core.animal import Animal
from catchsort.core.types import Box, Direction, Frame, Image
from catchsort.vision.census import Census, Look
from catchsort.vision.foreground import Foreground
from catchsort.vision.inspector import Inspector
from catchsort.vision.masks import either
from catchsort.vision.odometer import Grain, Odometer
from catchsort.vision.tracking import Pairs
from catchsort.vision.viewport import Viewport

_LONGEST_WAIT = 1 / 16
"""Seconds between looks. Frames in between show nothing new, and are skipped."""
_LONGEST_STEP = 1 / 8
"""The share of the view by which the belt may move between looks."""


class Lookout:
    def __init__(self, frame: Frame, region: Box | None, direction: Direction, *, on_trial: bool) -> None:
        self.viewport = Viewport(frame.image.shape, region, direction)
        self.odometer = Odometer(frame.time)
        self._picture = self.viewport.map(frame.image)
        self._foreground = Foreground(self._picture, frame.time)
        self.blobs = self._foreground.find(self._picture, frame.time)
        self.census = Census(Inspector(self.viewport, self._foreground))
        self._latest = frame
        self.proof = 0.0 if on_trial else None
        """The share of a view by which things were seen to move this way. None stops the reckoning."""

    def update(self, frame: Frame, views: int, measure: bool) -> list[Animal]:
        interval, elapsed = frame.time - self._latest.time, frame.time - self.odometer.time
        self._latest = frame
        unsure = len(self.blobs) and not self.odometer.steady
        if elapsed < _LONGEST_WAIT / (2 if unsure else 1) and (
            abs(self.odometer.pace) * (elapsed + interval) < _LONGEST_STEP * self.viewport.along
        ):
            return []
        return self._look(frame, views, measure)

    def flush(self, views: int, measure: bool) -> list[Animal]:
        return self._look(self._latest, views, measure) + self.census.flush()

    def _look(self, frame: Frame, views: int, measure: bool) -> list[Animal]:
        odometer, foreground = self.odometer, self._foreground
        if frame.time <= odometer.time:
            return []
        picture, covered = self.viewport.map(frame.image), foreground.mask
        blobs = foreground.find(picture, frame.time)
        ride = None
        if len(blobs) and len(self.blobs):
            pairs = Pairs(self.blobs, blobs)
            ride = pairs.link(pairs.common_step(odometer.pace * (frame.time - odometer.time)))
        grain = (
            None
            if ride and ride.unanimous
            else Grain(self._picture, picture, either(covered, foreground.mask))
        )
        travel = odometer.travel
        odometer.advance(frame.time, ride.step if ride else None, grain)
        if self.proof is not None and len(blobs):
            self.proof += _proof(
                self._picture, picture, blobs.mask(blobs.travel > 2), odometer.travel - travel
            )
        self._picture, self.blobs = picture, blobs
        sightings = self.census.update(
            Look(frame, blobs, odometer.travel, odometer.travel - travel, views, measure)
        )
        foreground.learn(picture, frame.time, blobs, odometer.travel)
        return sightings


def _proof(old: Image, new: Image, covered: Image, step: float) -> float:
    """The step as a share of the view, if moving the old map by it explains the change under the mask."""
    shift, along = round(step), old.shape[1]
    if not 0 < shift < along / 2:
        return 0.0
    still, moved = (
        cv2.norm(part, new[:, shift:], cv2.NORM_L1, covered[:, shift:])
        for part in (old[:, shift:], old[:, :-shift])
    )
    return step / along if moved < 0.7 * still else 0.0
