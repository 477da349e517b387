"""Recordings: every frame for a replay, or played at their own rate as a camera."""

import time
from collections.abc import Callable, Generator
from pathlib import Path

import cv2

from catchsort.cameras.base import Camera
from catchsort.cameras.containers import is_cut_short
from catchsort.cameras.jpeg import JpegStream, jpeg_shape
from catchsort.cameras.opencv import MJPG, open_capture
from catchsort.cameras.picture import PictureCheck
from catchsort.core.errors import CameraError
from catchsort.core.types import Deferred, Frame, Image

MAX_PIXELS = 4096 * 4096
UNDECODED = -1
MAX_LAG = 5.0
"""Seconds that a played recording may fall behind before it drops frames."""
PROBES_PAST_END = 300
"""A damaged stretch reads like the end of the file, so this many more frames are asked for."""


def read_video(path: Path | str) -> Generator[Frame, None, None]:
    """Every frame, timed by its position in the recording.

    A file that cannot be opened raises CameraError at once. One that is cut short or damaged yields the
    frames before the fault, then raises.
    """
    path = Path(path)
    if not path.is_file():
        raise CameraError(f"{path} is a folder, not a video" if path.is_dir() else f"{path}: no such video")
    cut_short = is_cut_short(path)
    # An absolute path is never taken for a protocol, as in "haul:7.mp4".
    capture = open_capture(str(path.absolute()), cv2.CAP_FFMPEG)
    if not capture.isOpened():
        raise _unreadable(path, cut_short)
    width, height = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
    if width * height > MAX_PIXELS:
        raise CameraError(f"{path} is {width} x {height}: the limit is 4096 x 4096 pixels")
    if _is_plain_mjpeg(capture, path, (height, width, 3)):
        capture.set(cv2.CAP_PROP_FORMAT, UNDECODED)
        return _frames(capture, path, cut_short, JpegStream(str(path)))
    return _frames(capture, path, cut_short, None)


def _is_plain_mjpeg(capture: cv2.VideoCapture, path: Path, shape: tuple[int, ...]) -> bool:
    """Whether each packet is its frame as it should be shown: not turned, interlaced or in video levels."""
    if capture.get(cv2.CAP_PROP_FOURCC) != MJPG or capture.get(cv2.CAP_PROP_ORIENTATION_META):
        return False
    packets = open_capture(str(path.absolute()), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, UNDECODED])
    read, packet = packets.read()
    packets.release()
    return read and jpeg_shape(packet.tobytes()) == shape and b"CS=ITU601" not in packet.tobytes()


def _frames(
    capture: cv2.VideoCapture, path: Path, cut_short: bool, jpegs: JpegStream | None
) -> Generator[Frame, None, None]:
    fps = capture.get(cv2.CAP_PROP_FPS)
    interval = 1 / fps if 0 < fps <= 1000 else 1 / 30
    count, position = 0, -interval
    try:
        while (data := capture.read()[1]) is not None:
            picture: Image | Deferred | None = jpegs.picture(data.tobytes()) if jpegs else data
            if picture is None:
                break
            stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            # Raw streams carry no times, and joined recordings start theirs again.
            position = stamp if stamp > position else position + interval
            yield Frame(count, position, picture)
            count += 1
        if count == 0:
            raise _unreadable(path, cut_short)
        if cut_short:
            raise CameraError(f"{path} is cut short after frame {count} ({position:.1f} s): copy it again")
        if data is not None or any(capture.grab() for _ in range(PROBES_PAST_END)):
            raise CameraError(f"{path} is damaged after frame {count} ({position:.1f} s): copy it again")
    finally:
        capture.release()


def _unreadable(path: Path, cut_short: bool) -> CameraError:
    if path.stat().st_size == 0:
        return CameraError(f"{path} is empty")
    if cut_short:
        return CameraError(f"{path} is cut short and has no readable frame: copy it again")
    return CameraError(f"{path} is not a video that can be read, or its recording was never finished")


class VideoCamera(Camera):
    """Plays a recording at its own rate, from the first `read`.

    Frames that fall due during a stall come late, with their true times, rather than not at all. Only a
    reader more than MAX_LAG behind loses any: every other one, so that animals can still be followed.
    A recording's clock always advances, so it can be black but is never frozen.
    """

    def __init__(
        self,
        path: Path,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self.name = str(path)
        self._clock, self._sleep = clock, sleep
        self._frames = read_video(path)
        self._next: Frame | None = next(self._frames)
        self._start: float | None = None
        self._picture = PictureCheck()

    def read(self, timeout: float) -> Frame | None:
        """Raises CameraError where the recording turns out to be cut short or damaged."""
        frame = self._next or self._decode()
        if frame is None:
            return None
        if self._start is None:
            self._start = self._clock() - frame.time
        wait = self._start + frame.time - self._clock()
        if wait > timeout:
            self._next = frame
            self._sleep(timeout)
            return None
        if wait > 0:
            self._sleep(wait)
        elif wait < -MAX_LAG and (later := self._decode()):
            frame = later
            self.dropped += 1
        self._next = None
        self._picture.see(frame.picture, frame.time, whole=False)
        return Frame(frame.index, self._start + frame.time, frame.picture)

    def _decode(self) -> Frame | None:
        frame = None
        try:
            frame = next(self._frames, None)
        finally:
            self.ended = frame is None
        return frame

    @property
    def fault(self) -> str | None:
        return self._picture.fault

    def close(self) -> None:
        self._frames.close()
