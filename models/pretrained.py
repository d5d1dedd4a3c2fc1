"""Systems that start from a pretrained encoder: its files, its tokenizer and its weights."""

from collections.abc import Collection
from functools import cached_property
from math import inf
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import nn

from harness.core.errors import InputError
from harness.core.hub import content_of, model_folder
from harness.core.settings import SystemSettings
from harness.core.system import System
from harness.data.vocabulary import Vocabulary
from harness.models.encoder import (
    EncoderConfig,
    blank_encoder,
    load_encoder,
    read_config,
    takes_our_attention,
)
from harness.models.settings import EncoderSettings
from harness.training.network import Network
from harness.training.neural_system import NeuralSystem

_NAMES = {"bert": "BERT", "roberta": "RoBERTa", "longformer": "Longformer"}


class PretrainedSystem(System):
    """It has the setting `encoder`, and reads that encoder's subwords."""

    needs: ClassVar[tuple[str, ...]] = ("subwords", "oracle")

    @property
    def configuration(self) -> Path:
        """The encoder's folder, which may have no weights yet."""
        return model_folder(self.settings.encoder, weights=False)

    @cached_property
    def vocabulary(self) -> Vocabulary:  # type: ignore[override]
        return Vocabulary.of_encoder(self.configuration)

    def download(self) -> None:
        size = read_config(self.configuration).vocabulary
        if self.vocabulary.tokenizer.get_vocab_size() > size:
            raise InputError(
                f"The tokenizer in {self.configuration} has more tokens than the encoder's "
                f"{size:,}. Save the two together."
            )

    def identity(self) -> dict[str, Any]:
        """The weights come last, once all else has been checked."""
        folder = model_folder(self.settings.encoder)
        return {"encoder": content_of(folder), "vocabulary": self.vocabulary.key}

    def describe(self) -> dict[str, Any]:
        encoder, papers = self.settings.encoder, self.Settings.model_fields["encoder"].default
        return {"encoder": encoder, "stand_in": Path(encoder).name != Path(papers).name}


class TransferSystem(PretrainedSystem, NeuralSystem):
    """A subclass says which part of the encoder its network is built on."""

    def pretrained(self) -> tuple[nn.Module, dict[str, Any]]:
        """The pretrained part, and the blueprint from which `blank` rebuilds it."""
        raise NotImplementedError

    def blank(self) -> nn.Module:
        raise NotImplementedError

    def build(self, blank: bool) -> Network:
        if blank:
            pretrained = self.blank()
        else:
            pretrained, self.blueprint = self.pretrained()
        torch.manual_seed(self.seed)
        return self.Network(self.settings, pretrained, self.vocabulary.special_ids)


class EncoderSystem(TransferSystem):
    """Its network fine-tunes a whole pretrained encoder, by default under its own attention."""

    Settings: ClassVar[type[SystemSettings]] = EncoderSettings

    def encoder_changes(self) -> dict[str, Any]:
        """What its settings change in the encoder's configuration."""
        names = {
            "dropout",
            "attention_dropout",
            "checkpointing",
            "max_tokens",
            "attention",
            "window",
        }
        changes = self.settings.model_dump(include=names, exclude_none=True)
        layers = getattr(self.settings, "encoder_layers", None)
        return {"attention": "own"} | changes | ({"layers": layers} if layers else {})

    @cached_property
    def config(self) -> EncoderConfig:
        if self.blueprint:
            return EncoderConfig(**self.blueprint)
        return read_config(self.configuration, **self.encoder_changes())

    def resolve(self, explicit: Collection[str]) -> dict[str, Any]:
        """A default pattern of attention yields to an encoder that keeps its own."""
        settled, changes = super().resolve(explicit), self.encoder_changes()
        if not self.blueprint:
            if hasattr(self.settings, "attention") and not takes_our_attention(self.configuration):
                own = {"attention": "own", "window": None}
                settled |= {name: value for name, value in own.items() if name not in explicit}
            if "layers" in changes and changes["layers"] > read_config(self.configuration).layers:
                raise InputError(
                    f"{self.settings.encoder} has fewer layers than encoder_layers. Lower it."
                )
            changes = {name: settled.get(name, value) for name, value in changes.items()}
            read_config(self.configuration, **{k: v for k, v in changes.items() if v is not None})
        return settled

    def is_too_small_for_bf16(self) -> bool:
        if (self.settings.steps or inf) >= 100:
            return False
        return (self.config if self.blueprint else read_config(self.configuration)).width <= 128

    def describe(self) -> dict[str, Any]:
        facts, config = super().describe(), self.config
        facts["stand_in"] |= config.extended
        kind = _NAMES.get(config.architecture, config.architecture) or self.sentence_encoder
        facts["sentence_encoder"] = f"{kind} {config.layers}x{config.width}"
        facts["sentence_encoder"] += ", extended" * config.extended
        if config.attention == "own":
            facts["sentence_encoder"] += ", its own attention"
            ran = (
                f"{config.architecture}'s own attention, over {config.max_tokens:,} tokens at once"
            )
            facts["differences"] = "; ".join(filter(None, [self.differences, ran]))
        return facts

    def pretrained(self) -> tuple[nn.Module, dict[str, Any]]:
        encoder = load_encoder(model_folder(self.settings.encoder), **self.encoder_changes())
        return encoder, encoder.config.model_dump(mode="json")

    def blank(self) -> nn.Module:
        return blank_encoder(self.config)


class BertSystem(EncoderSystem):
    """A BERT, a RoBERTa or a Longformer has dense attention in it, over all of `max_tokens`."""

    sentence_encoder = "BERT"

    def encoder_changes(self) -> dict[str, Any]:
        is_dense = not self.blueprint and takes_our_attention(self.configuration)
        return super().encoder_changes() | ({"attention": "dense"} if is_dense else {})
