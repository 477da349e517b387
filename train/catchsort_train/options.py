"""The user's choices for a fit."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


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
    thorough: bool = False
    """Search a head's settings as widely as its paper does."""
    kernel: str | None = None
    impute: str | None = None
    scale: str = "standard"
