"""A run as its user sees it: the plan, the progress, and the saved report."""

from rich.console import Console

from harness.cli.display import Display
from harness.cli.plan_view import show_plan
from harness.options import RunOptions
from harness.processes import world_size
from harness.results import Run
from harness.run.forecast import forecast
from harness.run.pool import Pool, workers_for
from harness.run.runner import assist, carry_out, make_plan
from reports.build import build_report
from reports.model import Report
from reports.render import save


def run_and_report(options: RunOptions) -> tuple[Run, Report]:
    with Display() as display, Pool(workers_for(options.ray)) as pool:
        plan = make_plan(options, display)
        with plan.folder.lock():
            long = plan.run.scale == "paper" and world_size() == 1
            show_plan(
                plan, forecast(plan.jobs, pool, display) if long else {}, len(pool), display.console
            )
            run = carry_out(plan, pool, display)
            report = build_report(plan.folder.path)
            display(
                f"Wrote {plan.folder.results} and {save(report, 'markdown', plan.folder.path)[0]}"
            )
    return run, report


def show_forecast(options: RunOptions) -> None:
    with Display() as display, Pool(workers_for(options.ray)) as pool:
        plan = make_plan(options, display)
        forecasts = forecast(plan.jobs, pool, display)
    show_plan(plan, forecasts, len(pool), Console())


def assist_first_rank(options: RunOptions) -> None:
    with Pool(workers_for(None)) as pool:
        assist(make_plan(options), pool)
