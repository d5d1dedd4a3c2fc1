"""The rows of a run: each system and variant, with its settings settled."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.checkpoint import FREE_SETTINGS, Checkpoint
from harness.data.vocabulary import Vocabulary
from harness.errors import InputError, unknown
from harness.files import seal_digest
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
    checkpoint: Path | None = None  # given in place of a training

    @property
    def trains(self) -> bool:
        return isinstance(self.system, TrainedSystem) and not self.checkpoint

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
        if self.checkpoint:
            encoder += f" (checkpoint {seal_digest(self.checkpoint)[:8]})"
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


def make_system(
    name: str, entry: Entry, scale: Scale, changes: Mapping[str, Any], length: int = 3
) -> System:
    cls = load_class(entry.location)
    values = {**cls.for_length(length), **cls.scales.get(scale, {}), **changes}
    system = cls(checked(cls.Settings, values, f"Bad setting for {name}"))
    system.name = name
    return system


def contenders_of(
    suite: Suite, options: RunOptions, scale: Scale, length: int = 3
) -> list[Contender]:
    """The untrained first. A variant's change outranks `--set`, which outranks the suite."""
    checkpoints = _checkpoints(options.checkpoints)
    known = known_systems(options.plugins)
    entries = _chosen(known, suite, options, checkpoints, length)
    fields = {name: [*load_class(e.location).Settings.model_fields] for name, e in entries.items()}
    for key in suite.settings:
        if key.rpartition(".")[0] not in known.keys() - entries.keys():
            _check_key(key, fields)
    for name in checkpoints:
        fields[name] = [setting for setting in fields[name] if setting in FREE_SETTINGS]
    for key in options.settings:
        _check_key(key, fields)

    contenders = []
    for name, entry in entries.items():
        folder, record = checkpoints.get(name, (None, None))
        changes = record.portable_settings if record else {}
        changes.pop("sentences", None)  # it is that of the corpus that it was trained on
        changes |= _changes_for(name, fields[name], suite.settings)
        changes |= _changes_for(name, fields[name], options.settings)
        variants = [v for v in suite.variants if v.system == name]
        if record:  # the other variants would need a training
            variants = [variant for variant in variants if variant.set.keys() <= FREE_SETTINGS]
        for variant in (None, *variants):
            system = make_system(
                name, entry, scale, changes | (variant.set if variant else {}), length
            )
            if record and folder and isinstance(system, TrainedSystem):
                system.vocabulary = Vocabulary(folder)
                system.extended = record.blueprint.get("extended", False)
            contenders.append(Contender(entry, system, variant, folder))
    names = [contender.name for contender in contenders]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The suite has two variants named {repeated[0]!r}. Rename one.")
    return sorted(contenders, key=lambda contender: isinstance(contender.system, TrainedSystem))


def _checkpoints(folders: list[Path]) -> dict[str, tuple[Path, Checkpoint]]:
    found = {}
    for folder in folders:
        record = Checkpoint.read(folder)
        if record.system in found:
            raise InputError(f"Two checkpoints are of {record.system}. Give each a run of its own.")
        found[record.system] = folder.resolve(), record
    return found


def _chosen(
    known: dict[str, Entry],
    suite: Suite,
    options: RunOptions,
    checkpoints: Collection[str],
    length: int,
) -> dict[str, Entry]:
    usual = suite.systems or [name for name in SYSTEMS if name != "lead"]
    if "lead-3" in usual and length != 3:
        usual = [*usual, "lead"]
    wanted = options.systems or [*usual, *known.keys() - SYSTEMS.keys()]
    for name in [*wanted, *checkpoints, *(variant.system for variant in suite.variants)]:
        if name not in known:
            raise unknown("system", name, known)
    return {name: entry for name, entry in known.items() if name in (*wanted, *checkpoints)}


def _check_key(key: str, fields: Mapping[str, list[str]]) -> None:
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


def _changes_for(system: str, fields: list[str], given: Mapping[str, Any]) -> dict[str, Any]:
    """A bare name applies to each system that has it, and `system.name` outranks it."""
    return {
        name: given[key] for name in fields for key in (name, f"{system}.{name}") if key in given
    }
