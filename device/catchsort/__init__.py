"""Everything that a station or a dashboard runs. Never imports torch or scikit-learn."""

import os

# Unless told before they are imported, these libraries report usage to their makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# FFmpeg reads this at its first use, even to write. Its failures reach the user as one CameraError instead.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
