"""The usual counter: MOG2 at 640 px, contours, ByteTrack and a LineZone. Argument: a video."""

import json
import sys
import time

import cv2
import numpy as np
import supervision as sv
from trackers import ByteTrackTracker

WIDTH = 640
SMALLEST_AREA = 200


def main(video: str) -> None:
    capture = cv2.VideoCapture(video)
    height = round(WIDTH * capture.get(cv2.CAP_PROP_FRAME_HEIGHT) / capture.get(cv2.CAP_PROP_FRAME_WIDTH))
    background = cv2.createBackgroundSubtractorMOG2()
    kernel = np.ones((5, 5), np.uint8)
    tracker = ByteTrackTracker(frame_rate=capture.get(cv2.CAP_PROP_FPS))
    line = sv.LineZone(
        sv.Point(WIDTH // 2, 0), sv.Point(WIDTH // 2, height), triggering_anchors=[sv.Position.CENTER]
    )
    frames, spent = 0, 0.0
    while (image := capture.read()[1]) is not None:
        began = time.process_time()
        moving = background.apply(cv2.resize(image, (WIDTH, height)))
        moving = cv2.morphologyEx(
            cv2.threshold(moving, 200, 255, cv2.THRESH_BINARY)[1], cv2.MORPH_CLOSE, kernel
        )
        contours, _ = cv2.findContours(moving, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        rectangles = [cv2.boundingRect(c) for c in contours if cv2.contourArea(c) > SMALLEST_AREA]
        boxes = sv.xywh_to_xyxy(np.array(rectangles, float).reshape(-1, 4))
        tracked = tracker.update(sv.Detections(boxes, confidence=np.ones(len(boxes))))
        line.trigger(tracked[tracked.tracker_id >= 0])
        spent += time.process_time() - began
        frames += 1
    print(json.dumps({"ms": 1000 * spent / frames, "count": int(abs(line.in_count - line.out_count))}))


if __name__ == "__main__":
    main(*sys.argv[1:])
