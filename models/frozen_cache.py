"""A frozen encoder's output, computed once for all the trials of a study."""

from pathlib import Path

import torch
import xxhash
from safetensors.torch import load_file
from torch import Tensor

from harness.core.digest import digest
from harness.core.files import build_once
from harness.models.encoder import Packed, PackedEncoder
from harness.training.snapshots import save_tensors


def encode_once(encoder: PackedEncoder, packed: Packed, folder: Path) -> Tensor:
    """`folder` is for one set of weights. Whole batches are keyed, so no bit of output changes."""
    device = packed.tokens.device
    content = torch.cat([packed.tokens, packed.positions, packed.documents, packed.marks])
    key = digest(
        xxhash.xxh3_128_hexdigest(content.cpu().numpy().tobytes()),
        encoder.config.model_dump(exclude={"dropout", "attention_dropout", "checkpointing"}),
        [device.type, torch.is_autocast_enabled(device.type)],
    )
    file = folder / key / "vectors.safetensors"
    build_once(file.parent, lambda _: save_tensors({"vectors": encoder(packed)}, file))
    return load_file(file)["vectors"].to(device)
