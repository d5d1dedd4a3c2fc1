"""A benchmarking and ablation harness for extractive summarization."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.api.exporting import load_documents as load_documents
    from harness.api.exporting import split_sentences as split_sentences
    from harness.api.running import load_results as load_results
    from harness.api.running import run_suite as run_suite
    from harness.api.scoring import score as score
    from harness.api.summarizing import summarize as summarize
    from harness.core.documents import Documents as Documents
    from harness.core.errors import Failed as Failed
    from harness.core.errors import InputError as InputError
    from harness.core.metric import Metric as Metric
    from harness.core.settings import Settings as Settings
    from harness.core.settings import SystemSettings as SystemSettings
    from harness.core.system import Fit as Fit
    from harness.core.system import System as System
    from harness.models.pretrained import EncoderSystem as EncoderSystem
    from harness.models.settings import EncoderSettings as EncoderSettings
    from harness.models.tagger import EncoderNetwork as EncoderNetwork
    from harness.training.network import Network as Network
    from harness.training.neural_system import NeuralSystem as NeuralSystem
    from harness.training.settings import TrainingSettings as TrainingSettings

_HOMES = {
    "api.exporting": ("load_documents", "split_sentences"),
    "api.running": ("load_results", "run_suite"),
    "api.scoring": ("score",),
    "api.summarizing": ("summarize",),
    "core.documents": ("Documents",),
    "core.errors": ("Failed", "InputError"),
    "core.metric": ("Metric",),
    "core.settings": ("Settings", "SystemSettings"),
    "core.system": ("Fit", "System"),
    "models.pretrained": ("EncoderSystem",),
    "models.settings": ("EncoderSettings",),
    "models.tagger": ("EncoderNetwork",),
    "training.network": ("Network",),
    "training.neural_system": ("NeuralSystem",),
    "training.settings": ("TrainingSettings",),
}
# Those that need torch are left out, as `import *` would load it.
__all__ = [
    name for home, names in _HOMES.items() if home.startswith(("api", "core")) for name in names
]


def __getattr__(name: str) -> Any:
    """Importing on first use keeps the command quick to start."""
    if name == "rouge":
        return import_module("harness.rouge")
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"harness.{module}"), name)
    raise AttributeError(f"module 'harness' has no attribute {name!r}")
