"""HSASRL (Mohsen et al. 2020): the HSSAS network, started on labels and finished by REINFORCE."""

from typing import ClassVar

import numpy as np
from pydantic import Field
from torch import Tensor

from harness.baselines.hssas import HSSAS, HSSASNetwork, HSSASSettings
from harness.core.documents import Documents
from harness.models.words.layout import Text
from harness.models.words.policy import Reward, policy_loss
from harness.models.words.system import DEMO, SMALL, VECTORS_DIFFER
from harness.training.schedule import Opening


class HSASRLSettings(HSSASSettings):
    steps: int | None = Field(18_000, ge=2)
    epochs: float = Field(5.0, gt=0)
    rate: float = Field(1e-4, gt=0)
    """The learning rate of the policy gradient."""
    supervised_rate: float = Field(1e-3, gt=0)
    """The learning rate of the cross-entropy start."""
    supervised_steps: int = Field(9000, ge=0)
    """The first steps, which train on the oracle's labels."""
    samples: int = Field(20, ge=2)
    """The extracts sampled for a document."""


class HSASRLNetwork(HSSASNetwork):
    def opening(self) -> Opening:
        return Opening("supervised", self.settings.supervised_steps, self.settings.supervised_rate)

    def collate_training(
        self, documents: Documents, phase: str, rng: np.random.Generator
    ) -> tuple[Text, Tensor | Reward]:
        if phase == "supervised":
            return super().collate_training(documents, phase, rng)
        return self.collate(documents), Reward.of(documents)

    def loss(self, batch: tuple[Text, Tensor | Reward]) -> Tensor:
        (text, teacher), settings = batch, self.settings
        if isinstance(teacher, Tensor):
            return super().loss(batch)
        return policy_loss(
            self(text), teacher, settings.samples, settings.label_sentences, exploration=0
        )


class HSASRL(HSSAS):
    Settings = HSASRLSettings
    Network = HSASRLNetwork
    fidelity = "from description"
    differences = (
        f"{VECTORS_DIFFER}; built from the abstract: the HSSAS network, a cross-entropy start, "
        "then REINFORCE against the samples' mean reward, with sizes and rates of our choosing"
    )
    scales: ClassVar = {
        "small": SMALL
        | {"units": 32, "steps": 900, "supervised_steps": 450}
        | {"supervised_rate": 2e-3, "rate": 1e-3},
        "demo": DEMO | {"units": 16, "supervised_steps": 9, "supervised_rate": 2e-3, "rate": 1e-3},
    }
