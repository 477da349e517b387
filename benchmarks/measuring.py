"""Lengths of drawn animals against their truth, as Markdown rows: `python -m benchmarks.measuring`."""

import time
from collections.abc import Callable

import click
import cv2
import numpy as np

from catchsort.core.types import View
from catchsort.simulator.drawn.crab import draw_crab
from catchsort.simulator.drawn.crayfish import draw_crayfish
from catchsort.simulator.sprite import Sprite
from catchsort.vision.measure.size import measure_view

LENGTH = 140
KINDS: dict[str, Callable[[np.random.Generator], View]] = {
    "crayfish": lambda rng: draw_crayfish(rng, sick=False, female=rng.random() < 0.5, length=LENGTH),
    "crab": lambda rng: draw_crab(rng, width=LENGTH),
}


@click.command(help=__doc__)
@click.option("--seed", default=100)
@click.option("--animals", default=500)
def main(seed: int, animals: int) -> None:
    cv2.setNumThreads(1)
    click.echo("| animal | pixels long | null | median error | within 5% | worst | ms |\n" + "|---" * 7 + "|")
    for kind, draw in KINDS.items():
        rng = np.random.default_rng(seed)
        masks = [Sprite.turned(draw(rng), rng.uniform(0, 360), 0).mask * 255 for _ in range(animals)]
        for scale in (1, 0.5):
            small = [
                cv2.resize(mask, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for mask in masks
            ]
            views = [View(cv2.merge([mask] * 3), (mask > 127) * np.uint8(255)) for mask in small]
            began = time.thread_time()
            lengths = [length for view in views if (length := measure_view(view, 1 / scale).length_mm)]
            spent = 1000 * (time.thread_time() - began) / animals
            errors = np.abs(np.array(lengths) / LENGTH - 1)
            shares = 1 - len(lengths) / animals, np.median(errors), np.mean(errors <= 0.05), errors.max()
            cells = " | ".join(f"{share:.1%}" for share in shares)
            click.echo(f"| {kind} | {LENGTH * scale:g} | {cells} | {spent:.1f} |")


if __name__ == "__main__":
    main()
