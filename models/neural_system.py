"""A network as a system: its pretrained part, its training and its checkpoint."""

import shutil
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar

import torch
from safetensors.torch import load_file
from torch import nn

from harness.checkpoint import Checkpoint
from harness.data.documents import Documents
from harness.data.vocabulary import Vocabulary
from harness.digest import digest, file_digest
from harness.errors import InputError
from harness.files import seal
from harness.hub import model_folder
from harness.measure.meter import Meter
from harness.processes import rank
from harness.results import Training
from harness.system import Estimate, Fit, Scores, TrainedSystem
from models import ranks
from models.encoder import Encoder, EncoderConfig, load_encoder, read_config
from models.estimate import estimate
from models.hardware import Hardware
from models.inference import predict
from models.network import Network
from models.snapshots import WEIGHTS
from models.trainer import Trainer


class NeuralSystem(TrainedSystem):
    """A subclass names its `Network`, and says what pretrained part that is built on."""

    Network: ClassVar[type[Network]]
    network: Any

    def pretrained(self) -> tuple[nn.Module, dict[str, Any]]:
        """The pretrained part, and the blueprint from which `blank` rebuilds it."""
        raise NotImplementedError

    def blank(self, blueprint: dict[str, Any]) -> nn.Module:
        raise NotImplementedError

    @cached_property
    def hardware(self) -> Hardware:
        return Hardware.choose(self.settings)

    def fetch(self) -> dict[str, Any]:
        folder = model_folder(self.settings.encoder)
        size = read_config(folder).vocabulary
        self.vocabulary = Vocabulary.of_encoder(folder)
        if self.vocabulary.tokenizer.get_vocab_size() > size:
            raise InputError(
                f"The tokenizer in {folder} has more tokens than the encoder's {size:,}. Save the "
                "two together."
            )
        self.settings = self.settings.model_copy(update={"precision": self.hardware.precision})
        return {"encoder": _content_of(folder), "vocabulary": self.vocabulary.key}

    def create(self) -> dict[str, Any]:
        """Build the network as it is before training, and return its blueprint."""
        pretrained, blueprint = self.pretrained()
        torch.manual_seed(self.seed)
        self.network = self.Network(self.settings, pretrained, self.vocabulary.special_ids)
        return blueprint

    def fit(self, job: Fit) -> Training:
        ranks.join(self.hardware.device, job.folder.name)
        blueprint = self.create()
        self.network.shared = job.shared
        training, best = Trainer(self.network, self.hardware, job, self.seed).run()
        if rank() == 0:
            folder = job.folder / "checkpoint"
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            shutil.copyfile(best / WEIGHTS, folder / WEIGHTS)
            self.vocabulary.copy_to(folder)
            settings = self.settings.model_dump(mode="json")
            if sentences := self.for_length(self.settings.label_sentences).get("sentences"):
                settings["sentences"] = sentences
            Checkpoint(system=self.name, settings=settings, blueprint=blueprint).write(folder)
            seal(folder)
        return training

    def probe(self, job: Fit) -> Estimate:
        self.create()
        return estimate(self.network, self.hardware, job, self.seed)

    def load(self, checkpoint: Path) -> None:
        blank = self.blank(Checkpoint.read(checkpoint).blueprint)
        self.vocabulary = Vocabulary(checkpoint)
        self.network = self.Network(self.settings, blank, self.vocabulary.special_ids)
        self.network.load_state_dict(load_file(checkpoint / WEIGHTS))
        self.network.to(self.hardware.device)

    def score(self, documents: Documents, picks: int) -> list[Scores]:
        return predict(self.network, self.hardware, documents, picks, self.hardware.token_budget)

    def truncated(self, documents: Documents) -> int:
        return int(self.network.truncated(documents).sum())

    def meter(self) -> Meter:
        return self.hardware.meter()


class EncoderSystem(NeuralSystem):
    """Its network fine-tunes a whole pretrained encoder."""

    def encoder_changes(self) -> dict[str, Any]:
        """What its settings change in the encoder's configuration."""
        return self.settings.model_dump(include={"dropout", "attention_dropout", "checkpointing"})

    def fetch(self) -> dict[str, Any]:
        config = read_config(model_folder(self.settings.encoder), **self.encoder_changes())
        self.extended = config.extended
        return super().fetch()

    def pretrained(self) -> tuple[nn.Module, dict[str, Any]]:
        encoder = load_encoder(model_folder(self.settings.encoder), **self.encoder_changes())
        return encoder, encoder.config.model_dump(mode="json")

    def blank(self, blueprint: dict[str, Any]) -> nn.Module:
        with torch.device("meta"):
            encoder = Encoder(EncoderConfig(**blueprint))
        # `to_empty` would import sympy, which takes half a second.
        empty = {name: torch.empty(weight.shape) for name, weight in encoder.state_dict().items()}
        encoder.load_state_dict(empty, assign=True)
        return encoder


class BertSystem(EncoderSystem):
    """Its encoder keeps dense attention, over `max_tokens`."""

    sentence_encoder = "BERT"

    def encoder_changes(self) -> dict[str, Any]:
        dense = {"attention": "dense", "max_tokens": self.settings.max_tokens}
        return super().encoder_changes() | dense


@cache
def _content_of(folder: Path) -> str:
    files = [folder / name for name in ("config.json", "model.safetensors", "pytorch_model.bin")]
    found = [file_digest(file) for file in files if file.is_file()]
    if len(found) < 2:
        raise InputError(f"{folder} has no weights. Add {files[1].name} or {files[2].name}.")
    return digest(found)
