"""Segment, track, count: the whole chain, for one direction of travel."""

import math

import cv2

from catchsort.core.animal import Animal
from catchsort.core.observation import Detection, Motion
from catchsort.core.types import Box, Direction, Frame, Image
from catchsort.vision.count.blind_spots import BlindSpots
from catchsort.vision.count.tally import Tally
from catchsort.vision.count.troubles import Fate, Troubles, fate_of_counted, fate_of_lost
from catchsort.vision.segment.segmenter import Segmenter
from catchsort.vision.track.motion import BeltMotion
from catchsort.vision.track.track import Track
from catchsort.vision.track.tracker import Tracker
from catchsort.vision.viewport import Viewport

_LONGEST_WAIT = 0.101
"""Seconds between looks at a belt. The frames between show nothing new, and are skipped."""
_UNGATED_WAIT = 0.201
"""The same while it is measured to run steadily with its animals apart, and no gate waits for it."""
_GROUP = 3
"""A blob with the area of so many usual animals is a group, whose members are harder to follow."""
_SHORT_WAIT = 0.034
"""The same while an animal moves by itself, or no speed is known."""
_LONGEST_STEP = (0.12, 0.18)
"""The share of the view by which things may move between looks: by themselves, and on a measured belt."""
_CODEC_NOISE = 24
"""Levels by which a repeated frame may differ after compression."""
_CAMERA_NOISE = 0.3
"""The mean difference in levels under which a belt that was running has frozen rather than stopped."""
_LONGEST_REPEAT = 0.65
"""Seconds after which sliding animals that seem to stand still really do."""


