"""Asking the Hugging Face Hub, and failing within seconds where it does not answer."""

import re
from functools import cache
from pathlib import Path

from harness.core.digest import digest, file_digest
from harness.core.errors import InputError
from harness.core.files import cache_folder, write_atomically

_PATIENCE_SECONDS = 5
_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
TOKENIZER_FILES = [
    "config.json",
    "tokenizer*.json",
    "vocab.*",
    "merges.txt",
    "special_tokens_map.json",
]
_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")


def is_hub_id(name: str) -> bool:
    return _HUB_ID.fullmatch(name) is not None


def failure_of(error: Exception) -> str:
    """One line on why a request failed."""
    lines = str(error).strip().splitlines()
    return (lines[0][:120] if lines else "") or type(error).__name__


def check_reachable(name: str, file: str, repo_type: str) -> None:
    """One short request with no retries, which raises whatever the Hub's client raises."""
    import huggingface_hub as hub

    url = hub.hf_hub_url(name, file, repo_type=repo_type)
    headers = hub.utils.build_hf_headers()
    hub.utils.hf_raise_for_status(
        hub.get_session().head(
            url, headers=headers, timeout=_PATIENCE_SECONDS, follow_redirects=False
        )
    )


@cache
def model_folder(name: str) -> Path:
    """A local folder as it is; a Hub model from the cache, or else downloaded."""
    if Path(name).is_dir():
        return Path(name).resolve()
    if not is_hub_id(name):
        raise InputError(f"There is no encoder folder {name}. Check the path.")
    import huggingface_hub as hub

    cached = (hub.try_to_load_from_cache(name, weights) for weights in _WEIGHT_FILES)
    folder = next((Path(file).parent for file in cached if isinstance(file, str)), None)
    # Another program may have fetched the weights alone.
    fetched = cache_folder() / "encoders" / digest(str(folder))
    if folder and fetched.exists() and _has_tokenizer(folder):
        return folder
    try:
        check_reachable(name, "config.json", "model")
        revision = folder.name if folder else None
        snapshot = Path(
            hub.snapshot_download(name, revision=revision, allow_patterns=TOKENIZER_FILES)
        )
        if folder is None:
            weights = next(file for file in _WEIGHT_FILES if hub.file_exists(name, file))
            hub.hf_hub_download(name, weights, revision=snapshot.name)
        write_atomically(fetched.with_name(digest(str(snapshot))), name)
        return snapshot
    except Exception as error:
        if folder and _has_tokenizer(folder):
            return folder
        raise InputError(
            f"Cannot get the encoder {name} from the Hub ({failure_of(error)}). Check the name and "
            "the connection, name a local folder or another model with --set encoder=FOLDER, or "
            "leave out the trained systems with --systems."
        ) from None


def checkpoint_folder(name: Path) -> Path:
    """A local folder as it is; `USER/NAME` from the Hub, or without it from the cache."""
    if name.exists() or len(name.parts) != 2 or not is_hub_id(str(name)):
        return name
    import huggingface_hub as hub

    try:
        check_reachable(str(name), "checkpoint.json", "model")
        return Path(hub.snapshot_download(str(name)))
    except Exception as error:
        if isinstance(cached := hub.try_to_load_from_cache(str(name), "checkpoint.json"), str):
            return Path(cached).parent
        raise InputError(
            f"{name} is not a checkpoint folder, and cannot be had from the Hub "
            f"({failure_of(error)}). Check the path, or the name and the connection."
        ) from None


def _has_tokenizer(folder: Path) -> bool:
    kinds = (["tokenizer.json"], ["vocab.txt"], ["vocab.json", "merges.txt"], ["*.model"])
    return any(all(any(folder.glob(name)) for name in ["config.json", *kind]) for kind in kinds)


def content_of(folder: Path) -> str:
    """A digest of a model's configuration and weights."""
    files = [folder / name for name in ("config.json", *_WEIGHT_FILES) if (folder / name).is_file()]
    if len(files) < 2:
        raise InputError(f"{folder} has no weights. Add {' or '.join(_WEIGHT_FILES)}.")
    return digest([_digest_at(file, file.stat().st_mtime_ns) for file in files])


@cache
def _digest_at(file: Path, modified: int) -> str:
    return file_digest(file)
