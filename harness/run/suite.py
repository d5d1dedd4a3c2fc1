"""A suite: which systems run, with which settings and variants."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from harness.core.errors import unknown
from harness.core.registry import LEAD, LEAD_3, SUITES, SYSTEMS
from harness.core.settings import USUAL_LENGTH, Settings, read_toml

_BUNDLED = Path(__file__).parent.parent / "suites"


class Variant(Settings):
    system: str
    name: str = Field(pattern=r"^\w[\w.-]{0,39}$")
    group: str = ""
    set: dict[str, Any] = Field(min_length=1)


class Suite(Settings):
    report: Literal["paper-tables", "ablations"] = "ablations"
    systems: list[str] | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    variants: list[Variant] = Field(default_factory=list)
    attention_cost: bool = False

    @field_validator("settings")
    @classmethod
    def _flatten(cls, settings: dict[str, Any]) -> dict[str, Any]:
        """TOML reads an unquoted `system.setting` as a table."""
        flat: dict[str, Any] = {}
        for key, value in settings.items():
            nested = isinstance(value, dict)
            flat |= {f"{key}.{k}": v for k, v in value.items()} if nested else {key: value}
        return flat

    def systems_at(self, length: int, known: Collection[str]) -> list[str]:
        """Its own and the plugins'. At another length than three, Lead-3 gets a fair twin."""
        own = self.systems or [name for name in SYSTEMS if name != LEAD]
        twin = [LEAD] * (LEAD_3 in own and length != USUAL_LENGTH)
        return [*own, *twin, *(name for name in known if name not in SYSTEMS)]


def load_suite(name: str) -> Suite:
    if name in SUITES:
        return read_toml(Suite, _BUNDLED / f"{name}.toml")
    if not name.lower().endswith(".toml"):
        raise unknown("suite", name, [*SUITES, "FILE.toml"])
    return read_toml(Suite, Path(name))
