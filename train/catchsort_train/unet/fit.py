"""Trains a small network from scratch on one core."""

import logging
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from catchsort.core.system.process import tune_for_training

log = logging.getLogger(__name__)

RATE = 0.006
MOMENTUM = 0.92
WEIGHT_DECAY = 0.03
WARM_UP = 40
DECAY_SHARE = 0.7
"""The rate falls to nearly nothing over this last share of the steps."""


def batch(samples: Iterable[tuple[Any, ...]]) -> list[Tensor]:
    """A tensor for each field of the samples. The first field is the picture."""
    pixels, *rest = (torch.from_numpy(np.array(field, np.float32)) for field in zip(*samples, strict=True))
    return [pixels.contiguous(memory_format=torch.channels_last), *rest]


def fit(network: nn.Module, loss: Callable[[], Tensor], steps: int, checkpoint: Path) -> None:
    """`loss` draws a batch and gives the terms to sum. Training goes on from `checkpoint` if it exists."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    tune_for_training()
    network.to(memory_format=torch.channels_last)
    # The last layers are the ones with a bias.
    kernels = [m.weight for m in network.modules() if isinstance(m, nn.Conv2d) and m.bias is None]
    rest = [p for p in network.parameters() if all(p is not kernel for kernel in kernels)]
    adam = torch.optim.Adam(rest, betas=(0.9, 0.99), fused=True)
    momenta, done = [torch.zeros_like(kernel) for kernel in kernels], 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        network.load_state_dict(saved["network"])
        done = saved["step"]
    losses = []
    for step in range(done + 1, steps + 1):
        terms = loss()
        network.zero_grad()
        terms.sum().backward()  # type: ignore[no-untyped-call]
        rate = RATE * min((step - done) / WARM_UP, 1, 0.01 + (1 - step / steps) / DECAY_SHARE)
        adam.param_groups[0]["lr"] = rate
        adam.step()
        _muon_step(kernels, momenta, rate)
        losses.append(terms.detach().numpy())
        if step % 250 == 0 or step == steps:
            log.info("step %d, %.0f s of CPU: %s", step, time.process_time(), np.mean(losses, 0).round(3))
            torch.save({"network": network.state_dict(), "step": step}, checkpoint)
            losses.clear()
    network.eval()


@torch.no_grad()
def _muon_step(kernels: list[Tensor], momenta: list[Tensor], rate: float) -> None:
    """Muon: momentum made orthogonal. Torch's own takes no convolutions, and needs bfloat16 to be quick."""
    for kernel, momentum in zip(kernels, momenta, strict=True):
        assert kernel.grad is not None
        momentum.lerp_(kernel.grad, 1 - MOMENTUM)
        update = kernel.grad.lerp(momentum, MOMENTUM).flatten(1)
        update /= update.norm() + 1e-9
        for _ in range(5):
            gram = update @ update.T
            update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
        kernel.mul_(1 - rate * WEIGHT_DECAY).sub_(update.view(kernel.shape), alpha=3 * rate)
