"""What is shipped, rather than the checkout, holds all that a station needs."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import cv2

from tests.support.animals import animal


def test_the_wheel_classifies_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, Path(__file__).parents[1]]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
        assert any(name.endswith(".js") for name in wheel.namelist())
    cv2.imwrite(str(tmp_path / "photo.png"), animal().image)
    script = f"import sys, catchsort.cli as c; assert c.__file__.startswith({str(site)!r}); "
    script += "sys.modules['torch'] = None; c.main()"
    command = [
        sys.executable,
        "-c",
        script,
        "classify",
        site / "catchsort/model/demo.onnx",
        "photo.png",
        "--json",
    ]
    output = subprocess.check_output(command, cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(site)})
    assert json.loads(output)["demo"] is True
