"""Tiny data sets that any recipe can learn, and a way to run commands on them."""

import json

import cv2
import numpy as np
from click.testing import CliRunner

from catchsort.cli import main
from catchsort.data.tables import write_table


def catchsort(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def catchsort_json(*arguments, status=0):
    """One value for each line of output."""
    return [json.loads(line) for line in catchsort(*arguments, "--json", status=status).stdout.splitlines()]


def photo_set(folder, animals=16, photos=2):
    """Sick animals are dark with pale spots, females are broad, and there are three lakes."""
    rng, rows = np.random.default_rng(0), []
    folder.mkdir(parents=True, exist_ok=True)
    for animal in range(animals):
        sick, female = animal % 2, animal // 2 % 2
        for photo in range(photos):
            image = rng.normal((190, 120, 40), 3, (120, 160, 3)).astype(np.uint8)
            colour = rng.normal((30, 40, 90) if sick else (150, 210, 230), 6).tolist()
            cv2.ellipse(image, (80, 60), (52, 26 if female else 13), rng.uniform(-15, 15), 0, 360, colour, -1)
            for x, y in rng.integers((55, 55), (105, 66), (4 * sick, 2)).tolist():
                cv2.circle(image, (x, y), 3, (200, 220, 240), -1)
            # Freckles, or the audit would rightly take two of these ellipses for copies.
            freckles = cv2.resize(rng.normal(1, 0.1, (20, 26)), (160, 120))[..., None]
            image = np.where(image[..., 2:] > 65, image * freckles, image).clip(0, 255).astype(np.uint8)
            cv2.imwrite(str(folder / f"{animal}-{photo}.png"), image)
            labels = ("healthy", "sick")[sick], ("male", "female")[female]
            rows.append([f"{animal}-{photo}.png", animal, *labels, f"Lake {'ABC'[animal % 3]}"])
    write_table(folder / "labels.csv", ["file", "animal", "health", "sex", "lake"], rows)
    return folder


def measurement_table(path, animals=40, effect=6.0):
    """Two rows for each animal, males first, with a few gaps. Females are wider by `effect`."""
    rng, rows = np.random.default_rng(0), []
    for animal in range(animals):
        female, size = animal >= animals // 2, rng.normal(40, 3, 3)
        for _ in range(2):
            values = (size + rng.normal(0, 0.05, 3) + (0, 3 * effect * female, 0)).round(2).tolist()
            values[2] = "NA" if len(rows) % 9 == 0 else values[2]
            rows.append([len(rows) + 1, f"C{animal}", "MF"[female], *values, 2025 + animal % 2])
    write_table(path, ["", "Crab ID", "Sex", "length", "width", "mass (g)", "season"], rows)
    return path
