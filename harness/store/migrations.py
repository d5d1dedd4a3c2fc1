"""Reading the record that heads a stored folder, whichever release wrote it."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from harness.core.errors import Damaged, InputError

FORMAT = 2

Model = TypeVar("Model", bound=BaseModel)
_Json = dict[str, Any]


def read_record(model: type[Model], path: Path, kind: str) -> Model:
    """In today's form. The file stays as it is."""
    try:
        record = json.loads(path.read_bytes())
        if record["format"] > FORMAT:
            raise InputError(
                f"The {kind} {path.parent} has format {record['format']}, and this release reads "
                f"up to format {FORMAT}. Upgrade harness."
            )
        for format in range(record["format"], FORMAT):
            _STEPS.get((kind, format), dict)(record)
        return model.model_validate(record | {"format": FORMAT})
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path.parent} is not a {kind}: it has no {path.name}.") from None
    except (json.JSONDecodeError, UnicodeError, ValidationError, KeyError, TypeError):
        raise Damaged(
            f"{path} is damaged, or is not that of a {kind}. Move it away or name another folder."
        ) from None


def _run_from_1(run: _Json) -> None:
    """Format 1 said once for the whole run what each row now says for itself."""
    data = run["data"]
    data.setdefault("cnn_dailymail", any(each["corpus"] != "combined" for each in data["splits"]))
    data.setdefault("complete_test", data["full"])
    for result in run["results"]:
        result["description"]["sees_references"] = result["base"] == "oracle"
        result["provenance"] = {
            "command": run["command"],
            "release": run["environment"].get("harness", ""),
            "splitter": data["splitter"],
            "data": data.get("digest", "") if result["training"] else "",
        }


_STEPS: dict[tuple[str, int], Callable[[_Json], object]] = {("run folder", 1): _run_from_1}

_FORMAT_1_REPORTS = {
    "report.md": "# ",
    "report.csv": "table,group,row,column,value,low,high,marks,text,signature\n",
    "report.tex": "\\newsavebox{\\tablebox}\n% Shrinks a table that is wider than the page.",
    "report.html": '<div class="scroll">\n<table id="',
}


def format_1_reports(folder: Path) -> list[str]:
    """The files that format 1 wrote. It kept no list of them, so their content tells."""
    names = []
    for name, sign in _FORMAT_1_REPORTS.items():
        path = folder / name
        if path.is_file() and sign in (text := path.read_text("utf-8", "replace")):
            names += [name, *re.findall(r"[({](report-[\w-]+\.(?:png|pdf))[)}]", text)]
    return [name for name in names if (folder / name).is_file()]
