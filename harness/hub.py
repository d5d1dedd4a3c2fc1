"""Asking the Hugging Face Hub, and failing within seconds where it does not answer."""

import re
from functools import cache
from pathlib import Path

from harness.errors import InputError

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

    for weights in _WEIGHT_FILES:
        if isinstance(cached := hub.try_to_load_from_cache(name, weights), str):
            return Path(cached).parent
    try:
        check_reachable(name, "config.json", "model")
        # The weights come last, so that finding them above means that the rest is there.
        hub.snapshot_download(name, allow_patterns=TOKENIZER_FILES)
        weights = next(file for file in _WEIGHT_FILES if hub.file_exists(name, file))
        return Path(hub.hf_hub_download(name, weights)).parent
    except Exception as error:
        raise InputError(
            f"Cannot get the encoder {name} from the Hub ({failure_of(error)}). Check the name and "
            "the connection, name a local folder or another model with --set encoder=FOLDER, or "
            "leave out the trained systems with --systems."
        ) from None
