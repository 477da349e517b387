import re
import shlex
import shutil
import subprocess
from pathlib import Path

import click
import pytest

from catchsort.cli import main
from catchsort.settings import load_settings

SYSTEMD = Path(__file__).parents[2] / "systemd"
UNITS = ["catchsort.service", "catchsort-dashboard.service"]


def values(unit, key):
    return re.findall(rf"^{key}=(.*)$", (SYSTEMD / unit).read_text(), re.MULTILINE)


@pytest.mark.parametrize(("unit", "drop_in"), [*((unit, None) for unit in UNITS), (UNITS[0], "jetson.conf")])
def test_units_verify_and_are_rated_three_or_better(unit, drop_in, tmp_path):
    path = shutil.copytree(SYSTEMD, tmp_path, dirs_exist_ok=True) / unit
    if drop_in:
        (tmp_path / f"{unit}.d").mkdir()
        shutil.copy(SYSTEMD / drop_in, tmp_path / f"{unit}.d")
    verified = subprocess.run(["systemd-analyze", "verify", path], capture_output=True, text=True)
    assert (verified.returncode, unit in verified.stderr) == (0, False), verified.stderr
    rated = subprocess.run(
        ["systemd-analyze", "security", "--offline=true", path], capture_output=True, text=True
    )
    assert float(re.search(r"exposure level for \S+: (\d+\.\d)", rated.stdout)[1]) <= 3.0


@pytest.mark.parametrize("unit", UNITS)
def test_units_use_commands_and_flags_that_exist(unit):
    for line in values(unit, r"Exec\w+"):
        _env, _catchsort, name, *words = shlex.split(line)
        command = main.get_command(click.Context(main), name)
        flags = {flag for parameter in command.params for flag in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= flags


def test_the_working_directory_is_writable():  # gpiozero#1130
    assert values(UNITS[0], "WorkingDirectory") == [f"/var/lib/{values(UNITS[0], 'StateDirectory')[0]}"]


@pytest.mark.parametrize("everything_on", [False, True])
def test_the_example_settings_load(tmp_path, everything_on):
    text = (SYSTEMD / "catchsort.toml").read_text()
    (tmp_path / "catchsort.toml").write_text(
        re.sub(r"^#(?=\S)", "", text, flags=re.M) if everything_on else text
    )
    settings = load_settings(tmp_path / "catchsort.toml")
    assert [str(settings.state)] == values(UNITS[0], "WorkingDirectory")
    assert (settings.gate is not None, settings.broker is not None) == (everything_on, everything_on)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--board", "toaster"], "pi, jetson or other"),
        (["--wheels"], "needs a value"),
        (["--wheels", "empty"], "not a folder made by"),
        (["--gpu-wheel", "missing.whl"], "no such file"),
    ],
)
def test_a_refused_install_is_one_line_and_leaves_no_files(tmp_path, arguments, cause):
    command = [SYSTEMD / "install.sh", "--root", tmp_path, *arguments]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n"), cause in result.stderr) == (1, 1, True)
    assert not [path for path in tmp_path.rglob("*") if not path.is_dir()]
