"""This process's device, and its place among those that train together under `torchrun`."""

import atexit
import gc
import os
from dataclasses import dataclass

import torch
import torch.distributed


@dataclass(frozen=True)
class Processes:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def low_precision(self) -> torch.dtype | None:
        """The type for mixed precision, where the hardware makes it quicker."""
        if self.device.type == "cuda":
            return (
                torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
            )
        return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None

    def mixed_precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, self.low_precision, enabled=self.low_precision is not None)

    def mean(self, value: torch.Tensor) -> float:
        if self.size > 1:
            torch.distributed.all_reduce(value)
        return float(value) / self.size


def own_device() -> torch.device:
    local = int(os.environ.get("LOCAL_RANK", "0"))
    return torch.device("cuda", local) if torch.cuda.is_available() else torch.device("cpu")


def join_processes() -> Processes:
    device = own_device()
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        return Processes(device)
    if not torch.distributed.is_initialized():
        if device.type == "cuda":
            torch.cuda.set_device(device)
        torch.distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
        atexit.register(_leave)
    return Processes(device, torch.distributed.get_rank(), torch.distributed.get_world_size())


def _leave() -> None:
    # A finished network would keep the group's threads alive, and they abort an interpreter that is closing.
    gc.collect()
    torch.distributed.destroy_process_group()
