"""The rows of a run: each system and variant, with its settings settled."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.errors import InputError, unknown
from harness.options import RunOptions, Scale
from harness.plugins import known_systems, load_class
from harness.registry import SYSTEMS, Entry
from harness.results import Description
from harness.settings import checked
from harness.suite import Suite, Variant
from harness.system import System, TrainedSystem


@dataclass(frozen=True)
class Contender:
    entry: Entry
    system: System  # not yet trained
    variant: Variant | None = None

    @property
    def name(self) -> str:
        return self.system.name + (f"+{self.variant.name}" if self.variant else "")

    def description(self) -> Description:
        system = self.system
        encoder, stand_in = "", False
        if isinstance(system, TrainedSystem):
            encoder = system.settings.encoder
            papers = system.Settings.model_fields["encoder"].default
            stand_in = system.extended or Path(encoder).name != Path(papers).name
        return Description(
            label=self.entry.label + (f" + {self.variant.name}" if self.variant else ""),
            trained=isinstance(system, TrainedSystem),
            fidelity=system.fidelity,
            differences=system.differences,
            sentence_encoder=system.sentence_encoder,
            document_encoder=system.document_encoder,
            encoder=encoder,
            stand_in=stand_in,
        )


def make_system(name: str, entry: Entry, scale: Scale, changes: Mapping[str, Any]) -> System:
    cls = load_class(entry.location)
    values = {**cls.scales.get(scale, {}), **changes}
    system = cls(checked(cls.Settings, values, f"Bad setting for {name}"))
    system.name = name
    return system


def contenders_of(suite: Suite, options: RunOptions, scale: Scale) -> list[Contender]:
    """The untrained first. A variant's change outranks `--set`, which outranks the suite."""
    known = known_systems(options.plugins)
    outside = [name for name in known if name not in SYSTEMS]
    wanted = options.systems or [*(suite.systems or SYSTEMS), *outside]
    for name in [*wanted, *(variant.system for variant in suite.variants)]:
        if name not in known:
            raise unknown("system", name, known)
    entries = {name: entry for name, entry in known.items() if name in wanted}
    fields = {name: load_class(e.location).Settings.model_fields for name, e in entries.items()}
    for key in suite.settings:
        if key.rpartition(".")[0] not in known.keys() - entries.keys():
            _check_key(key, fields)
    for key in options.settings:
        _check_key(key, fields)

    contenders = []
    for name, entry in entries.items():
        changes = _changes_for(name, fields[name], suite.settings)
        changes |= _changes_for(name, fields[name], options.settings)
        contenders.append(Contender(entry, make_system(name, entry, scale, changes)))
        contenders += [
            Contender(entry, make_system(name, entry, scale, changes | variant.set), variant)
            for variant in suite.variants
            if variant.system == name
        ]
    names = [contender.name for contender in contenders]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The suite has two variants named {repeated[0]!r}. Rename one.")
    return sorted(contenders, key=lambda contender: isinstance(contender.system, TrainedSystem))


def _check_key(key: str, fields: Mapping[str, Mapping[str, Any]]) -> None:
    system, _, setting = key.rpartition(".")
    if system and system not in fields:
        raise InputError(
            f"The setting {key!r} is for {system!r}, which is not in this run "
            f"({', '.join(fields)}). Correct the name, or add it to --systems."
        )
    names = dict.fromkeys(
        name for each in ([system] if system else fields) for name in fields[each]
    )
    if setting not in names:
        raise unknown("setting", setting, names)


def _changes_for(
    system: str, fields: Mapping[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    """A bare name applies to each system that has it, and `system.name` outranks it."""
    return {
        name: given[key] for name in fields for key in (name, f"{system}.{name}") if key in given
    }
