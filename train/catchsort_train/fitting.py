"""The user's choices for a fit, and the name under which its results are cached."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from catchsort.core.types import Task
from catchsort_train.examples import Example


@dataclass(frozen=True)
class FitOptions:
    """The user's choices. None leaves one to the recipe."""

    seed: int = 0
    epochs: int | None = None
    optimizer: Literal["adamw", "sgd"] | None = None
    batch_size: int | None = None
    weights: Path | None = None
    """Pretrained weights on disk, for a host without a network."""
    from_scratch: bool = False
    stop_at_loss: float | None = None
    balance: bool = True
    """Weigh the classes so that the rarer counts as much as the commoner."""
    augment: bool = True
    frozen: bool = False
    """A head learns from the pretrained network's features, with no fine-tuning."""
    search: bool = True
    kernel: str | None = None
    impute: str | None = None
    scale: str = "standard"


def fingerprint(
    recipe: object, examples: Sequence[Example], tasks: Sequence[Task], options: FitOptions
) -> str:
    """Names what is cached, so that it is used again only for the same inputs."""
    digest = hashlib.sha256(repr((recipe, tuple(tasks), options)).encode())
    for example in examples:
        digest.update(repr([example.hides_sex, *(example.label(task) for task in tasks)]).encode())
        digest.update(example.view.image[::4, ::4].tobytes())
    return digest.hexdigest()[:12]
