"""Builders for the camera tests, and a fake of picamera2."""

import atexit
import concurrent.futures
import subprocess
import threading
import time
from types import SimpleNamespace

import numpy as np


def until(condition, camera=None, within=60):
    """Waits for a truthy result, reading the camera meanwhile as a station does."""
    deadline = time.monotonic() + within
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting (fault: {camera and camera.fault})"
        camera.read(0.01) if camera else time.sleep(0.01)
    return result


def next_frame(camera):
    return until(lambda: camera.read(0.05))


def noisy(level=100, seed=None, size=(48, 64)):
    """A flat scene through a sensor."""
    return (level + np.random.default_rng(seed).integers(0, 4, (*size, 3))).astype(np.uint8)


def make_video(path, *options, scene="testsrc2=size=160x120:rate=30:duration=2"):
    subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", scene, *options, str(path)], check=True)
    return path


class Clock:
    """Time that passes only when told to."""

    def __init__(self):
        self.now = 1000.0

    def __call__(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


IMX219_MODES = [
    {"size": size, "bit_depth": bits, "fps": fps * faster, "crop_limits": crop}
    for bits, faster in ((10, 1), (8, 2))
    for size, fps, crop in (
        ((640, 480), 103.33, (1000, 752, 1280, 960)),
        ((1640, 1232), 41.85, (0, 0, 3280, 2464)),
        ((1920, 1080), 47.57, (680, 692, 1920, 1080)),
        ((3280, 2464), 21.19 / faster, (0, 0, 3280, 2464)),
    )
]
IMX708_MODES = [
    {"size": (1536, 864), "bit_depth": 10, "fps": 120.13, "crop_limits": (768, 432, 3072, 1728)},
    {"size": (2304, 1296), "bit_depth": 10, "fps": 56.03, "crop_limits": (0, 0, 4608, 2592)},
    {"size": (4608, 2592), "bit_depth": 10, "fps": 14.35, "crop_limits": (0, 0, 4608, 2592)},
]


def nearest_mode(modes, output_size, bit_depth=10):
    """libcamera's choice: too much costs a quarter, too little double, and the shape weighs most."""

    def cost(mode):
        (width, height), (wide, high) = output_size, mode["size"]
        gaps = [width - wide, height - high, 1500 * (width / height - wide / high)]
        return sum(max(2 * gap, -gap / 4) for gap in gaps) + 500 * abs(bit_depth - mode["bit_depth"])

    return min(modes, key=cost)


def fake_picamera2():
    """A module that behaves as picamera2 0.3.38's picamera2.py, request.py, job.py and controls.py do.

    Its `rig` is the hardware: a red scene, a ribbon cable that can come loose, and a log of every camera.
    """
    rig = SimpleNamespace(cable=True, present=True, can_stop=threading.Event(), cameras=[], skip=0)
    rig.can_stop.set()
    rig.modes = IMX219_MODES

    class Request:
        def __init__(self, camera, metadata):
            self._camera, self._metadata = camera, metadata

        def make_array(self, name):
            stream = self._camera.config[name]
            pixel = {"RGB888": (0, 0, 200), "BGR888": (200, 0, 0), "XBGR8888": (200, 0, 0, 250)}[
                stream["format"]
            ]
            width, height = stream["size"]
            return np.array(pixel, np.uint8) + np.random.randint(0, 4, (height, width, len(pixel)), np.uint8)

        def get_metadata(self):
            return self._metadata

        def release(self):
            self._camera.free_buffers += 1

    class Picamera2:
        sensor_modes = property(lambda self: rig.modes)

        @staticmethod
        def global_camera_info():
            return [{"Model": "imx219", "Num": 0}] if rig.present else []

        def __init__(self, camera_num=0):
            self.global_camera_info()[camera_num]
            if any(camera.is_open for camera in rig.cameras):
                raise RuntimeError("Camera __init__ sequence did not complete.")
            self.camera_controls = dict.fromkeys(
                [
                    "AeEnable",
                    "AnalogueGain",
                    "AwbEnable",
                    "ColourGains",
                    "ExposureTime",
                    "FrameDurationLimits",
                ]
            )
            self.controls, self.jobs, self.started, self.is_open = {}, 0, False, True
            rig.cameras.append(self)
            atexit.register(self.close)

        def create_video_configuration(self, main=(), sensor=(), controls=(), buffer_count=6):
            main = {"format": "XBGR8888", "size": (1280, 720), **dict(main)}
            controls = {"FrameDurationLimits": (33333, 33333), **dict(controls)}
            return {"main": main, "sensor": dict(sensor), "controls": controls, "buffer_count": buffer_count}

        def configure(self, config):
            self.config, self.free_buffers = config, config["buffer_count"]
            self.mode = nearest_mode(rig.modes, **{"output_size": config["main"]["size"], **config["sensor"]})
            self.set_controls(config["controls"])

        def set_controls(self, controls):
            for name in controls.keys() - self.camera_controls.keys():
                raise RuntimeError(f"Control {name} is not advertised by libcamera")
            self.controls.update(controls)

        def start(self):
            self.started, self.stamp = True, time.monotonic_ns()

        def capture_request(self, wait=None):
            if not (rig.cable and self.started and self.free_buffers):
                self.jobs += 1  # a job that times out stays queued
                concurrent.futures.Future().result(timeout=None if wait is True else wait)
            duration = self.controls["FrameDurationLimits"][0]
            skip, rig.skip = rig.skip, 0
            self.stamp += duration * 1000 * (1 + skip)
            time.sleep(max(0, self.stamp - time.monotonic_ns()) / 1e9)
            self.free_buffers -= 1
            chosen = {"ExposureTime": 8000, "AnalogueGain": 2.5, "ColourGains": (1.8, 1.5)}
            metadata = {name: self.controls.get(name, value) for name, value in chosen.items()}
            metadata["ScalerCrop"] = self.mode["crop_limits"]
            return Request(self, {**metadata, "SensorTimestamp": self.stamp, "FrameDuration": duration})

        def cancel_all_and_flush(self):
            self.jobs = 0

        def stop(self):
            if self.started and self.jobs:
                threading.Event().wait()  # stopping is a job too, behind the one that never ends
            rig.can_stop.wait()
            self.started = False

        def close(self):
            atexit.unregister(self.close)
            self.stop()
            self.is_open = False

    return SimpleNamespace(Picamera2=Picamera2, rig=rig)
