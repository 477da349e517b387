"""Packs what a check-up found into one file that can be sent to whoever helps."""

import json
import platform
import re
import subprocess
import tempfile
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import cv2

from catchsort.cameras.naming import without_secrets
from catchsort.cameras.opencv import MJPG
from catchsort.core.errors import CatchsortError
from catchsort.core.types import Frame
from catchsort.doctor.finding import Finding
from catchsort.protocol.pairing import show_code, stored_key
from catchsort.settings import Settings

SYSTEM_FILES = ("/proc/device-tree/model", "/etc/nv_tegra_release", "/etc/os-release")
PACKAGES = ("systemd", "mosquitto", "libcamera*", "python3-picamera2", "python3-lgpio", "nvidia-l4t-*")
DEVICES = ("video*", "media*", "gpiochip*", "dma_heap/*", "v4l/by-id/*")
LOG_LINES = 2000
HIDDEN = "(hidden)"


class Clip:
    """Keeps the frames that it is shown, as JPEGs."""

    def __init__(self) -> None:
        self._jpegs: list[tuple[float, Any]] = []

    def see(self, frame: Frame) -> None:
        self._jpegs.append((frame.time, cv2.imencode(".jpg", frame.image)[1]))

    def save(self, path: Path) -> bool:
        """False if there was too little to make a video of."""
        if len(self._jpegs) < 2:
            return False
        (began, first), ended = self._jpegs[0], self._jpegs[-1][0]
        fps = round((len(self._jpegs) - 1) / (ended - began), 2)
        video = cv2.VideoWriter(str(path), MJPG, fps, _decode(first).shape[1::-1])
        for _, jpeg in self._jpegs:
            video.write(_decode(jpeg))
        video.release()
        return path.exists()


def write_report(
    path: Path, findings: Sequence[Finding], settings: Settings | None, clip: Clip, credentials: Path
) -> None:
    """A ZIP file. `settings` is None where they could not be read."""
    units = ["--unit=catchsort.service", "--unit=catchsort-dashboard.service"]
    texts = {
        "findings.txt": "\n".join(map(str, findings)),
        "versions.txt": _versions(),
        "log.txt": _output("journalctl", *units, f"--lines={LOG_LINES}", "--no-pager", "--output=short-iso"),
    }
    if settings is not None:
        texts["settings.json"] = _settings_text(settings)
    secrets = _secrets(settings, credentials)
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as report, tempfile.TemporaryDirectory() as folder:
        for name, text in texts.items():
            report.writestr(name, hide_secrets(text, secrets) + "\n")
        if clip.save(video := Path(folder) / "video.avi"):
            report.write(video, video.name)


def hide_secrets(text: str, secrets: Iterable[str]) -> str:
    """Takes out these secrets, and all but the host of any address, since a log may hold older ones."""
    text = re.sub(r"\b\w+://[^\s\"]+", lambda address: without_secrets(address[0]), text)
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return text


def _secrets(settings: Settings | None, credentials: Path) -> set[str]:
    files, found = [credentials / f"{name}-password" for name in ("broker", "dashboard")], []
    if settings is not None:
        with suppress(OSError, CatchsortError):
            if key := stored_key(settings.state):
                found += [show_code(key), show_code(key).replace("-", "")]
        found += re.findall(r"://[^:]*:(\S+)@", settings.source or "")
        found += re.findall(r"(?:pw|pass\w*|token|key)=[\"']?([^\s&\"']+)", settings.source or "", re.I)
        if broker := settings.broker:
            password = urlsplit(broker.url).password or ""
            found += [
                password,
                unquote(password),
                broker.password.get_secret_value() if broker.password else "",
            ]
            files += filter(None, [broker.password_file])
    for file in files:
        with suppress(OSError):
            found.append(file.read_text(errors="replace").strip())
    return set(found) - {""}


def _settings_text(settings: Settings) -> str:
    values = settings.model_dump(mode="json", exclude_none=True, exclude={"broker": {"username", "password"}})
    values["source"] = without_secrets(settings.source or "")
    return json.dumps(values, indent=2)


def _versions() -> str:
    parts = [f"Python {platform.python_version()} on {platform.platform()}"]
    for name in SYSTEM_FILES:
        with suppress(OSError):
            parts.append(Path(name).read_text(errors="replace").strip("\0\n"))
    parts.append(_output("dpkg-query", "--show", *PACKAGES))
    if devices := [str(device) for pattern in DEVICES for device in sorted(Path("/dev").glob(pattern))]:
        parts.append(_output("ls", "-l", *devices))
    parts.append("\n".join(sorted({f"{each.name} {each.version}".lower() for each in distributions()})))
    return "\n\n".join(parts)


def _output(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=30)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"{command[0]} could not be run: {error}"
    return done.stdout.strip() or done.stderr.strip()


def _decode(jpeg: Any) -> Any:
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
