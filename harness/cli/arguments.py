"""The options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from harness.core.errors import InputError
from harness.core.registry import SUITES

if TYPE_CHECKING:
    from harness.run.options import RunOptions

PROFILES = "rouge-score|perl|unicode"

SuiteOption = Annotated[
    str, Option(metavar="NAME|FILE", help=f"{', '.join(SUITES)}, or a TOML file.")
]
ScaleOption = Annotated[
    str | None,
    Option(metavar="demo|small|paper", help="By default paper with a CUDA GPU, else small."),
]
DataOption = Annotated[
    str | None, Option(metavar="FOLDER|FILE|HUB_ID", help="The corpus. One file is a test set.")
]
UrlListsOption = Annotated[
    Path | None, Option(metavar="FOLDER", help="CNN's URL lists, which tell CNN from DailyMail.")
]
ColumnsOption = Annotated[
    list[str] | None,
    Option(
        metavar="ROLE=NAME",
        help="Your column for article, reference, references, prediction, id or source.",
    ),
]
LimitOption = Annotated[
    int | None, Option(metavar="N", help="A seeded sample of N for each split and publisher.")
]
RougeOption = Annotated[
    str | None,
    Option(metavar=PROFILES, help="By default rouge-score, or unicode where the text needs it."),
]
SetOption = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="[SYSTEM.]KEY=VALUE",
        help="Change a setting; `harness list SYSTEM` shows them.",
    ),
]
PluginOption = Annotated[
    list[Path] | None,
    Option("--plugin", metavar="FILE.py", help="Add the systems and metrics in a Python file."),
]
MetricsOption = Annotated[
    list[str] | None, Option(metavar="A,B", help="Further metrics; `harness list` shows them.")
]
RayOption = Annotated[str | None, Option(metavar="ADDRESS", help="Run on a Ray cluster.")]
OutOption = Annotated[Path | None, Option(metavar="FOLDER", help="By default under runs/.")]
FullOption = Annotated[bool, Option("--full", help="Print every table, not just the result.")]
JsonOption = Annotated[bool, Option("--json", help="Print JSON.")]


def run_options(
    *,
    settings: list[str] | None,
    columns: list[str] | None,
    systems: str | None = None,
    metrics: list[str] | None = None,
    outputs: list[str] | None = None,
    **others: Any,
) -> "RunOptions":
    from harness.core.settings import checked
    from harness.run.options import RunOptions

    names = None if systems is None else names_in([systems])
    if names == []:
        raise InputError("--systems names no system. `harness list` shows them.")
    values = {
        "settings": pairs_of(settings, "--set"),
        "columns": column_pairs(columns),
        "outputs": pairs_of(outputs, "--outputs"),
        "systems": names,
        "metrics": names_in(metrics),
        **others,
    }
    return checked(RunOptions, {k: v for k, v in values.items() if v is not None}, "Bad option")


def names_in(words: list[str] | None) -> list[str]:
    return [name for word in words or [] for name in map(str.strip, word.split(",")) if name]


def column_pairs(columns: list[str] | None) -> dict[str, str]:
    return pairs_of(names_in(columns), "--columns")


def pairs_of(words: list[str] | None, option: str) -> dict[str, str]:
    pairs = {}
    for word in words or []:
        key, equals, value = word.partition("=")
        if not equals or not key.strip():
            raise InputError(f"{option} takes NAME=VALUE, and was given {word!r}.")
        pairs[key.strip()] = value.strip()
    return pairs
