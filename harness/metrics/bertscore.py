"""BERTScore (Zhang et al. 2020): F1 of each token's cosine with its nearest in the other text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from harness.core.errors import InputError
from harness.core.hub import content_of, model_folder
from harness.core.metric import Metric, Sentences
from harness.core.settings import Settings
from harness.data.vocabulary import Vocabulary
from harness.models.embedding import between_marks, token_states
from harness.models.encoder import PackedEncoder, load_encoder, read_config
from harness.training.hardware import Hardware
from harness.training.settings import HardwareSettings

_ENGLISH, _MULTILINGUAL = "FacebookAI/roberta-base", "google-bert/bert-base-multilingual-cased"
# Those that the authors found to agree best with people.
_BEST_LAYERS = {
    "roberta-base": 10,
    "roberta-large": 17,
    "bert-base-uncased": 9,
    "bert-base-multilingual-cased": 9,
    "distilbert-base-uncased": 5,
    "xlm-roberta-base": 9,
    "deberta-xlarge-mnli": 40,
}
_CHARACTERS_AT_ONCE = 200_000


class BertScoreSettings(Settings):
    model: str | None = None
    """A Hub name or a folder. By default RoBERTa, or under `unicode` a multilingual BERT."""
    layer: int | None = Field(None, ge=1)
    """The layer whose states are compared. By default the authors' choice, or else the last."""
    prefix_space: bool = False
    """Read a text as if a space came first, as `bert-score` did before transformers 5."""


class BertScore(Metric):
    Settings = BertScoreSettings

    def __init__(self, settings: BertScoreSettings, profile: str) -> None:
        super().__init__(settings, profile)
        self.model = settings.model or (_MULTILINGUAL if profile == "unicode" else _ENGLISH)
        files = model_folder(self.model, weights=False)
        layers = read_config(files, attention="own").layers
        self.layer = settings.layer or min(_BEST_LAYERS.get(Path(self.model).name, layers), layers)
        if self.layer > layers:
            raise InputError(f"{self.model} has {layers} layers. Lower bertscore.layer.")
        self.vocabulary = Vocabulary.of_encoder(files)

    def signature(self) -> dict[str, Any]:
        spaced = {"prefix_space": True} if self.settings.prefix_space else {}
        return {"model": self.model, "layer": self.layer} | spaced

    def identity(self) -> dict[str, str]:
        return {"model": content_of(model_folder(self.model)), "vocabulary": self.vocabulary.key}

    def score(
        self,
        summaries: Sequence[Sentences],
        references: Sequence[Sequence[Sentences]],
        articles: Sequence[Sentences],
    ) -> np.ndarray:
        found, values = [*map(_text, summaries)], np.zeros(len(summaries))
        wanted = [tuple(map(_text, each)) for each in references]
        for rows in _sharing_references(found, wanted):
            states = self._states([text for row in rows for text in (found[row], *wanted[row])])
            best = [
                torch.stack([_f1(states[found[row]], states[text]) for text in wanted[row]]).max()
                for row in rows
            ]
            values[rows] = torch.stack(best).cpu().numpy()
        return 100 * values

    @cached_property
    def _hardware(self) -> Hardware:
        return Hardware.choose(HardwareSettings(precision="fp32"))

    @cached_property
    def _encoder(self) -> PackedEncoder:
        encoder = load_encoder(model_folder(self.model), attention="own", layers=self.layer)
        return encoder.eval().to(self._hardware.place)

    def _states(self, texts: list[str]) -> dict[str, Tensor]:
        """Of unit length. Each distinct text is encoded once."""
        texts, vocabulary = [*dict.fromkeys(texts)], self.vocabulary
        spaced = [" " * (self.settings.prefix_space and bool(text)) + text for text in texts]
        inputs = [
            between_marks(each.ids, vocabulary.special_ids, self._encoder.config.max_tokens)
            for each in vocabulary.tokenizer.encode_batch_fast(spaced, add_special_tokens=False)
        ]
        states = token_states(self._encoder, self._hardware, inputs)
        return {texts[number]: F.normalize(each) for number, each in states}


def _text(sentences: Sentences) -> str:
    return " ".join(sentences).strip()


def _sharing_references(found: list[str], wanted: list[tuple[str, ...]]) -> Iterator[list[int]]:
    """Rows whose states fit in memory together, with all summaries of a document in one lot."""
    documents = defaultdict(list)
    for row, references in enumerate(wanted):
        documents[references].append(row)
    lot, size = list[int](), 0
    for references, rows in documents.items():
        size += sum(map(len, references))
        for row in rows:
            lot.append(row)
            size += len(found[row])
            if size > _CHARACTERS_AT_ONCE * (1 if row == rows[-1] else 2):
                yield lot
                lot, size = [], 0
    if lot:
        yield lot


def _f1(summary: Tensor, reference: Tensor) -> Tensor:
    """CLS and SEP may be a token's nearest, and are themselves no part of a mean."""
    cosines = summary @ reference.T
    precision, recall = cosines[1:-1].amax(1).mean(), cosines[:, 1:-1].amax(0).mean()
    return (2 * precision * recall / (precision + recall)).nan_to_num(0.0)
