"""Asking the Hugging Face Hub, and failing within seconds where it does not answer."""

import fnmatch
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
    "*.model",
    "special_tokens_map.json",
]
_WEIGHTS = (
    "model.safetensors",
    "model-*-of-*.safetensors",
    "pytorch_model.bin",
    "pytorch_model-*-of-*.bin",
)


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
def model_folder(name: str, weights: bool = True) -> Path:
    """A local folder as it is; a Hub model from the cache, or else downloaded.

    Without `weights`, the configuration and the tokenizer are enough.
    """
    if Path(name).is_dir():
        return Path(name).resolve()
    if not is_hub_id(name):
        raise InputError(f"There is no encoder folder {name}. Check the path.")
    import huggingface_hub as hub

    cached = (hub.try_to_load_from_cache(name, file) for file in ("config.json", *_WEIGHTS[::2]))
    folder = next((Path(file).parent for file in cached if isinstance(file, str)), None)
    # Another program may have fetched only some of the files.
    is_usable = folder and _has_tokenizer(folder) and (not weights or _weights_in(folder))
    if folder and is_usable and _receipt(folder, weights).exists():
        return folder
    try:
        check_reachable(name, "config.json", "model")
        revision, patterns = folder.name if folder else None, [*TOKENIZER_FILES]
        if weights:
            files = hub.list_repo_files(name, revision=revision)
            patterns += [next((p for p in _WEIGHTS if fnmatch.filter(files, p)), _WEIGHTS[0])]
            patterns += ["*.index.json"]
        folder = Path(hub.snapshot_download(name, revision=revision, allow_patterns=patterns))
    except Exception as error:
        if folder and is_usable:
            return folder
        raise InputError(
            f"Cannot get the encoder {name} from the Hub ({failure_of(error)}). Check the name and "
            "the connection, name a local folder or another model with --set encoder=FOLDER, or "
            "leave out the trained systems with --systems."
        ) from None
    write_atomically(_receipt(folder, weights), name)
    return folder


def _receipt(folder: Path, weights: bool) -> Path:
    return cache_folder() / "encoders" / digest(str(folder), weights)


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


def _weights_in(folder: Path) -> list[Path]:
    return next(filter(None, (sorted(folder.glob(pattern)) for pattern in _WEIGHTS)), [])


def weight_files(folder: Path) -> list[Path]:
    if files := _weights_in(folder):
        return files
    raise InputError(f"{folder} has no weights. Add {' or '.join(_WEIGHTS[::2])}.")


def content_of(folder: Path) -> str:
    """A digest of a model's configuration and weights."""
    files = [folder / "config.json", *weight_files(folder)]
    return digest([_digest_at(file, file.stat().st_mtime_ns) for file in files])


@cache
def _digest_at(file: Path, modified: int) -> str:
    return file_digest(file)
