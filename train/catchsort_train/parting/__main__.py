"""Trains the parting network and writes it where the station opens it."""

import logging
from pathlib import Path

import click
import torch

from catchsort.vision.segment.parting_network import NETWORK
from catchsort_train.parting.network import PartingNetwork, loss_terms
from catchsort_train.parting.photos import HELD_BACK
from catchsort_train.parting.samples import Samples
from catchsort_train.unet.fit import batch, fit
from catchsort_train.unet.int8 import write_int8

CALIBRATION_PICTURES = 200


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--steps", default=20_000)
@click.option("--checkpoint", type=Path, default="build/parting.pt", help="Delete it to start afresh.")
@click.option("--out", type=Path, default=NETWORK)
def main(data: Path, steps: int, checkpoint: Path, out: Path) -> None:
    """DATA holds the folders shrimp-outlines, shrimp and crabs."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("catchsort_train").setLevel(logging.INFO)
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    samples, network = Samples(data, HELD_BACK), PartingNetwork()

    def loss() -> torch.Tensor:
        pixels, *targets = batch(samples.draw_batch())
        return loss_terms(network(pixels), *targets)

    fit(network, loss, steps, checkpoint)
    pictures = [samples.draw().pixels for _ in range(CALIBRATION_PICTURES)]
    write_int8(network, pictures, out, ["shape", "place", "several"])


if __name__ == "__main__":
    main()
