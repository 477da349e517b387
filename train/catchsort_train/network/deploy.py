"""The network as a station runs it: probabilities, novelty and evidence from one pass."""

from collections.abc import Sequence

from torch import Tensor, nn

from catchsort_train.network.classifier import Classifier
from catchsort_train.network.novelty import Novelty, describe, novelties


class Deployed(nn.Module):
    """Of the network's heads it keeps those that are named: an aid has done its work."""

    weight: Tensor
    bias: Tensor

    def __init__(self, network: Classifier, novelty: Sequence[Novelty], heads: Sequence[str]) -> None:
        super().__init__()
        self.network, self.novelty, self.heads = network, nn.ModuleList(novelty), heads
        weight, bias = network.folded_heads()
        self.register_buffer("weight", weight.contiguous())
        self.register_buffer("bias", bias)
        self.outputs = [*heads, "novelty", *(["evidence"] if "health" in heads else [])]

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        maps, columns = self.network.maps(pixels), self.network.columns
        # The heads are linear, so the odds are the mean of the odds at each place: those are the evidence.
        local = maps[-1].permute(0, 2, 3, 1) @ self.weight + self.bias
        odds = local.mean((1, 2))
        outputs = {head: _probability(odds[:, columns[head]]) for head in self.heads}
        outputs["novelty"] = novelties(self.novelty, describe(maps))
        if "health" in self.heads:
            sick = local[..., columns["health"].start].relu()
            peak = sick.amax((1, 2), keepdim=True).clamp(min=1.0)
            outputs["evidence"] = sick / peak * outputs["health"][:, None, None]
        return tuple(outputs.values())


class Features(nn.Module):
    """The pooled last stage in place of the heads, for a recipe that brings its own."""

    outputs = ("features", "novelty")

    def __init__(self, network: Classifier, novelty: Sequence[Novelty]) -> None:
        super().__init__()
        self.network, self.novelty = network, nn.ModuleList(novelty)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.network.maps(pixels)
        description = describe(maps)
        return maps[-1].mean((2, 3)), novelties(self.novelty, description)


def _probability(odds: Tensor) -> Tensor:
    return odds[:, 0].sigmoid() if odds.shape[1] == 1 else odds.softmax(1)
