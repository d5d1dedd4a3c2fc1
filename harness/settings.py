"""The settings that every system has."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Settings(BaseModel):
    """Typed and validated. A field's docstring is its line of help."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )


class SystemSettings(Settings):
    """How scores become a summary. Changing one of these retrains nothing."""

    sentences: int = Field(3, ge=1, le=100)
    """The most sentences in a summary."""
    blocking: bool = False
    """Skip a sentence that shares a word trigram with one already chosen."""
    order: Literal["document", "score"] = "document"
    """The order of a summary's sentences."""
