"""Each system and variant of a run, with its settings resolved once."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.core import registry
from harness.core.errors import InputError, failures_of, unknown
from harness.core.files import seal_digest
from harness.core.hub import checkpoint_folder
from harness.core.registry import Entry
from harness.core.settings import EXECUTION, SELECTION, USUAL_LENGTH, SystemSettings, checked
from harness.core.system import System
from harness.measure.machine import hardware_name
from harness.run.options import RunOptions, Scale
from harness.run.suite import Suite, Variant
from harness.store.checkpoint import FREE_SETTINGS, Checkpoint, take_checkpoint
from harness.store.records import Description


@dataclass(frozen=True)
class Spec:
    """Plain values, from which any process can make the system."""

    system: str
    entry: Entry
    code: str
    settings: dict[str, Any]
    asked: dict[str, Any] = field(default_factory=dict)  # by the suite and `--set`
    variant: Variant | None = None
    checkpoint: Path | None = None  # given in place of a training
    base: "Spec | None" = None  # that it builds on
    explicit: frozenset[str] = frozenset()  # the settings that are no default
    pretrained: dict[str, Any] = field(default_factory=dict)  # what names the files it starts from

    @classmethod
    def checked(
        cls,
        system: str,
        entry: Entry,
        scale: Scale,
        changes: Mapping[str, Any],
        length: int = USUAL_LENGTH,
        **fields: Any,
    ) -> "Spec":
        """Nothing is downloaded until it is `resolved`."""
        with entry.running() as kind, failures_of(system):
            if kind.is_trained() and kind.load is System.load:
                raise InputError(f"{system} has a `fit` and no `load`. Add one, or rename `fit`.")
            values = {**kind.for_length(length), **kind.scales.get(scale, {}), **changes}
            settings = checked(kind.Settings, values, f"Bad setting for {system}")
        values = settings.model_dump(mode="json")
        return cls(system, entry, entry.code, values, explicit=frozenset(changes), **fields)

    def resolved(self) -> "Spec":
        """With its files on disk and named, and no setting left open."""
        with failures_of(self.system), self.running() as system:
            if not self.checkpoint:
                system.download()
            settings = self.settings | system.resolve(self.explicit)
            stored = self.checkpoint and {"checkpoint": seal_digest(self.checkpoint)}
            pretrained = stored or system.identity()
        base = self.base and self.base.resolved()
        return replace(self, settings=settings, pretrained=pretrained, base=base)

    @property
    def name(self) -> str:
        return self.system + (f"+{self.variant.name}" if self.variant else "")

    @property
    def cls(self) -> type[System]:
        return self.entry.cls

    @property
    def trains(self) -> bool:
        return self.cls.is_trained() and not self.checkpoint

    @property
    def is_named_or_quick(self) -> bool:
        """Whether it runs unasked on a test set alone."""
        is_named = bool(self.checkpoint or self.entry.plugin)
        return not self.trains and (is_named or "encoder" not in self.settings)

    @property
    def rule(self) -> SystemSettings:
        return SystemSettings(**{name: self.settings[name] for name in SELECTION})

    @property
    def execution(self) -> list[Any]:
        """What decides a cost besides the work itself."""
        return [hardware_name(), *map(self.settings.get, sorted(EXECUTION))]

    def make(self, seed: int = 0) -> System:
        """Without the settings of selection, as all rules share its scores."""
        own = {name: value for name, value in self.settings.items() if name not in SELECTION}
        system = self.cls(self.cls.Settings(**own), seed)
        system.name = self.system
        if self.checkpoint:
            take_checkpoint(system, self.checkpoint)
        return system

    @contextmanager
    def running(self, seed: int = 0) -> Iterator[System]:
        with self.entry.running():
            if self.entry.code != self.code:
                raise InputError(f"{self.system} was edited while the run was going. Run it again.")
            yield self.make(seed)

    @cached_property
    def description(self) -> Description:
        declared = "fidelity differences sentence_encoder document_encoder sees_references"
        with failures_of(self.system), self.running() as system:
            facts = {name: getattr(system, name) for name in declared.split()} | system.describe()
        if self.checkpoint:
            checkpoint = f"(checkpoint {self.pretrained['checkpoint'][:8]})"
            facts["encoder"] = f"{facts.get('encoder', '')} {checkpoint}".strip()
        label = self.entry.label + (f" + {self.variant.name}" if self.variant else "")
        return Description(label=label, trained=self.cls.is_trained(), **facts)


def specs_of(suite: Suite, options: RunOptions, scale: Scale, length: int) -> list[Spec]:
    """The untrained first. A variant's change outranks `--set`, which outranks the suite."""
    known = registry.known("system", options.plugins)
    checkpoints = _checkpoints(options.checkpoints, known)
    wanted = options.systems or suite.systems_at(length, known)
    for name in [*wanted, *(variant.system for variant in suite.variants)]:
        if name not in known:
            raise unknown("system", name, known)
    entries = {name: entry for name, entry in known.items() if name in (*wanted, *checkpoints)}
    bases = {entry.cls.builds_on for name, entry in entries.items() if name not in checkpoints}
    fields = {name: [*known[name].cls.Settings.model_fields] for name in [*entries, *bases - {""}]}
    for key in suite.settings:
        if key.rpartition(".")[0] not in known.keys() - fields.keys():
            _check_key(key, fields)
    for name in checkpoints:
        fields[name] = [setting for setting in fields[name] if setting in FREE_SETTINGS]
    for key in options.system_settings:
        _check_key(key, fields)

    def spec_of(name: str, variant: Variant | None = None) -> Spec:
        entry, (folder, record) = known[name], checkpoints.get(name, (None, None))
        changes = record.settings_for(entry.cls.Settings) if record else {}
        changes.pop("sentences", None)  # it is that of the corpus that it was trained on
        keys = {  # a bare name applies to each system that has it, and `system.name` outranks it
            setting: (key, given[key])
            for given in (suite.settings, options.system_settings)
            for setting in fields[name]
            for key in (setting, f"{name}.{setting}")
            if key in given
        }
        changes |= {setting: value for setting, (_, value) in keys.items()}
        changes |= variant.set if variant else {}
        base = spec_of(entry.cls.builds_on) if entry.cls.builds_on and not record else None
        own = {"asked": dict(keys.values()), "variant": variant, "checkpoint": folder, "base": base}
        return Spec.checked(name, entry, scale, changes, length, **own)

    specs = [
        spec_of(name, variant)
        for name in entries
        for variant in (None, *(each for each in suite.variants if each.system == name))
        # A checkpoint's other variants would need a training.
        if not variant or name not in checkpoints or variant.set.keys() <= FREE_SETTINGS
    ]
    names = [spec.name for spec in specs]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The suite has two variants named {repeated[0]!r}. Rename one.")
    return sorted(specs, key=lambda spec: spec.cls.is_trained())


def _checkpoints(names: list[Path], known: dict[str, Entry]) -> dict[str, tuple[Path, Checkpoint]]:
    found = {}
    for folder in map(checkpoint_folder, names):
        record = Checkpoint.read(folder)
        record.entry_among(known)
        if record.system in found:
            raise InputError(f"Two checkpoints are of {record.system}. Give each a run of its own.")
        found[record.system] = folder.resolve(), record
    return found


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
