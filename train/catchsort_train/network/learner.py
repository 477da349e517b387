"""Fine-tunes one network on any part of a data set."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import onnx
import torch
from torch import Tensor

from catchsort.core.types import Floats
from catchsort.model.scores.scoring import NO_LABEL
from catchsort.model.spec import output_name
from catchsort_export.convert import to_onnx
from catchsort_export.progress import part
from catchsort_train.cache import fingerprint
from catchsort_train.data.prepared import LOOKS, Learner
from catchsort_train.network.batches import Batches, head_widths, targets_for
from catchsort_train.network.classifier import Classifier
from catchsort_train.network.deploy import Deployed, Features
from catchsort_train.network.lessons import Lessons
from catchsort_train.network.loop import Trainer
from catchsort_train.network.novelty import Novelty, describe
from catchsort_train.network.plan import NetworkPlan
from catchsort_train.network.processes import Processes, join_processes
from catchsort_train.network.surgery import fold_layer_scales

MOST_DEFAULT_EPOCHS = 40
VIEWS_ON_GPU, VIEWS_IN_FULL_PRECISION = 8, 0.5
"""Multiples of the recipe's views, which are for a CPU with bfloat16."""
KEPT_VIEWS = 10_000, 40_000
"""Past the first, each look serves two epochs; past the second, as many as it must. One takes 29 kB."""
VIEWS_FOR_NOVELTY, MOST_FOR_NOVELTY = 3, 1000
BATCH = 16


@dataclass
class NetworkLearner(Learner):
    plan: NetworkPlan

    def graph(self, chosen: Floats) -> onnx.ModelProto:
        return self._to_onnx(self._deployed(self.train(chosen), chosen))

    def feature_graph(self, chosen: Floats) -> onnx.ModelProto:
        """A graph to `features` and `novelty`, for a recipe that brings its own heads."""
        network = self._untrained().eval() if self.options.frozen else self.train(chosen)
        return self._to_onnx(Features(network, self._novelty(network, chosen)))

    def looks(self, chosen: Floats, unseen: Floats) -> dict[str, Floats]:
        deployed = self._deployed(self.train(chosen, final=False), chosen).to(self._processes.device)
        with torch.no_grad():
            batches = [deployed(batch) for look in range(LOOKS) for batch in self._inputs(unseen, look)]
        outputs = zip(deployed.outputs, map(torch.cat, zip(*batches, strict=True)), strict=True)
        return {
            name: own.reshape(LOOKS, -1, *own.shape[1:]).cpu().numpy()
            for name, own in outputs
            if name != "evidence"
        }

    def train(self, chosen: Floats, *, final: bool = True) -> Classifier:
        """The trained network. It goes on from a checkpoint that was made with the same inputs."""
        plan, options, processes, lessons = self.plan, self.options, self._processes, self._lessons
        network = self._untrained()
        with part(0, 0.5):
            prepared = lessons.keep(network, processes)
        options = replace(options, optimizer=options.optimizer or plan.optimizer)
        trainer = Trainer(
            network, options, processes, plan.adamw_rate if options.optimizer == "adamw" else plan.sgd_rate
        )
        targets = targets_for(self.data, lessons, chosen, balance=options.balance)
        batches = Batches(lessons, targets, chosen, options, options.batch_size or plan.batch_size, processes)
        checkpoint = self.work / f"checkpoint-{fingerprint(self.data.digest, plan, options, chosen)}.pt"
        stage = "Learning" if final else "Trying the recipe on animals that it has not seen"
        with part(0.5 * prepared, 1):
            trainer.run(batches, self._epochs, checkpoint, stage, logging.INFO if final else logging.DEBUG)
        return network.eval()

    @cached_property
    def _processes(self) -> Processes:
        return join_processes()

    @cached_property
    def _epochs(self) -> int:
        """The same for every fit on this data, so that each fold's model is as sure of itself as the last."""
        return self.options.epochs or default_epochs(self.plan, len(self.data.samples), self._processes)

    @cached_property
    def _lessons(self) -> Lessons:
        few, many = (math.ceil(views / len(self.data.samples)) for views in KEPT_VIEWS)
        looks = min(self._epochs, max(few, self._epochs // 2), many)
        return Lessons(self.data, self.options, looks, guarded=self.plan.guarded and self.options.augment)

    def _untrained(self) -> Classifier:
        torch.manual_seed(self.options.seed)
        pretrained = not self.options.from_scratch
        heads = head_widths(self.data, self._lessons, aided=self.plan.guarded)
        backbone = self.plan.load(self.options.weights, pretrained=pretrained)
        return Classifier(backbone, heads, self.plan.frozen_through if pretrained else None)

    def _inputs(self, items: Floats, looks: Floats | int) -> Iterator[Tensor]:
        looks = np.broadcast_to(looks, items.shape)
        for start in range(0, len(items), BATCH):
            own = slice(start, start + BATCH)
            yield self._lessons.inputs(items[own], looks[own]).to(self._processes.device)

    def _novelty(self, network: Classifier, chosen: Floats) -> list[Novelty]:
        """For each task, what the varied views that have its label are like."""

        @cache  # tasks often have their labels on the same photos
        def fitted(own: tuple[int, ...]) -> Novelty:
            numbers = np.arange(min(VIEWS_FOR_NOVELTY * len(own), MOST_FOR_NOVELTY))
            items = np.random.default_rng(self.options.seed).permutation(own)[numbers % len(own)]
            with torch.no_grad(), self._processes.mixed_precision():
                maps = map(network.maps, self._inputs(items, 1 + numbers // len(own)))
                described = [describe([stage.float() for stage in stages]).cpu() for stages in maps]
            return Novelty(torch.cat(described))

        network.to(self._processes.device)
        labelled = (chosen[labels[chosen] != NO_LABEL] for labels in self.data.labels.values())
        return [fitted(tuple(own if len(own) else chosen)) for own in labelled]

    def _deployed(self, network: Classifier, chosen: Floats) -> Deployed:
        heads = [*map(output_name, self.data.tasks), *self._lessons.guards]
        return Deployed(network, self._novelty(network, chosen), heads).eval()

    def _to_onnx(self, module: Deployed | Features) -> onnx.ModelProto:
        fold_layer_scales(module.cpu())
        spec = self.data.input
        return to_onnx(module, torch.zeros(spec.height, spec.width, 3, dtype=torch.uint8), module.outputs)


def default_epochs(plan: NetworkPlan, photos: int, processes: Processes) -> int:
    """About as long on any hardware, unless the data set is too small to gain from that."""
    quick = 1 if processes.low_precision else VIEWS_IN_FULL_PRECISION
    pace = VIEWS_ON_GPU if processes.device.type == "cuda" else quick
    return min(MOST_DEFAULT_EPOCHS, math.ceil(pace * plan.views / photos))
