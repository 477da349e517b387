"""The usual counter, MOG2, contours, ByteTrack and a LineZone, tuned to the video as its best user would.

`tune VIDEO TRUE_COUNT DIRECTION` finds the cheapest stride and width that keep the count, or comes closest.
`run VIDEO STRIDE WIDTH DIRECTION [paced]` times that, decoding included.
"""

import json
import sys
import time
from collections.abc import Iterator

import cv2
import numpy as np
import supervision as sv
from numpy.typing import NDArray
from trackers import ByteTrackTracker

STRIDES, WIDTHS = (6, 5, 4, 3, 2, 1), (160, 240, 320, 480, 640)
SMALLEST_SHARE = 200 / (640 * 360)
MOST_MISCOUNT = 0.01
REDUCED = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    1: cv2.IMREAD_COLOR,
}

Picture = NDArray[np.uint8]


class Stack:
    def __init__(self, size: tuple[int, int], looks_per_second: float, upright: bool) -> None:
        width, height = self._size = size
        self._background = cv2.createBackgroundSubtractorMOG2()
        self._kernel = np.ones((max(3, width // 128 | 1),) * 2, np.uint8)
        self._tracker = ByteTrackTracker(frame_rate=looks_per_second)
        ends = (
            ((0, height // 2), (width, height // 2)) if upright else ((width // 2, 0), (width // 2, height))
        )
        self._line = sv.LineZone(*(sv.Point(*end) for end in ends), triggering_anchors=[sv.Position.CENTER])
        self.finding_s = 0.0

    def look(self, image: Picture) -> None:
        began = time.process_time()
        moving = self._background.apply(cv2.resize(image, self._size))
        moving = cv2.threshold(moving, 200, 255, cv2.THRESH_BINARY)[1]
        moving = cv2.morphologyEx(moving, cv2.MORPH_CLOSE, self._kernel)
        contours, _ = cv2.findContours(moving, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        rectangles = [
            cv2.boundingRect(c) for c in contours if cv2.contourArea(c) > SMALLEST_SHARE * moving.size
        ]
        self.finding_s += time.process_time() - began
        boxes = sv.xywh_to_xyxy(np.array(rectangles, float).reshape(-1, 4))
        tracked = self._tracker.update(sv.Detections(boxes, confidence=np.ones(len(boxes))))
        self._line.trigger(tracked[tracked.tracker_id >= 0])

    @property
    def count(self) -> int:
        return int(abs(self._line.in_count - self._line.out_count))


class Video:
    """Frames that are skipped are not converted, and of MJPEG not even decoded."""

    def __init__(self, path: str) -> None:
        self._capture = capture = cv2.VideoCapture(path)
        self.fps, self.frames = capture.get(cv2.CAP_PROP_FPS), 0
        self._size = capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
        self._jpeg = capture.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter.fourcc(*"MJPG")
        if self._jpeg:
            capture.set(cv2.CAP_PROP_FORMAT, -1)

    def size_at(self, width: int) -> tuple[int, int]:
        return width, round(width * self._size[1] / self._size[0])

    def pictures(self, stride: int, width: int) -> Iterator[Picture]:
        flag = next(
            (flag for factor, flag in REDUCED.items() if self._size[0] / factor >= width), cv2.IMREAD_COLOR
        )
        while self._capture.grab():
            if self.frames % stride == 0:
                data = self._capture.retrieve()[1]
                yield cv2.imdecode(data, flag) if self._jpeg else data
            self.frames += 1


def tune(path: str, true_count: str, direction: str) -> dict[str, int]:
    video, wanted = Video(path), int(true_count)
    pictures = [cv2.resize(picture, video.size_at(WIDTHS[-1])) for picture in video.pictures(1, WIDTHS[-1])]
    tried = []
    for stride in STRIDES:
        for width in WIDTHS:
            stack = Stack(video.size_at(width), video.fps / stride, direction in ("up", "down"))
            for picture in pictures[::stride]:
                stack.look(picture)
            tried.append((abs(stack.count - wanted), stride, width))
            if tried[-1][0] <= MOST_MISCOUNT * wanted:
                return {"stride": stride, "width": width}
    _, stride, width = min(tried, key=lambda each: each[0])
    return {"stride": stride, "width": width}


def run(path: str, stride: str, width: str, direction: str, paced: str = "") -> dict[str, float]:
    began, start, video = time.process_time(), time.monotonic(), Video(path)
    stack = Stack(video.size_at(int(width)), video.fps / int(stride), direction in ("up", "down"))
    for picture in video.pictures(int(stride), int(width)):
        stack.look(picture)
        if paced:
            time.sleep(max(0, start + (video.frames + int(stride)) / video.fps - time.monotonic()))
    per_second = 1000 * video.fps / video.frames
    spent = time.process_time() - began
    return {"ms": spent * per_second, "finding_ms": stack.finding_s * per_second, "count": stack.count}


if __name__ == "__main__":
    print(json.dumps({"tune": tune, "run": run}[sys.argv[1]](*sys.argv[2:])))
