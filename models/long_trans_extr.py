"""Long-Trans-Extr: section 3 of the paper, trained as in its section 4.3.

Equations 1 and 2 are the Longformer, 3 to 5 the document encoder, 6 the classifier and 7 the loss.
"""

from typing import ClassVar, Literal

from pydantic import Field
from torch import Tensor, nn

from harness.core.system import Fidelity
from harness.models.encoder import PackedEncoder
from harness.models.encoder.config import AttentionKind
from harness.models.framing import Framed, Framer
from harness.models.frozen_cache import encode_once
from harness.models.layers import Classifier, Transformer
from harness.models.pretrained import EncoderSystem
from harness.models.settings import SMALL_ENCODER, TaggerSettings
from harness.models.tagger import Tagger
from harness.training.network import Network
from harness.training.schedule import Opening, Phase


class LongTransExtrSettings(TaggerSettings):
    encoder: str = "allenai/longformer-base-4096"
    """A Hub name or a local folder: a Longformer, a BERT or RoBERTa to extend, or any encoder."""
    rate: float = Field(3e-5, gt=0)
    """The learning rate once the encoder trains too."""
    frozen_rate: float = Field(3e-3, gt=0)
    """The learning rate while the encoder is frozen."""
    frozen_damping: float = Field(0.1, gt=0, le=1)
    """The document encoder's share of `frozen_rate`. At base size, the paper's 1 collapses it."""
    frozen_steps: int = Field(1000, ge=0)
    """The first steps, in which only the document encoder and the classifier train."""
    frozen_words: bool = False
    """Never train the encoder's word embeddings, with which it can memorise a small corpus."""
    max_tokens: int = Field(4096, ge=16, le=16_384)
    """The most tokens that are read at once. An encoder with fewer positions reads windows."""
    overflow: Literal["windows", "truncate"] = "windows"
    """A longer document is read in overlapping windows, or cut off as in the paper."""
    attention: AttentionKind = "global+local"
    """Which tokens see which in the encoder. `own` is as it was pretrained."""
    window: int | None = Field(None, ge=2, multiple_of=2)
    """The sliding window, half on each side; by default the checkpoint's, or else 512."""


class LongTransExtrNetwork(Tagger):
    def __init__(
        self,
        settings: LongTransExtrSettings,
        pretrained: PackedEncoder,
        special_ids: dict[str, int],
    ) -> None:
        super().__init__(settings, pretrained, special_ids)
        width = pretrained.config.width
        reach = None if settings.overflow == "windows" else settings.max_tokens
        self.framer = Framer(pretrained.config, special_ids["cls"], reach=reach)
        self.document_encoder = Transformer(
            width, settings.depth, settings.heads, settings.ffn, settings.dropout
        )
        self.add_head(width)
        self.frozen = False

    def add_head(self, width: int) -> None:
        self.classifier = Classifier(width)

    def opening(self) -> Opening:
        return Opening("frozen", self.settings.frozen_steps, self.settings.frozen_rate)

    def before_step(self, phase: Phase, step: int) -> None:
        self.frozen = phase.name == "frozen"
        self.pretrained.requires_grad_(not self.frozen).train(not self.frozen)
        if self.settings.frozen_words:
            self.pretrained.words.requires_grad_(False)

    def rate_factors(self, phase: Phase) -> dict[nn.Module, float]:
        frozen = phase.name == "frozen"
        return {self.document_encoder: self.settings.frozen_damping if frozen else 1}

    def encode(self, batch: Framed) -> Tensor:
        if self.frozen and self.shared:
            return encode_once(self.pretrained, batch.packed, self.shared)
        return super().encode(batch)


class LongTransExtr(EncoderSystem):
    Settings = LongTransExtrSettings
    Network: ClassVar[type[Network]] = LongTransExtrNetwork
    sentence_encoder = "Longformer"
    document_encoder = "Transformer"
    fidelity: ClassVar[Fidelity] = "adapted"
    differences = (
        "A warm-up into each phase; no attention dropout in the encoder, nor any while it is "
        "frozen; at paper scale the document encoder starts at a tenth of the paper's rate"
    )
    scales: ClassVar = {
        "small": {
            **{"encoder": SMALL_ENCODER, "ffn": 512, "depth": 1, "dropout": 0.0},
            "max_tokens": 512,  # in so short a training, windows score higher than one pass
            **{"batch": 8, "steps": 1500, "epochs": 2, "rate": 1.2e-4, "warmup_steps": 40},
            **{
                "frozen_steps": 50,
                "frozen_rate": 1e-3,
                "frozen_damping": 1.0,
                "frozen_words": True,
            },
            **{"decay": "linear", "validate_every": 500, "validation_documents": 400},
        },
        "demo": {
            **{"encoder": SMALL_ENCODER, "ffn": 256, "batch": 4, "steps": 24, "epochs": 3},
            **{"frozen_steps": 8, "frozen_rate": 1e-3, "rate": 3e-4, "warmup_steps": 2},
            **{"validate_every": 8, "validation_documents": 32, "frozen_damping": 1.0},
        },
    }
