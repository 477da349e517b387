"""Saves a simulated belt or table as a video, with its truth beside it."""

import json
from dataclasses import asdict
from pathlib import Path

import cv2
from tqdm import tqdm

from catchsort.core.errors import SettingsError
from catchsort.simulator.belt import Belt
from catchsort.simulator.table import Table

_CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".avi": "MJPG", ".mkv": "FFV1"}


def truth_path(video: Path) -> Path:
    return video.with_suffix(".truth.jsonl")


def record(belt: Belt | Table, video: Path) -> int:
    """Writes the video and its truth, and returns the number of frames. A failure spares older files."""
    codec = _CODECS.get(video.suffix.lower())
    if codec is None:
        raise SettingsError(f"{video}: the name must end in one of {', '.join(_CODECS)}")
    scene = belt.scene
    video.parent.mkdir(parents=True, exist_ok=True)
    partial = video.with_name(f".{video.stem}.partial{video.suffix}")
    partial.touch()
    writer = cv2.VideoWriter(
        str(partial), cv2.VideoWriter.fourcc(*codec), scene.fps, (scene.width, scene.height)
    )
    frames = 0
    try:
        if not writer.isOpened():
            raise SettingsError(f"{video}: this OpenCV cannot write {codec} video of that size and rate")
        with tqdm(total=scene.animals, unit=" animals", disable=None) as progress:
            for frame in belt:
                writer.write(frame.image)
                frames += 1
                progress.update(len(belt.truth) - progress.n)
        writer.release()
        # OpenCV's writer reports no errors, so a full disk shows only when the file is read back.
        if cv2.VideoCapture(str(partial)).get(cv2.CAP_PROP_FRAME_COUNT) < frames - 1:
            raise OSError(f"{video}: could not be written in full; is the disk full?")
        partial.replace(video)
    finally:
        writer.release()
        partial.unlink(missing_ok=True)
    truth_path(video).write_text("".join(json.dumps(asdict(animal)) + "\n" for animal in belt.truth))
    return frames
