"""The training loop that all networks share."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.utils.data import DataLoader
from tqdm import tqdm

from catchsort.core.errors import ModelError
from catchsort.core.files import replacing
from catchsort.core.threads import usable_cores
from catchsort.core.types import Task
from catchsort_train.examples import Example
from catchsort_train.fitting import FitOptions, fingerprint
from catchsort_train.network.batches import Batches
from catchsort_train.network.classifier import Classifier
from catchsort_train.network.plan import NetworkPlan
from catchsort_train.network.team import Team, join_team

log = logging.getLogger(__name__)

MOST_DEFAULT_EPOCHS = 40
VIEWS_ON_GPU, VIEWS_IN_FULL_PRECISION = 8, 0.5
"""Multiples of the recipe's views, which are for a CPU with bfloat16."""
WARM_UP = 0.15
HEAD_RATE = 1e-3
GPU_WORKERS = 8


@dataclass
class Progress:
    """What a checkpoint holds besides the weights."""

    epochs_done: int = 0
    finished: bool = False


def fine_tune(
    plan: NetworkPlan, examples: Sequence[Example], tasks: Sequence[Task], options: FitOptions, work: Path
) -> Classifier:
    """The trained network, on the CPU. It goes on from a checkpoint in `work` made with the same inputs."""
    checkpoint = work / f"checkpoint-{fingerprint(plan, examples, tasks, options)}.pt"
    torch.manual_seed(options.seed)
    pretrained = not options.from_scratch
    backbone = plan.load(options.weights, pretrained=pretrained and not checkpoint.exists())
    network = Classifier(backbone, tasks, plan.frozen_through if pretrained else None)
    with join_team() as team:
        batches = Batches(examples, tasks, plan.input, options, options.batch_size or plan.batch_size, team)
        epochs = options.epochs or default_epochs(plan, len(examples), team)
        trainer = Trainer(network, plan, options, team)
        progress = trainer.restore(checkpoint)
        while not progress.finished:
            loss = trainer.run_epoch(batches, progress.epochs_done, epochs)
            progress.epochs_done += 1
            progress.finished = progress.epochs_done >= epochs or loss < (options.stop_at_loss or 0)
            if team.rank == 0:
                trainer.save(checkpoint, progress)
                shared = f", {team.size} processes" if team.size > 1 else ""
                log.info("Epoch %d of %d%s: loss %.3f", progress.epochs_done, epochs, shared, loss)
    return network.cpu().eval()


def default_epochs(plan: NetworkPlan, examples: int, team: Team) -> int:
    """About as long on any hardware, unless the data set is too small to gain from that."""
    pace = (
        VIEWS_ON_GPU if team.device.type == "cuda" else 1 if team.low_precision else VIEWS_IN_FULL_PRECISION
    )
    return min(MOST_DEFAULT_EPOCHS, math.ceil(pace * plan.views / examples))


class Trainer:
    def __init__(self, network: Classifier, plan: NetworkPlan, options: FitOptions, team: Team) -> None:
        self._network = network.to(team.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._shared = nn.parallel.DistributedDataParallel(network) if team.size > 1 else network
        self._team, self._seed = team, options.seed
        body = [parameter for parameter in network.backbone.parameters() if parameter.requires_grad]
        adamw = (options.optimizer or plan.optimizer) == "adamw"
        groups = [
            {"params": body, "peak": plan.adamw_rate if adamw else plan.sgd_rate},
            {"params": list(network.heads.parameters()), "peak": HEAD_RATE},
        ]
        self._optimizer = (
            torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
            if adamw
            else torch.optim.SGD(groups, momentum=0.9, weight_decay=1e-4)
        )
        self._scaler = torch.GradScaler(team.device.type, enabled=team.low_precision == torch.float16)

    def run_epoch(self, batches: Batches, epoch: int, epochs: int) -> float:
        """The epoch's mean loss."""
        device = self._team.device
        steps = range(epoch * batches.per_epoch, (epoch + 1) * batches.per_epoch)
        workers = min(GPU_WORKERS, usable_cores()) if device.type == "cuda" else 0
        loader = DataLoader(batches, batch_size=None, sampler=steps, num_workers=workers)
        torch.manual_seed(hash((self._seed, epoch, self._team.rank)))
        self._shared.train()
        total = torch.zeros((), device=device)
        shown = tqdm(
            loader, f"Epoch {epoch + 1}", len(steps), leave=False, disable=bool(self._team.rank) or None
        )
        for step, batch in zip(steps, shown, strict=True):
            pixels, targets, weights = (tensor.to(device) for tensor in batch)
            for group in self._optimizer.param_groups:
                group["lr"] = group["peak"] * _rate((step + 0.5) / (epochs * batches.per_epoch))
            with self._team.mixed_precision():
                odds = self._shared(pixels)
            loss = nn.functional.binary_cross_entropy_with_logits(odds, targets, weights)
            self._optimizer.zero_grad()
            self._scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
            self._scaler.step(self._optimizer)
            self._scaler.update()
            # Less what soft targets cost even a perfect network, so that a stopping rule can be met.
            total += loss.detach() - nn.functional.binary_cross_entropy(targets, targets, weights)
        mean = self._team.mean(total / len(steps))
        if not math.isfinite(mean):
            raise ModelError("training diverged; try --optimizer adamw")
        return mean

    def save(self, checkpoint: Path, progress: Progress) -> None:
        state: dict[str, Any] = {"network": self._network.state_dict(), "progress": vars(progress)}
        if not progress.finished:
            state |= {"optimizer": self._optimizer.state_dict(), "scaler": self._scaler.state_dict()}
        with replacing(checkpoint) as file:
            torch.save(state, file)

    def restore(self, checkpoint: Path) -> Progress:
        if not checkpoint.exists():
            return Progress()
        try:
            state = torch.load(checkpoint, self._team.device, weights_only=True)
        except Exception as error:
            raise ModelError(f"{checkpoint}: damaged; delete it to train from the start") from error
        self._network.load_state_dict(state["network"])
        progress = Progress(**state["progress"])
        if not progress.finished:
            self._optimizer.load_state_dict(state["optimizer"])
            self._scaler.load_state_dict(state["scaler"])
        log.info("Resuming after epoch %d", progress.epochs_done)
        return progress


def _rate(done: float) -> float:
    """A straight rise, then half a cosine down."""
    return (
        done / WARM_UP if done < WARM_UP else 0.5 + 0.5 * math.cos(math.pi * (done - WARM_UP) / (1 - WARM_UP))
    )
