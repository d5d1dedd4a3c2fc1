"""Typed settings: their base class, those that every system has, and reading them."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator
from pydantic_core import to_jsonable_python

from harness.core.errors import InputError, unknown
from harness.core.files import read_text

Model = TypeVar("Model", bound=BaseModel)
USUAL_LENGTH, LONGEST = 3, 100  # of a summary, in sentences
SummaryLength = Annotated[int, Field(ge=1, le=LONGEST)] | Literal["auto"]

# How scores become a summary, and how work is carried out. Neither decides a training.
SELECTION = {"sentences", "blocking", "least_score", "order"}
EXECUTION = {"device", "token_budget", "checkpointing"}


class Settings(BaseModel):
    """Typed and validated. A field's docstring is its line of help."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )


class SystemSettings(Settings):
    """How scores become a summary. Changing one of these retrains nothing."""

    formerly: ClassVar[Mapping[str, Any]] = {}
    """For a setting that was added or given another default, the value that changes nothing."""

    sentences: SummaryLength = USUAL_LENGTH
    """The most sentences in a summary; `auto` takes the best number on validation."""
    blocking: bool = False
    """Skip a sentence that shares a word trigram with one already chosen."""
    least_score: float | None = None
    """After the first, take no sentence that scores below this."""
    order: Literal["document", "score"] = "document"
    """The order of a summary's sentences."""

    @field_validator("*", mode="before")
    @classmethod
    def _spelled_none(cls, value: Any, info: ValidationInfo) -> Any:
        """TOML and the command line have no null. Elsewhere, "none" may be one of the choices."""
        optional = type(None) in get_args(cls.model_fields[info.field_name or ""].annotation)
        return None if optional and value == "none" else value

    @classmethod
    def neutral_values(cls) -> dict[str, Any]:
        """What a key or a checkpoint means by leaving a setting out."""
        fields = {name: each for name, each in cls.model_fields.items() if not each.is_required()}
        values = {
            name: each.get_default(call_default_factory=True) for name, each in fields.items()
        }
        for base in reversed(cls.__mro__):
            values |= vars(base).get("formerly", {})
        return to_jsonable_python(values)

    @property
    def count(self) -> int:
        if self.sentences == "auto":
            raise InputError("`auto` needs a validation split. Give a number of sentences.")
        return self.sentences


def checked(model: type[Model], values: Mapping[str, Any], where: str) -> Model:
    """`values` as a `model`, or an error in plain words that begins with `where`."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
    name = ".".join(str(part) for part in problem["loc"] if not str(part).startswith("constrained"))
    if problem["type"] == "extra_forbidden" and len(problem["loc"]) == 1:
        raise InputError(f"{where}: {unknown('setting', name, model.model_fields)}")
    given = "" if problem["type"] == "missing" or not name else f" is {problem['input']!r}"
    raise InputError(f"{where}: {name}{given}. {problem['msg']}.")


def read_toml(model: type[Model], path: Path) -> Model:
    try:
        return checked(model, tomllib.loads(read_text(path)), str(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
