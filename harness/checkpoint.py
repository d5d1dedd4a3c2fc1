"""The record that heads a checkpoint folder, beside the weights and the tokenizer."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from harness.errors import InputError
from harness.files import is_intact
from harness.folder import read_versioned
from harness.settings import SystemSettings

FORMAT = 1
_RECORD = "checkpoint.json"
_OF_THE_MACHINE = {"device", "precision", "token_budget"}
# The settings that may differ between training a checkpoint and using it.
FREE_SETTINGS = {*SystemSettings.model_fields, *_OF_THE_MACHINE, "overflow"}


class Checkpoint(BaseModel):
    format: int = FORMAT
    system: str
    settings: dict[str, Any]
    blueprint: dict[str, Any]  # the pretrained part's sizes, so that loading needs no Hub

    @property
    def portable_settings(self) -> dict[str, Any]:
        return {k: v for k, v in self.settings.items() if k not in _OF_THE_MACHINE}

    def write(self, folder: Path) -> None:
        (folder / _RECORD).write_text(self.model_dump_json(indent=1), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> Self:
        record = read_versioned(folder / _RECORD, "checkpoint", FORMAT)
        if not is_intact(folder):
            raise InputError(
                f"The checkpoint {folder} is damaged or incomplete. Copy the whole folder again, "
                "or repeat the run that made it."
            )
        return cls.model_validate(record)
