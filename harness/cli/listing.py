"""`harness list`."""

from typing import Annotated

import typer

from harness.cli.arguments import PluginOption
from harness.errors import unknown
from harness.registry import SUITES, Entry


def list_names(
    system: Annotated[str | None, typer.Argument(help="Show this system's settings.")] = None,
    plugins: PluginOption = None,
) -> None:
    """List the systems, suites and scales, or one system's settings."""
    from harness.plugins import known_systems

    known = known_systems(plugins or [])
    if system:
        if system not in known:
            raise unknown("system", system, known)
        _show_settings(known[system])
        return
    width = max(map(len, known)) + 2
    print("Systems")
    for name, entry in known.items():
        print(f"  {name:{width}}{'trained' if entry.trained else '':9}{entry.summary}")
    print(f"Suites\n  {', '.join(SUITES)}, or a TOML file")
    print("Scales\n  demo, small, paper")
    print("Corpora\n  cnn, dailymail, combined")


def _show_settings(entry: Entry) -> None:
    from harness.plugins import load_class

    cls = load_class(entry.location)
    print(f"{entry.label}: {cls.fidelity}. {cls.differences}".strip())
    parents = [each.model_fields for each in cls.Settings.__mro__ if hasattr(each, "model_fields")]
    for name, field in cls.Settings.model_fields.items():
        scaled = [
            f"{scale}: {values[name]}" for scale, values in cls.scales.items() if name in values
        ]
        helps = (fields[name].description for fields in parents if name in fields)
        print(f"\n{name} = {field.default}" + (f"  ({', '.join(scaled)})" if scaled else ""))
        print(f"    {next(filter(None, helps), '')}")
