"""Which rows of earlier commands stay in the tables, how they differ, and which leave."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from harness.core.digest import digest, files_digest
from harness.core.errors import Damaged, InputError
from harness.core.registry import SYSTEMS
from harness.core.settings import EXECUTION, SELECTION
from harness.run.jobs import Job
from harness.run.options import spelled
from harness.store.folder import RunFolder
from harness.store.records import Result, Run


class _Protocol(NamedTuple):
    """What two rows must share to compete."""

    system: str
    settings: dict[str, Any]
    asked: dict[str, Any]
    encoder: str
    weights: str


def latest_run(folder: RunFolder) -> Run | None:
    """Refuses a folder whose files are not a run's."""
    try:
        return folder.read()
    except Damaged:
        if not folder.has_cells():
            raise
    except InputError:
        if folder.results.exists():
            raise
        if (folder.path / "report.md").exists() and not folder.has_cells():
            raise InputError(
                f"{folder.path} holds a report.md that no run wrote. Move it, or change --out."
            ) from None
    return None


def carry_over(folder: RunFolder, run: Run, jobs: Sequence[Job]) -> None:
    """Gives a run with no rows those of the last under the same terms, and says what leaves."""
    latest, own = latest_run(folder), folder.copy_of(run)
    if latest:
        copy = folder.copy_of(latest)
        folder.write_copy(latest)  # format 1 kept none
        if copy.path != own.path and (names := dict.fromkeys(r.system for r in latest.results)):
            run.notices.append(
                f"The earlier rows ({', '.join(names)}) are for another {_other_terms(latest, run)}"
                ", so they leave the tables until it is used again. To see them: harness report "
                f"{copy.path}"
            )
    elif folder.results.exists():
        folder.results.replace(folder.path / "results-damaged.json")
        run.results = _from_cells(folder, run)
    if own.results.exists():
        earlier = own.read()
        run.results, run.attention = earlier.results, earlier.attention
        if dropped := {m.name for m in earlier.metrics} - {m.name for m in run.metrics}:
            run.notices.append(
                f"The tables lose {', '.join(sorted(dropped))}, until --metrics asks."
            )
    planned = {(spec.name, job.seed) for job in jobs for spec in job.specs}
    names = dict.fromkeys(name for name, _ in sorted(planned))
    done = [result for result in run.results if result.status == "done"]
    run.results = [r for r in done if r.system not in names or (r.system, r.seed) in planned]
    if extra := [r for r in done if r.system in names and (r.system, r.seed) not in planned]:
        run.notices.append(
            f"The further seeds of {', '.join(dict.fromkeys(r.system for r in extra))} leave the "
            f"tables. --seeds {max(r.seed for r in extra) + 1} brings them back."
        )
    for result in run.results:
        result.metrics = {}  # they are added again at the end
    _mark(run, jobs)
    replaced = {r.system: r.outdated for r in run.results if r.system in names and r.outdated}
    run.notices += [
        f"The earlier row of {name} ({', '.join(how)}) is replaced. Its own command brings it back."
        for name, how in replaced.items()
    ]


def _other_terms(first: Run, second: Run) -> str:
    names = {"suite": "suite", "scale": "scale", "rouge": "ROUGE profile"}
    differing = [
        word for name, word in names.items() if getattr(first, name) != getattr(second, name)
    ]
    return " and ".join(differing) or "test set, --limit or splitter"


def _from_cells(folder: RunFolder, run: Run) -> list[Result]:
    """The newest of each row that was scored as this run's are, on the same documents."""
    documents = folder.test_documents(run)
    terms = f"|scale:{run.scale}|", f"|rouge:{run.rouge}|"
    rows = {}
    for path in sorted(folder.path.glob("cells/*/cell.json"), key=lambda p: p.stat().st_mtime_ns):
        result = folder.stored_result(str(path.parent.relative_to(folder.path)))
        if result and all(term in result.signature for term in terms):
            own = documents.of_subset(result.corpus)
            if folder.predictions(result)["id"].to_pylist() == own.ids:
                result.description.sees_references |= result.base in SYSTEMS and (
                    not result.description.trained and SYSTEMS[result.base].cls.sees_references
                )
                rows[result.system, result.corpus, result.seed] = result
    return [*rows.values()]


def _mark(run: Run, jobs: Sequence[Job]) -> None:
    """Each row is held against this command's, and against the kept ones that agree with those."""
    standing = {
        spec.name: _Protocol(
            spec.system,
            spec.settings,
            spec.asked,
            spec.description.encoder,
            digest(spec.pretrained),
        )
        for job in jobs
        for spec in job.specs
        if not spec.variant
    }
    for result in sorted(run.results, key=lambda result: bool(result.outdated)):
        made, encoder = result.provenance, result.description.encoder
        own = _Protocol(result.base, result.settings, made.asked, encoder, made.weights)
        against = [standing[result.base]] if result.base in standing else standing.values()
        differences = [how for other in against for how in _differences(own, other, result.changes)]
        result.outdated = [*dict.fromkeys([*differences, *_changed_since(result, run)])]
        if not result.outdated and not result.variant:
            standing.setdefault(result.system, own)


def _differences(own: _Protocol, other: _Protocol, varied: dict[str, Any]) -> Iterator[str]:
    """A setting that names one system is that system's own affair, unless it is of selection."""
    for key in sorted({*own.asked, *other.asked}):
        system, _, name = key.rpartition(".")
        is_shared = not system or name in SELECTION or own.system == other.system
        is_asked_alike = spelled(own.asked.get(key)) == spelled(other.asked.get(key))
        if is_shared and not is_asked_alike and name not in {*EXECUTION, *varied}:
            value = own.settings.get(name, other.settings.get(name))
            if value != other.settings.get(name, value):
                yield f"{name}={spelled(value)}"
    if own.encoder and own.encoder == other.encoder and own.weights not in ("", other.weights):
        yield "other encoder weights"


def _changed_since(result: Result, run: Run) -> Iterator[str]:
    made = result.provenance
    if not made.command:  # format 1's cells have none
        yield "recovered from a damaged record"
    files = [*map(Path, made.plugin_files)]
    if files and files[0].parent.exists():  # else the folder has moved, and nothing can be told
        if not all(map(Path.exists, files)) or files_digest(files) not in made.code:
            yield "older plugin code"
    elif result.base in SYSTEMS and SYSTEMS[result.base].code != (made.code or "1"):
        yield "an older version"
    if made.data and made.data != run.data.digest:
        yield "other training or validation files"
    elif made.data and made.splitter != run.data.splitter:
        yield "trained under another splitter"
    if result.settings and made.summary_length != run.data.summary_length:
        yield f"a default length of {made.summary_length}"
