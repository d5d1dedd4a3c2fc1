"""A torch network as a system, which gets the trainer, resuming, DDP and checkpoints."""

import shutil
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from safetensors.torch import load_file

from harness.core.documents import Documents
from harness.core.processes import rank
from harness.core.settings import SystemSettings
from harness.core.system import Fit, Scores, System, Timing
from harness.store.records import Training
from harness.training import ranks
from harness.training.estimate import estimate
from harness.training.hardware import Hardware
from harness.training.inference import predict
from harness.training.network import Network
from harness.training.settings import TrainingSettings
from harness.training.snapshots import WEIGHTS
from harness.training.trainer import Trainer


class NeuralSystem(System):
    """A subclass names its `Network`."""

    version: ClassVar[int] = 1  # of the trainer
    Settings: ClassVar[type[SystemSettings]] = TrainingSettings
    Network: ClassVar[type[Network]]
    distributed = True
    network: Any

    def resolve(self, explicit: Collection[str]) -> dict[str, Any]:
        return {"precision": self.hardware.precision}

    def is_too_small_for_bf16(self) -> bool:
        """On a CPU each new shape needs a kernel built, which small work does not repay."""
        return False

    @cached_property
    def hardware(self) -> Hardware:
        hardware = Hardware.choose(self.settings)
        is_open = self.settings.precision == "auto" and hardware.device == "cpu"
        if is_open and self.is_too_small_for_bf16():
            return replace(hardware, precision="fp32")
        return hardware

    def build(self, blank: bool) -> Any:
        """The network before training. A `blank` one is about to be given stored weights."""
        torch.manual_seed(self.seed)
        return self.Network(self.settings)

    def create(self) -> None:
        self.network = self.build(blank=False)

    def fit(self, job: Fit) -> Training:
        ranks.join(self.hardware.place, job.folder.name)
        self.create()
        self.network.shared = job.shared
        training, best = Trainer(self.network, self.hardware, job, self.seed).run()
        if rank() == 0:
            self.store(job, best / WEIGHTS)
        return training

    def store(self, job: Fit, weights: Path) -> None:
        """Fill the checkpoint. Of several ranks, only the first does."""
        shutil.copyfile(weights, job.checkpoint / WEIGHTS)

    def probe(self, job: Fit) -> Timing:
        self.create()
        return estimate(self.network, self.hardware, job, self.seed)

    def load(self, checkpoint: Path) -> None:
        self.network = self.build(blank=True)
        self.network.load_state_dict(load_file(checkpoint / WEIGHTS))
        self.network.to(self.hardware.place)

    def score(self, documents: Documents, picks: int) -> list[Scores]:
        return predict(self.network, self.hardware, documents, picks, self.hardware.token_budget)

    def truncated(self, documents: Documents) -> np.ndarray:
        return self.network.truncated(documents)

    def cuda(self) -> Any:
        return self.hardware.cuda
