"""The record that heads a checkpoint folder, beside whatever the system stored."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel

from harness.core.errors import InputError
from harness.core.files import is_intact, seal
from harness.core.registry import Entry
from harness.core.settings import EXECUTION, SELECTION, SystemSettings
from harness.core.system import System
from harness.data.vocabulary import Vocabulary
from harness.store.migrations import FORMAT, read_record

Trained = TypeVar("Trained", bound=System)

_RECORD = "checkpoint.json"
_OF_THE_MACHINE = {*EXECUTION, "precision"}
# The settings that may differ between training a checkpoint and using it.
FREE_SETTINGS = {*SELECTION, *_OF_THE_MACHINE, "overflow"}


class Checkpoint(BaseModel):
    format: int = FORMAT
    system: str
    plugin: str = ""  # the file, or the installed package, that defines the system
    settings: dict[str, Any]
    blueprint: dict[str, Any]  # such as the pretrained part's sizes, so that loading needs no Hub

    def settings_for(self, settings: type[SystemSettings]) -> dict[str, Any]:
        """One that was added since takes the value under which nothing changes."""
        values = settings.neutral_values() | self.settings
        return {name: value for name, value in values.items() if name not in _OF_THE_MACHINE}

    def entry_among(self, systems: Mapping[str, Entry]) -> Entry:
        if self.system in systems:
            return systems[self.system]
        way = f"Add --plugin {self.plugin or 'FILE.py'}, with the path of the file that defines it."
        if self.plugin and not self.plugin.endswith(".py"):
            way = f"Install the package that provides {self.plugin}."
        raise InputError(f"The checkpoint is of {self.system!r}, which is not built in. {way}")

    def write(self, folder: Path) -> None:
        """Last, as it seals the folder."""
        (folder / _RECORD).write_text(self.model_dump_json(indent=1), encoding="utf-8")
        seal(folder, deep=True)

    @classmethod
    def read(cls, folder: Path, verify: bool = True) -> Self:
        record = read_record(cls, folder / _RECORD, "checkpoint")
        if verify and not is_intact(folder):
            raise InputError(
                f"The checkpoint {folder} is damaged or incomplete. Copy the whole folder again, "
                "or repeat the run that made it."
            )
        return record


def take_checkpoint(system: System, folder: Path) -> None:
    """All but the weights, which `load` reads."""
    system.blueprint = Checkpoint.read(folder, verify=False).blueprint
    if "subwords" in system.needs:
        system.vocabulary = Vocabulary(folder)


def load(system: System, folder: Path) -> None:
    take_checkpoint(system, folder)
    system.load(folder)


def restored(cls: type[Trained], folder: Path, **changes: Any) -> Trained:
    """The system in a checkpoint, ready to score."""
    settings = Checkpoint.read(folder, verify=False).settings_for(cls.Settings)
    system = cls(cls.Settings(**settings | changes))
    load(system, folder)
    return system
