"""The plan, as shown before work starts and by `--dry-run`."""

from rich import box
from rich.console import Console
from rich.filesize import decimal
from rich.table import Table
from rich.text import Text

from harness.core.files import is_intact
from harness.reports.text import count, printable
from harness.run.cells import is_finished
from harness.run.forecast import Forecast
from harness.run.runner import Plan
from harness.suites.attention import attention_tasks


def show_plan(plan: Plan, forecasts: dict[str, Forecast], workers: int, console: Console) -> None:
    def say(text: str) -> None:
        console.print(Text(printable(text)), soft_wrap=True)

    run = plan.run
    sizes = [f"{s.documents:,} {s.split}" for s in run.data.splits if s.corpus == "combined"]
    say(f"Plan: {run.suite} at {run.scale} scale, into {plan.folder.path}")
    say(f"Data: {run.data.name} ({', '.join(sizes)} documents)")
    say(f"Summaries: {count(run.data.summary_length, 'sentence')}, {run.data.length_reason}")
    encoders = {spec.description.encoder for job in plan.jobs for spec in job.specs} - {""}
    say(
        f"Encoders, now on disk: {', '.join(sorted(encoders))}"
        if encoders
        else "Encoders: none needed"
    )
    table = Table(
        "System", "Corpora", "State", *(["Time", "Disk"] if forecasts else []), box=box.SIMPLE_HEAD
    )
    for job in plan.jobs:
        state = "done" if is_finished(job) else "to score"
        if job.training and not job.training.finished():
            state = "to train"
        title = job.title + (f" (and {len(job.specs) - 1} more)" if job.specs[1:] else "")
        found = forecasts.get(job.key)
        estimates = [_duration(found.seconds), decimal(found.kept_bytes)] if found else []
        table.add_row(Text(title), ", ".join(job.corpora), state, *estimates)
    if tasks := attention_tasks(plan):
        left = sum(not is_intact(task.folder) for task in tasks)
        table.add_row("Table 6", "", f"{left} to time" if left else "done")
    console.print(table)
    if estimated := list(forecasts.values()):
        seconds = [each.seconds for each in estimated]
        passing = sorted(each.passing_bytes for each in estimated)[-workers:]
        duration = _duration(max(sum(seconds) / workers, *seconds))
        kept = sum(each.kept_bytes for each in estimated)
        say(
            f"Estimate for {count(len(estimated), 'training')} and their scoring: "
            f"{duration} on {count(workers, 'worker')}, unless "
            f"they stop early; {decimal(kept)} of checkpoints, "
            f"and {decimal(sum(passing))} more while training."
        )


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
