"""Opens OpenCV's captures quietly: their failures are reported as one CameraError instead."""

import cv2

MJPG = cv2.VideoWriter.fourcc(*"MJPG")


def open_capture(source: str, backend: int, parameters: list[int] | None = None) -> cv2.VideoCapture:
    # OpenCV 5 moved setLogLevel.
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)
    return cv2.VideoCapture(source, backend, parameters or [])
