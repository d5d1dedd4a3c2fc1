"""The best and the latest state of a training. A kill at any moment leaves a consistent pair."""

import logging
import shutil
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from harness.core.files import is_intact, seal
from harness.measure.cost import Cost
from harness.store.records import Validation

log = logging.getLogger(__name__)
WEIGHTS = "model.safetensors"
_OPTIMIZER = "optimizer.safetensors"
_STATE = "state.json"


class State(BaseModel):
    """With the weights and the optimizer, all that a resumed training needs."""

    step: int = 0
    tokens: int = 0
    token_budget: int
    execution: dict[str, Any] = {}  # as the settings asked
    resumed_with: list[str] = []
    backend: str = ""
    loss_sum: float = 0.0  # since the last validation
    loss_steps: int = 0
    validations: list[Validation] = []
    cost: Cost | None = None

    @property
    def best(self) -> Validation | None:
        """By mean ROUGE; the earlier on a tie."""
        return max(self.validations, key=lambda v: v.mean, default=None)


def save_tensors(tensors: dict[str, Tensor], path: Path) -> None:
    # Copies, since tied weights and cuDNN's flat buffers share storage.
    copies = {name: t.detach().to("cpu", copy=True).contiguous() for name, t in tensors.items()}
    try:
        save_file(copies, path)
    except SafetensorError as error:
        raise OSError(f"Cannot write {path}: {error}") from None


class Snapshots:
    """Each is a sealed folder named for its step. Older ones go only once a newer one is sealed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def save(self, state: State, network: nn.Module, optimizer: torch.optim.Optimizer) -> None:
        latest = self._at(state.step)
        latest.mkdir(parents=True, exist_ok=True)
        save_tensors(network.state_dict(), latest / WEIGHTS)
        moments = optimizer.state_dict()["state"]
        flat = {f"{i}.{name}": t for i, each in moments.items() for name, t in each.items()}
        save_tensors(flat, latest / _OPTIMIZER)
        (latest / _STATE).write_text(state.model_dump_json())
        seal(latest)
        kept = {latest, self.best(state)}
        for other in set(self.folder.glob("step-*")) - kept:
            shutil.rmtree(other)

    def latest(self) -> State | None:
        """The newest state that is intact, and whose best snapshot is too."""
        for folder in sorted(self.folder.glob("step-*"), reverse=True):
            if is_intact(folder):
                state = State.model_validate_json((folder / _STATE).read_bytes())
                if self.best(state) == folder or is_intact(self.best(state)):
                    return state
            log.warning("Passing over %s, which is unfinished or damaged", folder.name)
        return None

    def best(self, state: State) -> Path:
        return self._at(state.best.step if state.best else state.step)

    def restore(self, state: State, network: nn.Module, optimizer: torch.optim.Optimizer) -> None:
        network.load_state_dict(load_file(self._at(state.step) / WEIGHTS))
        moments: dict[int, dict[str, Tensor]] = {}
        for key, tensor in load_file(self._at(state.step) / _OPTIMIZER).items():
            index, name = key.split(".")
            moments.setdefault(int(index), {})[name] = tensor.clone()
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})

    def _at(self, step: int) -> Path:
        return self.folder / f"step-{step:08d}"
