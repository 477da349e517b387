"""Checks that a model file gives the same verdicts on other processors, under qemu-user.

    python scripts/emulate.py MODEL.onnx [PHOTO or FOLDER]... [--cpu pi4|pi5|haswell]...

Needs a Debian host with `apt install qemu-user`. Debian's arm64 Python and the arm64 wheels are unpacked into
a cache folder; nothing is installed on the host.
"""

import json
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

import click

PROJECT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "catchsort" / "arm64"
ARM_CPUS = {"pi4": ("cortex-a72", "0xd08"), "pi5": ("cortex-a76", "0xd0b")}
"""Each board's core, and its Arm part number."""
VERDICT = ("health", "sex", "lane")
DRAWN_ANIMALS = 24
Lines = list[dict[str, Any]]


def unpack_arm_python() -> Path:
    root, apt = CACHE / "root", CACHE / "apt"
    if not (root / "complete").exists():
        for folder in ("lists", "archives"):
            (apt / folder / "partial").mkdir(parents=True, exist_ok=True)
        (apt / "status").touch()
        private = {
            "APT::Architecture": "arm64",
            "APT::Architectures": "arm64",
            "Dir::State": apt,
            "Dir::State::status": apt / "status",
            "Dir::Cache": apt,
        }
        get = ["apt-get", "-qq", *(f"--option={name}={value}" for name, value in private.items())]
        subprocess.run([*get, "update"], check=True, stdout=sys.stderr)
        download = ["install", "--download-only", "--no-install-recommends", "python3", "libstdc++6"]
        subprocess.run([*get, *download], check=True, stdout=sys.stderr)
        for package in (apt / "archives").glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
        if not (root / "lib").exists():
            (root / "lib").symlink_to("usr/lib")
        (root / "complete").touch()
    return root


def unpack_arm_wheels(root: Path) -> Path:
    """The station's dependencies, as the `pi` extra chooses them."""
    wheels, project = CACHE / "wheels", (PROJECT / "pyproject.toml").read_text()
    built_from = wheels / "pyproject.toml"
    if not built_from.exists() or built_from.read_text() != project:
        version = (root / "usr/bin/python3").resolve().name.removeprefix("python")
        platforms = [f"--platform=manylinux{glibc}_aarch64" for glibc in ("2014", "_2_24", "_2_27", "_2_28")]
        target = ["--target", str(wheels), "--python-version", version, "--only-binary=:all:", *platforms]
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--no-warn-conflicts"]
        subprocess.run([*pip, *target, f"{PROJECT}[pi]"], check=True, stdout=sys.stderr)
        built_from.write_text(project)
    return wheels


def describe_processor(root: Path, part: str) -> None:
    """onnxruntime crashes on the host's x86 /proc/cpuinfo. qemu prefers a file below `root` to the host's."""
    identity = {"implementer": "0x41", "architecture": 8, "variant": "0x0", "part": part, "revision": 1}
    fields = "".join(f"CPU {name} : {value}\n" for name, value in identity.items())
    (root / "proc").mkdir(exist_ok=True)
    cores = (
        f"processor : {number}\nFeatures : fp asimd\n{fields}\n" for number in range(os.cpu_count() or 1)
    )
    (root / "proc" / "cpuinfo").write_text("".join(cores))


def emulator(cpu: str) -> tuple[list[str], list[Path | str]]:
    """The command that starts Python on this processor, and where its packages lie."""
    if cpu == "haswell":  # AVX2 without VNNI
        features = "Haswell-noTSX,-pcid,-x2apic,-tsc-deadline,-invpcid"
        return ["qemu-x86_64", "-cpu", features, sys.executable], [sysconfig.get_path("purelib")]
    root = unpack_arm_python()
    core, part = ARM_CPUS[cpu]
    describe_processor(root, part)
    python = ["qemu-aarch64", "-L", str(root), "-cpu", core, str(root / "usr/bin/python3")]
    return python, [unpack_arm_wheels(root)]


def classify(python: list[str], packages: list[Path | str], arguments: list[str]) -> Lines:
    path = os.pathsep.join(map(str, [PROJECT / "device", *packages]))
    command = [*python, "-m", "catchsort", "classify", "--json", *arguments]
    result = subprocess.run(command, env={**os.environ, "PYTHONPATH": path}, stdout=subprocess.PIPE)
    if result.returncode:
        raise click.ClickException(f"classify failed under {' '.join(python)}")
    return [json.loads(line) for line in result.stdout.splitlines()]


def draw_photos(folder: Path) -> None:
    import cv2
    import numpy as np

    from catchsort.simulator.drawn.crayfish import draw_crayfish
    from catchsort.simulator.scene import COLOURS

    rng = np.random.default_rng(0)
    for number in range(DRAWN_ANIMALS):
        view = draw_crayfish(rng, sick=number % 2 == 0, female=number % 4 < 2, length=200)
        photo = np.where(np.atleast_3d(view.mask) > 127, view.image, np.uint8(COLOURS["blue"]))
        photo = cv2.copyMakeBorder(photo, 40, 40, 40, 40, cv2.BORDER_CONSTANT, value=COLOURS["blue"])
        cv2.imwrite(str(folder / f"{number:02}.png"), photo)


def report(cpu: str, native: Lines, emulated: Lines) -> bool:
    pairs = list(zip(native, emulated, strict=True))
    differing = [(here, there) for here, there in pairs if any(here[key] != there[key] for key in VERDICT)]
    gap = max(abs((here[p] or 0) - (there[p] or 0)) for here, there in pairs for p in ("health_p", "sex_p"))
    same = len(pairs) - len(differing)
    click.echo(
        f"{cpu}: {same} of {len(pairs)} verdicts are the same; probabilities differ by {gap:.4f} at most"
    )
    for here, there in differing:
        click.echo(f"  here:  {json.dumps(here)}\n  there: {json.dumps(there)}")
    return not differing


@click.command(help=__doc__)
@click.argument("model", type=click.Path(exists=True, dir_okay=False))
@click.argument("photos", nargs=-1, type=click.Path(exists=True))
@click.option(
    "--cpu", "cpus", multiple=True, type=click.Choice([*ARM_CPUS, "haswell"]), default=["pi4", "pi5"]
)
def main(model: str, photos: tuple[str, ...], cpus: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory() as drawn:
        if not photos:
            draw_photos(Path(drawn))
        arguments = [model, *(photos or [drawn])]
        native = classify([sys.executable], [], arguments)
        agreed = [report(cpu, native, classify(*emulator(cpu), arguments)) for cpu in cpus]
    sys.exit(not all(agreed))


if __name__ == "__main__":
    main()
