"""BERTSUMEXT (Liu and Lapata 2019): BERT over the first 512 wordpieces, under a Transformer."""

from typing import ClassVar, Literal

from pydantic import Field

from harness.models.encoder import PackedEncoder
from harness.models.framing import Framer
from harness.models.layers import Classifier, Transformer
from harness.models.pretrained import BertSystem
from harness.models.settings import SMALL_ENCODER, TaggerSettings
from harness.models.tagger import Tagger


class BertSumExtSettings(TaggerSettings):
    blocking: bool = True
    batch: int = Field(36, ge=1)
    steps: int | None = Field(50_000, ge=2)
    epochs: float = Field(20.0, gt=0)
    # The authors' 2e-3 x min(step^-0.5, step x 10,000^-1.5) peaks at 2e-5.
    rate: float = Field(2e-5, gt=0)
    warmup_steps: int = Field(10_000, ge=0)
    decay: Literal["none", "linear", "inverse-root"] = "inverse-root"
    weight_decay: float = Field(0.0, ge=0)
    validate_every: int = Field(1000, ge=1)
    max_tokens: int = Field(512, ge=16, le=4096)
    """The wordpieces read. A sentence can be chosen if its CLS is among them."""


class BertSumExtNetwork(Tagger):
    def __init__(
        self, settings: BertSumExtSettings, pretrained: PackedEncoder, special_ids: dict[str, int]
    ) -> None:
        super().__init__(settings, pretrained, special_ids)
        config = pretrained.config
        self.framer = Framer(
            config,
            special_ids["cls"],
            special_ids["sep"],
            alternating_segments=True,
            reach=settings.max_tokens,
        )
        self.document_encoder = Transformer(
            config.width,
            settings.depth,
            settings.heads,
            settings.ffn,
            settings.dropout,
            pre_norm=True,
        )
        self.classifier = Classifier(config.width)


class BertSumExt(BertSystem):
    Settings = BertSumExtSettings
    Network = BertSumExtNetwork
    document_encoder = "Transformer"
    fidelity = "adapted"
    differences = (
        "Gradients clipped; no attention dropout in BERT; the one checkpoint with the best "
        "validation ROUGE is tested; trigrams are of stemmed words"
    )
    scales: ClassVar = {
        "small": {
            **{"encoder": SMALL_ENCODER, "ffn": 512, "batch": 8, "steps": 1000, "epochs": 2},
            **{"rate": 3e-4, "warmup_steps": 80, "decay": "linear"},
            **{"validate_every": 250, "validation_documents": 400},
        },
        "demo": {
            **{"encoder": SMALL_ENCODER, "ffn": 256, "batch": 4, "steps": 24, "epochs": 3},
            **{"rate": 5e-4, "warmup_steps": 4, "validate_every": 8, "validation_documents": 32},
        },
    }
