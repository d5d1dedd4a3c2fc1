"""A run as its user sees it: the plan, the progress, and the saved reports."""

from collections.abc import Collection, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from rich.console import Console

from harness.api.display import Display
from harness.api.plan_view import show_plan
from harness.core.processes import world_size
from harness.core.settings import checked
from harness.reports.build import build_report
from harness.reports.model import Report
from harness.reports.model_card import save_model_cards
from harness.reports.render import save_all
from harness.run.forecast import forecast
from harness.run.metrics import add_metrics, metric_specs
from harness.run.options import Profile, RunOptions, Scale
from harness.run.pool import Pool, workers_for
from harness.run.rescore import rescore
from harness.run.runner import assist, carry_out, make_plan
from harness.store.folder import RunFolder
from harness.store.records import Run
from harness.suites.attention import attention_study, attention_tasks

PathName = str | PathLike[str]


def run_suite(
    suite: PathName = "paper-tables",
    *,
    scale: Scale | None = None,
    data: PathName | None = None,
    url_lists: PathName | None = None,
    columns: Mapping[str, str] | None = None,
    systems: Sequence[str] | None = None,
    limit: int | None = None,
    seeds: int = 1,
    rouge: Profile | None = None,
    metrics: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    plugins: Sequence[PathName] = (),
    checkpoints: Sequence[PathName] = (),
    outputs: Mapping[str, PathName] | None = None,
    ray: str | None = None,
    out: PathName | None = None,
) -> Run:
    """As `harness run`, with progress on stderr. A failed cell is a result with that status."""
    given = {name: value for name, value in locals().items() if value is not None}
    given |= {"suite": fspath(suite), "data": data and fspath(data)}
    return run_and_report(checked(RunOptions, given, "Bad option"))[0]


def load_results(folder: PathName) -> Run:
    """A run folder's `results.json`."""
    return RunFolder(Path(folder)).read()


def run_and_report(options: RunOptions, only: Collection[str] = ()) -> tuple[Run, Report]:
    """`only` narrows the work to some rows."""
    with Display() as display, Pool(workers_for(options.ray)) as pool:
        plan = make_plan(options, display)
        plan = plan.only(only) if only else plan
        folder = plan.folder
        with folder.lock():
            is_long = plan.run.scale == "paper" and world_size() == 1
            forecasts = forecast(plan.jobs, pool, display) if is_long else {}
            show_plan(plan, forecasts, len(pool), display.console)
            run = carry_out(plan, pool, display)
            save_model_cards(run, folder.path)
            if tasks := attention_tasks(plan):
                run.attention = attention_study(tasks, pool, display)
                folder.write(run)
            report = build_report(folder.path)
            display(f"Wrote {folder.results} and {save_all(report, folder.path)}")
            for stale in folder.path.glob("rescored-*/results.json"):
                profile = stale.parent.name.removeprefix("rescored-")
                rescore(folder.path, profile, always=True)
                save_all(build_report(stale.parent), stale.parent)
    return run, report


def add_to_run(
    path: Path, names: Sequence[str], settings: Mapping[str, Any], plugins: Sequence[Path]
) -> Run:
    """Further metrics for a finished run, from its stored summaries."""
    folder, metrics = RunFolder(path), metric_specs(names, settings, plugins)
    run = folder.read()
    with Display() as display, Pool(workers_for(None, 1)) as pool, folder.lock():
        records = {each.name: each for each in run.metrics}
        records |= {metric.name: metric.record(run.rouge) for metric in metrics}
        run.metrics = [*records.values()]
        add_metrics(run, folder, metrics, pool, display)
        folder.write(run)
        save_model_cards(run, path)
        save_all(build_report(path), path)
    return run


def show_forecast(options: RunOptions) -> None:
    with Display() as display, Pool(workers_for(options.ray)) as pool:
        plan = make_plan(options, display)
        forecasts = forecast(plan.jobs, pool, display)
    show_plan(plan, forecasts, len(pool), Console())


def assist_first_rank(options: RunOptions) -> None:
    with Pool(workers_for(None)) as pool:
        assist(make_plan(options), pool)
