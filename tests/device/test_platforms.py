"""What differs between boards and systems."""

import ast
import os
import pwd
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from catchsort import cli
from catchsort.cameras import open_camera, sources
from catchsort.core.errors import CameraError
from catchsort.core.system import session

ROOT = Path(__file__).parents[2]
OPEN_A_LANE = """
import os, sys, gpiozero.pins.local, gpiozero.pins.lgpio, lgpio
from catchsort.settings import GateSettings
from catchsort.sorting.outputs.gpio import GpioPins

def as_released(self, chip=None):  # gpiozero 2.0.1
    gpiozero.pins.local.LocalPiFactory.__init__(self)
    self._handle = lgpio.gpiochip_open(4 if self._get_revision() & 0xFF0 == 0x170 else 0)
    self.pin_class = gpiozero.pins.lgpio.LGPIOPin

gpiozero.pins.lgpio.LGPIOFactory.__init__ = as_released
chip = eval(sys.argv[1])
if chip is None:  # a Pi 5; a Jetson has no revision
    gpiozero.pins.local.get_pi_revision = lambda: 0xC04170
pins = GpioPins(GateSettings(distance_mm=300, pins={"pass": 17}, chip=chip))
pins.set(["pass"])
os._exit(0)
"""


def on_a_board(program, folder, *arguments):
    path = os.pathsep.join([str(ROOT / "tests/support/board"), *sys.path])
    environment = {"PYTHONPATH": path, "FAKE_LINES": str(folder), "GPIOZERO_PIN_FACTORY": "lgpio"}
    subprocess.run([sys.executable, "-c", program, *arguments], env=environment, cwd=folder, check=True)


@pytest.mark.parametrize(("chip", "line"), [(None, "15.17"), (4, "4.17")])
def test_the_gate_is_on_the_headers_chip_or_the_one_named(tmp_path, chip, line):  # gpiozero#1166, #1181
    on_a_board(OPEN_A_LANE, tmp_path, str(chip))
    assert {path.name: path.read_text() for path in tmp_path.glob("[0-9]*")} == {line: "1"}


def test_the_doctor_saves_its_picture_where_it_was_started_though_lgpio_moves_it(tmp_path):
    program = f"""
import os, pathlib, shutil
from catchsort.doctor.service_user import as_service_user
os.geteuid = lambda: 0
os.initgroups = os.setresuid = os.setresgid = shutil.chown = lambda *_: None
with as_service_user(pathlib.Path("credentials"), {pwd.getpwuid(os.getuid()).pw_name!r}):
    import lgpio
pathlib.Path("picture.jpg").touch()
"""
    on_a_board(program, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["picture.jpg"]


@pytest.mark.parametrize(("graph", "int8"), [(b"Conv", False), (b"DequantizeLinear Conv", True)])
def test_tensorrt_has_int8_on_only_for_a_graph_with_scales(monkeypatch, graph, int8):  # onnxruntime#17235
    monkeypatch.setattr(session.ort, "get_available_providers", lambda: [session.TENSORRT, session.CPU])
    monkeypatch.setattr(
        session.ort, "InferenceSession", lambda *_, **given: SimpleNamespace(disable_fallback=list, **given)
    )
    assert session.open_session(graph, gpu=True).providers[0][1]["trt_int8_enable"] is int8


@pytest.mark.parametrize("command", ["run", "doctor"])
def test_windows_refuses_a_station_in_one_line(monkeypatch, command):
    monkeypatch.setattr(cli, "sys", SimpleNamespace(platform="win32"))
    result = CliRunner().invoke(cli.main, [command])
    assert (result.exit_code, result.output.count("\n"), "needs Linux" in result.output) == (1, 1, True)


@pytest.mark.parametrize("source", ["usb", "0", "picamera", "csi"])
def test_a_mac_refuses_a_boards_camera(monkeypatch, source):
    monkeypatch.setattr(sources, "sys", SimpleNamespace(platform="darwin"))
    with pytest.raises(CameraError, match="needs Linux"):
        open_camera(source)


def test_only_the_doctor_imports_what_windows_lacks():
    unix = {"fcntl", "grp", "pwd", "pty", "resource", "syslog", "termios", "tty"}
    needy = set()
    for path in (path for folder in ("device", "train", "export") for path in (ROOT / folder).rglob("*.py")):
        for node in ast.parse(path.read_bytes()).body:
            names = [each.name for each in node.names] if isinstance(node, ast.Import) else []
            if unix & {*names, getattr(node, "module", None)}:
                needy.add(path.name)
    assert needy == {"service_user.py"}
