"""Trains the hands network and writes it where the station opens it."""

import logging
from pathlib import Path

import click
import torch

from catchsort.vision.table.network import NETWORK
from catchsort_train.hands.network import HandsNetwork, loss_terms
from catchsort_train.hands.samples import Samples
from catchsort_train.unet.fit import batch, fit
from catchsort_train.unet.int8 import write_int8

BATCH = 8


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--steps", default=7000)
@click.option("--checkpoint", type=Path, default="build/hands.pt", help="Delete it to start afresh.")
def main(data: Path, steps: int, checkpoint: Path) -> None:
    """DATA holds the folders shrimp-outlines, shrimp and crabs."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("catchsort_train").setLevel(logging.INFO)
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    samples, network = Samples(data), HandsNetwork()

    def loss() -> torch.Tensor:
        pixels, maps = batch(samples.draw() for _ in range(BATCH))
        return loss_terms(network(pixels), maps)

    fit(network, loss, steps, checkpoint)
    write_int8(network, [samples.draw()[0].copy() for _ in range(200)], NETWORK, ["maps"])


if __name__ == "__main__":
    main()
