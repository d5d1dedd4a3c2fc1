"""A benchmarking and ablation harness for extractive summarization."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.api import load_results, run_suite, score, summarize
    from harness.data.documents import Documents
    from harness.errors import InputError
    from harness.settings import SystemSettings
    from harness.system import System

__all__ = [
    "Documents",
    "InputError",
    "System",
    "SystemSettings",
    "load_results",
    "run_suite",
    "score",
    "summarize",
]

_HOMES = {
    "Documents": "data.documents",
    "InputError": "errors",
    "System": "system",
    "SystemSettings": "settings",
}


def __getattr__(name: str) -> Any:
    """Importing on first use keeps the command quick to start."""
    if name not in __all__:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(import_module(f"harness.{_HOMES.get(name, 'api')}"), name)
