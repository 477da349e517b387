"""The network as a station runs it: probabilities, novelty and evidence from one pass."""

from collections.abc import Sequence

import onnx
import torch
from torch import Tensor, nn

from catchsort.core.types import Floats
from catchsort.model.spec import InputSpec
from catchsort_export.convert import to_onnx
from catchsort_train.examples import Example, as_cases
from catchsort_train.network.classifier import Classifier
from catchsort_train.network.novelty import Novelty, describe, novelties
from catchsort_train.network.surgery import fold_layer_scales
from catchsort_train.network.team import Team, own_device

VIEWS_FOR_NOVELTY = 3
MOST_FOR_NOVELTY = 1000
BATCH = 16


class Deployed(nn.Module):
    weight: Tensor
    bias: Tensor

    def __init__(self, network: Classifier, novelty: Sequence[Novelty]) -> None:
        super().__init__()
        self.network, self.novelty = network, nn.ModuleList(novelty)
        weight, bias = network.folded_heads()
        self.register_buffer("weight", weight.contiguous())
        self.register_buffer("bias", bias)
        self.outputs = [*network.tasks, "novelty", *(["evidence"] if "health" in network.tasks else [])]

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        maps = self.network.maps(pixels)
        # The heads are linear, so the odds are the mean of the odds at each place: those are the evidence.
        local = maps[-1].permute(0, 2, 3, 1) @ self.weight + self.bias
        probability = local.mean((1, 2)).sigmoid()
        description = describe(maps)
        outputs = [*probability.unbind(1), novelties(self.novelty, description)]
        if "health" in self.network.tasks:
            health = self.network.tasks.index("health")
            sick = local[..., health].relu()
            peak = sick.amax((1, 2), keepdim=True).clamp(min=1.0)
            outputs.append(sick / peak * probability[:, health, None, None])
        return tuple(outputs)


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


def deployable_graph(
    network: Classifier, examples: Sequence[Example], spec: InputSpec, seed: int, *, features: bool = False
) -> onnx.ModelProto:
    novelty = []
    for task in network.tasks:
        cases = as_cases([example for example in examples if example.label(task) >= 0])
        rows, _ = cases.varied(spec, min(VIEWS_FOR_NOVELTY * len(cases), MOST_FOR_NOVELTY), seed)
        novelty.append(Novelty(_descriptions(network, rows)))
    fold_layer_scales(network)
    deployed = (Features if features else Deployed)(network.cpu(), novelty)
    return to_onnx(deployed, torch.zeros(spec.height, spec.width, 3, dtype=torch.uint8), deployed.outputs)


@torch.no_grad()
def _descriptions(network: Classifier, rows: Floats) -> Tensor:
    team = Team(own_device())
    network.to(team.device)
    batches = (
        torch.from_numpy(rows[start : start + BATCH]).to(team.device) for start in range(0, len(rows), BATCH)
    )
    with team.mixed_precision():
        return torch.cat(
            [describe([stage.float() for stage in network.maps(batch)]).cpu() for batch in batches]
        )
