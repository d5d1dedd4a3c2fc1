"""Repeating every row of a run folder, each by the command that made it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.api.running import run_and_report
from harness.core.errors import InputError
from harness.core.progress import Listener
from harness.measure.machine import environment
from harness.reports.model import Report
from harness.reports.rerun import Repeated, differences, rerun_report
from harness.run.inputs import kept_files
from harness.run.options import RunOptions
from harness.store.folder import RunFolder
from harness.store.records import Provenance, Run


@dataclass(frozen=True)
class Rerun:
    folder: Path
    changes: RunOptions  # its `out`, and what the user has of their own: data, settings, plugins
    parse: Callable[[str], RunOptions]  # a command line
    agrees: Callable[[Sequence[Path]], bool]  # to run these plugins, which the user did not name

    def run(self, listener: Listener) -> tuple[Report, bool]:
        """The comparison, and whether every row was repeated."""
        original, out = RunFolder(self.folder), self.changes.out
        stored = original.read()
        assert out is not None
        if out.resolve() == original.root.resolve():
            raise InputError("--out is the run itself, whose work would be reused. Name another.")
        commands = [(self._options(made), names) for made, names in _commands(stored)]
        given = dict.fromkeys(key for options, _ in commands for key in options.settings)
        if idle := [key for key in self.changes.settings if key not in given]:
            raise InputError(
                f"--set replaces only what the run was given ({', '.join(given) or 'nothing'}), "
                f"not {idle[0]}. For other settings, use `harness run`."
            )
        plugins = dict.fromkeys(path for options, _ in commands for path in options.plugins)
        unnamed = [path for path in plugins if path not in self.changes.plugins]
        if unnamed and not self.agrees(unnamed):
            raise InputError(
                "This run needs plugins, which are code that can do anything. Read them, with the "
                f"files beside them, and name each: {' '.join(f'--plugin {p}' for p in unnamed)}"
            )
        for text in differences(stored.environment, environment()):
            listener(text)
        repeated = []
        for options, names in commands:
            run = run_and_report(options, only=names)[0]
            repeated += [Repeated(run, row) for row in run.results if row.system in names]
        return rerun_report(original, stored, RunFolder(out), repeated)

    def _options(self, made: Provenance) -> RunOptions:
        """A stored command chooses no cluster and no folder to write in."""
        options, own = self.parse(made.command), self.changes
        kept = kept_files(RunFolder(self.folder).root, made.inputs)
        named = {path.name: path for path in own.plugins}

        def plugin(path: Path) -> Path:
            copy = kept.get(str(path), path)
            is_named = [each for each in own.plugins if each.resolve() == copy.resolve()]
            return is_named[0] if is_named else named.get(path.name, copy)

        return options.model_copy(
            update={
                "suite": str(kept.get(str(Path(options.suite)), options.suite)),
                "plugins": [*map(plugin, options.plugins)],
                "outputs": {name: kept.get(str(p), p) for name, p in options.outputs.items()},
                "data": own.data or options.data,
                "url_lists": own.url_lists or options.url_lists,
                "settings": _moved(options.settings, own.settings),
                "ray": own.ray,
                "out": own.out,
            }
        )


def _moved(stored: Mapping[str, object], own: Mapping[str, object]) -> dict[str, object]:
    """Only what a command set is replaced, such as the path of an encoder."""
    return {key: own.get(key, value) for key, value in stored.items()}


def _commands(run: Run) -> list[tuple[Provenance, set[str]]]:
    """In the order that they were given, each with its systems.

    The command that made a system's last seed also asked for the others.
    """
    last = {row.system: row.provenance for row in sorted(run.results, key=lambda row: row.seed)}
    commands: dict[tuple[str, str], tuple[Provenance, set[str]]] = {}
    for name, made in sorted(last.items(), key=lambda pair: pair[1].time):
        made = made if made.command else Provenance(command=run.command)
        commands.setdefault((made.command, made.inputs), (made, set()))[1].add(name)
    return [*commands.values()]
