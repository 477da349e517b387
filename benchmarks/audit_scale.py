"""Times `catchsort audit` on drawn photos, a tenth of which are flipped, turned and brightened copies.

Usage: python benchmarks/audit_scale.py [PHOTOS]
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

SIDE = 512


def draw(rng: np.random.Generator) -> np.ndarray:
    image = cv2.resize(rng.integers(40, 200, (5, 5, 3), np.uint8), (SIDE, SIDE))
    centres, axes = rng.integers(0, SIDE, (120, 2)).tolist(), rng.integers(3, 36, (120, 2)).tolist()
    for centre, size, colour in zip(centres, axes, rng.integers(0, 220, (120, 3)).tolist(), strict=True):
        cv2.ellipse(image, centre, size, colour[0], 0, 360, colour, -1)
    return image


def write_photos(folder: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    for label in ("healthy", "sick"):
        (folder / label).mkdir()
    for index in range(count * 9 // 10):
        image, own = draw(rng), folder / rng.choice(["healthy", "sick"])
        cv2.imwrite(str(own / f"{index}.jpg"), image)
        if index % 9 == 0:
            turn = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), rng.uniform(0, 360), rng.uniform(0.85, 1.2))
            copy = cv2.warpAffine(cv2.flip(image, 1), turn, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
            cv2.imwrite(
                str(own / f"{index}-copy.jpg"), cv2.convertScaleAbs(copy, alpha=rng.uniform(0.7, 1.4))
            )


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_photos(Path(folder), count)
        start = time.monotonic()
        output = subprocess.check_output([sys.executable, "-m", "catchsort", "audit", folder, "--json"])
        seconds = time.monotonic() - start
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = usage.ru_utime + usage.ru_stime
    sources = [{Path(file).stem.split("-")[0] for file in group} for group in json.loads(output)["groups"]]
    wrong = sum(len(own) > 1 for own in sources)
    print(f"{count} photos: {seconds:.0f} s, {cpu:.0f} s of CPU, {usage.ru_maxrss >> 10} MB")
    print(f"{len(sources) - wrong} of {count // 10} copies found; {wrong} groups join different photos")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20_000)
