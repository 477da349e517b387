"""Every source of frames behind one interface. A driver is imported only when it is chosen."""

from catchsort.cameras.base import Camera, CameraSettings
from catchsort.cameras.sources import open_camera

__all__ = ["Camera", "CameraSettings", "open_camera"]
