"""The processes that `torchrun` gives one training. With a single one, all this is idle."""

import os
from datetime import timedelta
from inspect import signature
from typing import Any

import torch
import torch.distributed as distributed
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from harness.core.processes import rank, world_size

_PATIENCE = timedelta(hours=2)  # the others wait while the first rank scores the training before


def join(device: torch.device, training: str) -> None:
    """Meet the other ranks at torchrun's store, under a name for this training."""
    if world_size() > 1:
        if device.type == "cuda":
            torch.cuda.set_device(device)
        store = distributed.TCPStore(
            os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]), timeout=_PATIENCE
        )
        attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
        distributed.init_process_group(
            "nccl" if device.type == "cuda" else "gloo",
            store=distributed.PrefixStore(f"{training}/{attempt}", store),
            rank=rank(),
            world_size=world_size(),
            timeout=_PATIENCE,
        )


def replicated(module: nn.Module) -> nn.Module:
    """DDP averages only what is trainable when it wraps, so wrap anew for each phase."""
    if world_size() == 1:
        return module
    # A buffer is its rank's own, as DQN's memory is. Older releases have another name for that.
    names = {"forward_sync_buffers"} & signature(DistributedDataParallel).parameters.keys()
    unsynced: dict[str, Any] = dict.fromkeys(names or ["broadcast_buffers"], False)
    return DistributedDataParallel(module, find_unused_parameters=True, **unsynced)


def summed(values: Tensor) -> Tensor:
    if world_size() > 1:
        values = values.clone()
        distributed.all_reduce(values)
    return values
