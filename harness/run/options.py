"""What a user asks of a run."""

import shlex
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from harness.core.settings import Settings

Scale = Literal["demo", "small", "paper"]
Profile = Literal["rouge-score", "perl", "unicode"]

_FLAGS = {"plugins": "plugin", "checkpoints": "checkpoint", "settings": "set"}


class RunOptions(Settings):
    """Each field is the command-line option of the same name."""

    suite: str = "paper-tables"
    scale: Scale | None = None
    data: str | None = None
    url_lists: Path | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    systems: list[str] | None = None
    limit: int | None = Field(None, ge=1)
    seeds: int = Field(1, ge=1, le=100)
    rouge: Profile | None = None
    metrics: list[str] = Field(default_factory=list)
    settings: dict[str, Any] = Field(default_factory=dict)
    plugins: list[Path] = Field(default_factory=list)
    checkpoints: list[Path] = Field(default_factory=list)
    outputs: dict[str, Path] = Field(default_factory=dict)
    ray: str | None = None
    out: Path | None = None

    @property
    def metric_settings(self) -> dict[str, Any]:
        return {k: v for k, v in self.settings.items() if k.rpartition(".")[0] in self.metrics}

    @property
    def system_settings(self) -> dict[str, Any]:
        return {k: v for k, v in self.settings.items() if k not in self.metric_settings}

    def arguments(self) -> list[str]:
        """The command line that asks for the same."""
        words = []
        for name, value in self.model_dump(mode="json", exclude_defaults=True).items():
            if isinstance(value, dict):
                value = [f"{key}={spelled(item)}" for key, item in value.items()]
            elif name not in ("plugins", "checkpoints"):
                value = [",".join(value) if isinstance(value, list) else str(value)]
            for item in value:
                words += ["--" + _FLAGS.get(name, name).replace("_", "-"), item]
        return words

    def command(self) -> str:
        suite = [] if "--suite" in self.arguments() else ["--suite", self.suite]
        return shlex.join(["harness", "run", *suite, *self.arguments()])


def spelled(value: object) -> str:
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
