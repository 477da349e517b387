"""The training loop that all networks share."""

import logging
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn
from tqdm import tqdm

from catchsort.core.disk.files import replacing
from catchsort.core.errors import ModelError
from catchsort_export.progress import report
from catchsort_train.network.batches import Batches, excess_loss
from catchsort_train.network.classifier import Classifier
from catchsort_train.network.processes import Processes
from catchsort_train.options import FitOptions

log = logging.getLogger(__name__)

WARM_UP = 0.15
HEAD_RATE = 1e-3


@dataclass
class Progress:
    """What a checkpoint holds besides the weights."""

    epochs_done: int = 0
    finished: bool = False


class Trainer:
    def __init__(self, network: Classifier, options: FitOptions, processes: Processes, rate: float) -> None:
        self._network = network.to(processes.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._shared = nn.parallel.DistributedDataParallel(network) if processes.size > 1 else network
        self._processes, self._options = processes, options
        body = [parameter for parameter in network.backbone.parameters() if parameter.requires_grad]
        groups = [
            {"params": body, "peak": rate},
            {"params": list(network.heads.parameters()), "peak": HEAD_RATE},
        ]
        self._optimizer = (
            torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
            if options.optimizer == "adamw"
            else torch.optim.SGD(groups, momentum=0.9, weight_decay=1e-4)
        )
        self._scaler = torch.GradScaler(
            processes.device.type, enabled=processes.low_precision == torch.float16
        )

    def run(self, batches: Batches, epochs: int, checkpoint: Path, stage: str, level: int) -> None:
        """It goes on from the checkpoint, if any. `stage` and `level` are for progress and the log."""
        progress = self._restore(checkpoint)
        while not progress.finished:
            report(stage, progress.epochs_done / epochs)
            loss = self.run_epoch(batches, progress.epochs_done, epochs)
            progress.epochs_done += 1
            progress.finished = progress.epochs_done >= epochs or loss < (self._options.stop_at_loss or 0)
            if self._processes.rank == 0:
                self._save(checkpoint, progress)
                shared = f", {self._processes.size} processes" if self._processes.size > 1 else ""
                log.log(level, "Epoch %d of %d%s: loss %.3f", progress.epochs_done, epochs, shared, loss)

    def run_epoch(self, batches: Batches, epoch: int, epochs: int) -> float:
        """The epoch's mean loss."""
        device, rank = self._processes.device, self._processes.rank
        steps = range(epoch * batches.per_epoch, (epoch + 1) * batches.per_epoch)
        torch.manual_seed(hash((self._options.seed, epoch, rank)))
        self._shared.train()
        total = torch.zeros((), device=device)
        for step in tqdm(steps, f"Epoch {epoch + 1} of {epochs}", leave=False, disable=bool(rank) or None):
            inputs, targets = batches[step]
            for group in self._optimizer.param_groups:
                group["lr"] = group["peak"] * _rate((step + 0.5) / (epochs * batches.per_epoch))
            with self._processes.mixed_precision():
                odds = self._shared(inputs.to(device))
            loss = excess_loss(odds, self._network.columns, targets)
            self._optimizer.zero_grad()
            self._scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
            self._scaler.step(self._optimizer)
            self._scaler.update()
            total += loss.detach()
        mean = self._processes.mean(total / len(steps))
        if not math.isfinite(mean):
            raise ModelError("training diverged; try --optimizer adamw")
        return mean

    def _save(self, checkpoint: Path, progress: Progress) -> None:
        state: dict[str, Any] = {"network": self._network.state_dict(), "progress": vars(progress)}
        if not progress.finished:
            state |= {"optimizer": self._optimizer.state_dict(), "scaler": self._scaler.state_dict()}
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
        with replacing(checkpoint) as file:
            torch.save(state, file)

    def _restore(self, checkpoint: Path) -> Progress:
        if not checkpoint.exists():
            return Progress()
        try:
            state = torch.load(checkpoint, self._processes.device, weights_only=True)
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
