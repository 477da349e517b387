"""How unlike the training animals a view is: a Mahalanobis distance on pooled features."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

COMPONENTS = 48
ALIKE = 0.25
RIVAL_WEIGHT = 4


def describe(maps: Sequence[Tensor]) -> Tensor:
    """Pooled features of the two stages before the last, which fine-tuning narrows to its own question."""
    return torch.cat([features.mean((2, 3)) for features in maps[-3:-1]], dim=1)


def novelties(tasks: Iterable[nn.Module], description: Tensor) -> Tensor:
    """A column for each task: its distance, plus how much likelier the view is among another task's animals.

    Varied photos make so broad a Gaussian that it would take in another species, which the other task knows.
    """
    distances = torch.stack([task(description) for task in tasks], 1)
    if distances.shape[1] == 1:
        return distances
    surprise = distances + torch.tensor([task.breadth for task in tasks])
    return distances + RIVAL_WEIGHT * (surprise - surprise.amin(1, keepdim=True) - ALIKE).relu()


class Novelty(nn.Module):
    """A Gaussian with a few main directions and one variance for all others. Usual views score about 1."""

    mean: Tensor
    gain: Tensor
    directions: Tensor

    def __init__(self, descriptions: Tensor) -> None:
        super().__init__()
        mean, deviation = descriptions.mean(0), descriptions.std(0)
        gain = 1 / (deviation + 0.05 * deviation.mean() + 1e-6)
        _, singular, directions = torch.linalg.svd((descriptions - mean) * gain, full_matrices=False)
        variance = singular**2 / len(descriptions)
        kept = min(COMPONENTS, len(descriptions) // 4, len(mean) // 2)
        rest = variance[kept:].sum() / (len(mean) - kept) + 1e-6
        # Shrinking along each main direction leaves that direction's own variance in force.
        shrink = (1 - rest / variance[:kept]).clamp(min=0).sqrt()
        spread = torch.cat([variance[:kept].clamp(min=rest), rest.expand(len(mean) - kept)]) / gain**2
        self.breadth = float(spread.log().mean())
        self.register_buffer("mean", mean)
        self.register_buffer("gain", gain / (rest * len(mean)).sqrt())
        self.register_buffer("directions", (directions[:kept].T * shrink).contiguous())

    def forward(self, description: Tensor) -> Tensor:
        scaled = (description - self.mean) * self.gain
        along = scaled @ self.directions
        distance: Tensor = (scaled * scaled).sum(1) - (along * along).sum(1)
        return distance
