"""`harness list`."""

from typing import Annotated

import typer

from harness.cli.arguments import PluginOption
from harness.core.errors import unknown
from harness.core.registry import SUITES, Entry, known


def list_names(
    name: Annotated[
        str | None, typer.Argument(help="Show this system's or metric's settings.")
    ] = None,
    plugins: PluginOption = None,
) -> None:
    """List the systems, metrics, suites and scales, or the settings of one."""
    systems, metrics = known("system", plugins or []), known("metric", plugins or [])
    entries = metrics | systems
    if name:
        if name not in entries:
            raise unknown("system or metric", name, entries)
        _show_settings(entries[name])
        return
    width = max(map(len, entries)) + 2
    for heading, own in (("Systems", systems), ("Metrics, besides ROUGE-1, 2 and L", metrics)):
        print(heading)
        for key, entry in own.items():
            print(f"  {key:{width}}{'trained' if entry.trained else '':9}{entry.summary}")
    print(f"Suites\n  {', '.join(SUITES)}, or a TOML file")
    print("Scales\n  demo, small, paper")
    print("Corpora\n  combined, and each value of the data's `source`, such as cnn and dailymail")


def _show_settings(entry: Entry) -> None:
    cls = entry.cls
    about = f"{cls.fidelity}. {cls.differences}" if hasattr(cls, "fidelity") else entry.summary
    print(f"{entry.label}: {about}".strip())
    scales = getattr(cls, "scales", {})
    parents = [each.model_fields for each in cls.Settings.__mro__ if hasattr(each, "model_fields")]
    for name, field in cls.Settings.model_fields.items():
        scaled = [f"{scale}: {values[name]}" for scale, values in scales.items() if name in values]
        helps = (fields[name].description for fields in parents if name in fields)
        print(f"\n{name} = {field.default}" + (f"  ({', '.join(scaled)})" if scaled else ""))
        print(f"    {next(filter(None, helps), '')}")
