"""Systems that start from a pretrained encoder: its files, its tokenizer and its weights."""

from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import nn

from harness.core.errors import InputError
from harness.core.hub import content_of, model_folder
from harness.data.vocabulary import Vocabulary
from harness.models.encoder import Encoder, EncoderConfig, load_encoder, read_config
from harness.training.network import Network
from harness.training.neural_system import NeuralSystem


class PretrainedSystem(NeuralSystem):
    """A subclass says which part of the `encoder` its network is built on."""

    needs: ClassVar[tuple[str, ...]] = ("subwords", "oracle")

    def pretrained(self) -> tuple[nn.Module, dict[str, Any]]:
        """The pretrained part, and the blueprint from which `blank` rebuilds it."""
        raise NotImplementedError

    def blank(self) -> nn.Module:
        raise NotImplementedError

    @cached_property
    def vocabulary(self) -> Vocabulary:  # type: ignore[override]
        return Vocabulary.of_encoder(model_folder(self.settings.encoder))

    def download(self) -> None:
        folder = model_folder(self.settings.encoder)
        size = read_config(folder).vocabulary
        if self.vocabulary.tokenizer.get_vocab_size() > size:
            raise InputError(
                f"The tokenizer in {folder} has more tokens than the encoder's {size:,}. Save the "
                "two together."
            )

    def identity(self) -> dict[str, Any]:
        folder = model_folder(self.settings.encoder)
        return {"encoder": content_of(folder), "vocabulary": self.vocabulary.key}

    def describe(self) -> dict[str, Any]:
        encoder, papers = self.settings.encoder, self.Settings.model_fields["encoder"].default
        return {"encoder": encoder, "stand_in": Path(encoder).name != Path(papers).name}

    def build(self, blank: bool) -> Network:
        if blank:
            pretrained = self.blank()
        else:
            pretrained, self.blueprint = self.pretrained()
        torch.manual_seed(self.seed)
        return self.Network(self.settings, pretrained, self.vocabulary.special_ids)


class EncoderSystem(PretrainedSystem):
    """Its network fine-tunes a whole pretrained encoder."""

    def encoder_changes(self) -> dict[str, Any]:
        """What its settings change in the encoder's configuration."""
        return self.settings.model_dump(include={"dropout", "attention_dropout", "checkpointing"})

    @property
    def config(self) -> EncoderConfig:
        if self.blueprint:
            return EncoderConfig(**self.blueprint)
        return read_config(model_folder(self.settings.encoder), **self.encoder_changes())

    def download(self) -> None:
        self.config  # noqa: B018  (a bad setting is an error now)
        super().download()

    def describe(self) -> dict[str, Any]:
        facts = super().describe()
        return facts | {"stand_in": facts["stand_in"] or self.config.extended}

    def pretrained(self) -> tuple[nn.Module, dict[str, Any]]:
        encoder = load_encoder(model_folder(self.settings.encoder), **self.encoder_changes())
        return encoder, encoder.config.model_dump(mode="json")

    def blank(self) -> nn.Module:
        with torch.device("meta"):
            encoder = Encoder(self.config)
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