class Flow:
    """Without a direction it follows things, and counts none."""

    def __init__(self, frame: Frame, region: Box | None, direction: Direction | None, *, gated: bool) -> None:
        self.viewport = viewport = Viewport(frame.shape, region, direction or "right")
        picture = viewport.shrink(frame.image)
        self._segmenter = Segmenter(viewport, picture, frame.time)
        self.look = self._segmenter.look(frame, picture)
        self.tracker, self._belt = Tracker(viewport.along, directed=bool(direction)), BeltMotion(viewport)
        self._tally = Tally(viewport, self._segmenter, self.tracker, self._belt)
        self._spots, self.troubles = BlindSpots(picture.shape), Troubles()
        self.counted, self._seen_travel = 0, 0.0
        self._counts, self._gated, self._latest = bool(direction), gated, frame

    def update(self, frame: Frame, views: int) -> list[Animal] | None:
        """The animals that have crossed since the last look. None for a frame that is skipped or a repeat."""
        wait = 2 * frame.time - self._latest.time - self.look.frame.time
        previous, self._latest = self._latest, frame
        sizes, speed = self._tally.sizes, max(abs(self._belt.speed), self._sliding_speed)
        hurry = not (speed or self._belt.seen) or any(
            track.blob and not (track.rides or track.counted or sizes.is_crumb(track.area, followed=False))
            for track in self.tracker.tracks
            if track.looks > 2 and track.edges[0] > 0
        )
        apart = not self.look.blobs or self.look.blobs[0].area < _GROUP * sizes.usual
        longest = _UNGATED_WAIT if apart and self._belt.cruising and not self._gated else _LONGEST_WAIT
        if (
            wait <= (_SHORT_WAIT if hurry else longest)
            and speed * wait <= _LONGEST_STEP[self._belt.measured] * self.viewport.along
        ):
            return None
        return self._look_at(frame, previous, views)

    def flush(self, views: int) -> list[Animal]:
        animals = self._look_at(self._latest, self._latest, views) or []
        return animals + (self._tally.flush(self.look, views) if self._counts else [])

    def motion(self, time: float) -> Motion:
        belt, zoom, since = self._belt, self.viewport.zoom, time - self.look.frame.time
        return Motion(
            (belt.travel + belt.speed * since) * zoom, belt.speed * zoom, belt.measured and not since
        )

    @property
    def belt_views(self) -> float:
        """How many lengths of the view the belt has been seen to run; negative if backwards."""
        return self._seen_travel / self.viewport.along

    @property
    def detections(self) -> tuple[Detection, ...]:
        box = self.viewport.frame_box
        return tuple(Detection(track.number, box(track.edges)) for track in self.tracker.tracks if track.blob)

    @property
    def hidden(self) -> tuple[Box, ...]:
        return tuple(map(self.viewport.frame_box, self._spots.boxes))

    @property
    def _sliding_speed(self) -> float:
        """Of animals that no belt carries."""
        return 0 if self._belt.measured else self.tracker.usual_speed(self.viewport.along / 2) or 0

    def _look_at(self, frame: Frame, previous: Frame, views: int) -> list[Animal] | None:
        picture, before = self.viewport.shrink(frame.image), self.look
        tracker, belt, seconds = self.tracker, self._belt, frame.time - before.frame.time
        travellers = {
            track.blob for track in tracker.tracks if track.blob and track.has_travelled(self.viewport.along)
        }
        if seconds <= 0 or self._repeats(picture, before.picture, seconds):
            return None
        look = self._segmenter.look(frame, picture)
        reading = belt.read(before, look, travellers)
        # A camera that froze at a skipped frame shows too short a step.
        slowed = reading and not reading.steady and previous is not before.frame and previous is not frame
        if slowed and self._repeats(picture, self.viewport.shrink(previous.image), seconds):
            return None
        self.look = look
        belt.advance(reading, seconds)
        self._seen_travel += belt.step * belt.measured
        tracker.update(look.blobs, seconds, belt.step, seen=belt.measured, usual_area=self._tally.sizes.usual)
        animals = self._tally.update(look, before, views, self._spots.boxes) if self._counts else []
        self.counted += len(animals)
        if self._counts:
            self._review(animals, seconds)
        if self._segmenter.lesson_due(frame.time):
            spared = [track.edges for track in tracker.tracks if track.blob and self._on_its_way(track)]
            settled = self._segmenter.learn(look, spared)
            self._spots.update(settled, self._segmenter.background.expected, self.counted)
        return animals

    def _repeats(self, picture: Image, earlier: Image, seconds: float) -> bool:
        change = cv2.norm(picture, earlier, cv2.NORM_INF)
        if not 0 < change <= _CODEC_NOISE:
            return change == 0
        if self._belt.measured and abs(self._belt.step) > 1:
            return cv2.norm(picture, earlier, cv2.NORM_L1) < _CAMERA_NOISE * picture.size
        # A fish in mid-slide does not stop dead.
        sliding = self._sliding_speed * seconds > _LONGEST_STEP[0] * self.viewport.along
        return sliding and bool(self.look.blobs) and seconds < _LONGEST_REPEAT

    def _on_its_way(self, track: Track) -> bool:
        """It must not be taken for background, however long it lies still on a halted belt."""
        halted = self._belt.seen and abs(self._belt.step) < 0.5
        moving = track.rides or abs(track.velocity or 0) > math.sqrt(track.area) / 3
        return halted or (moving and track.has_travelled(self.viewport.along))

    def _review(self, animals: list[Animal], seconds: float) -> None:
        """Notes what became of things, for the warnings."""
        counted, usual = {animal.track: animal for animal in animals}, self._tally.sizes.usual
        fates: list[Fate] = []
        for track in self.tracker.tracks if animals else ():
            if track.number in counted:
                heap = counted[track.number].doubt == "clump"
                fates.append(fate_of_counted(track, heap, self.look, seconds, usual))
                if track.alone:
                    self._spots.seen(track)
        for track in self.tracker.lost:
            leaping = bool(self.tracker.leap) or (seconds > _LONGEST_WAIT and not self._belt.cruising)
            fate = fate_of_lost(track, self.viewport.along, usual, leaping=leaping)
            fates += [fate] if fate else []
            if fate == "lost" and track.centre.real > track.origin.real:
                place = track.origin if track.origin.real > self.viewport.along / 2 else track.centre
                self._spots.vanished(place, self._segmenter.background.expected)
        self.troubles.update(self.look.frame.time, fates)
