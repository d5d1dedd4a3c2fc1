"""A whole run: from options to a plan, and from the plan to a run folder."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.data.corpus import Corpus
from harness.errors import InputError
from harness.files import is_intact
from harness.folder import RunFolder
from harness.measure.machine import environment
from harness.options import RunOptions
from harness.plugins import check_new_name, known_systems
from harness.progress import Advance, Listener, ignore
from harness.results import CORPORA, AttentionCost, Result, Run
from harness.run.attention import AttentionTask, attention_study, attention_tasks
from harness.run.cells import JobRunner
from harness.run.contenders import contenders_of
from harness.run.jobs import Job, Planner
from harness.run.outputs import Outputs
from harness.run.pool import Pool, TaskFailed
from harness.run.scales import describe_data, open_corpus, scale_of
from harness.suite import load_suite

_TEST_COLUMNS = ["id", "source", "sentences", "references", "length", "oracle"]


@dataclass(frozen=True)
class Plan:
    run: Run  # with no results yet
    folder: RunFolder
    corpus: Corpus
    jobs: list[Job]
    outputs: list[Outputs]
    attention_job: Job | None

    @property
    def attention(self) -> list[AttentionTask]:
        return attention_tasks(self.attention_job, self.run.scale) if self.attention_job else []


def make_plan(options: RunOptions, listener: Listener = ignore) -> Plan:
    """Checks all input and prepares the data, and writes nothing into the run folder."""
    suite = load_suite(options.suite)
    scale = scale_of(options, listener)
    contenders_of(suite, options, scale, length=1)  # finds a typo before any download
    for name in options.outputs:
        check_new_name(name, known_systems(options.plugins))
    suite_name = Path(options.suite).stem
    folder = RunFolder(options.out or Path("runs", f"{suite_name}-{scale}"))
    _earlier_run(folder)
    corpus = open_corpus(options, scale, listener)
    contenders = contenders_of(suite, options, scale, corpus.summary_length.sentences)
    if "train" not in corpus.source.splits and not options.systems:
        listener(f"{corpus.source.name} has no train split, so no system is trained.")
        contenders = [each for each in contenders if not each.trains] or contenders
    systems = dict.fromkeys(contender.system.name for contender in contenders)
    listener(f"Running {suite_name} at {scale} scale: {', '.join(systems)}")
    corpus.split("test")
    outputs = [Outputs(name, path, corpus) for name, path in options.outputs.items()]
    planner = Planner(corpus, folder.path / "cells", listener)
    jobs = planner.jobs(contenders, options.seeds, train_on_each=scale == "paper")
    run = Run(
        environment=environment(),
        suite=suite_name,
        report=suite.report,
        scale=scale,
        rouge=corpus.profile,
        command=options.model_copy(update={"scale": scale, "out": None}).command(),
        data=describe_data(corpus),
        results=[],
    )
    measured = [
        job
        for job in jobs
        if suite.attention_cost
        and job.training
        and job.contenders[0].name == "long-trans-extr"
        and "combined" in job.corpora
    ]
    return Plan(run, folder, corpus, jobs, outputs, measured[0] if measured else None)


def carry_out(plan: Plan, pool: Pool, listener: Listener = ignore) -> Run:
    """`results.json` is rewritten after each job, so it always holds what has finished."""
    run, folder = plan.run.model_copy(deep=True), plan.folder
    kept = _still_current(_earlier_run(folder), run)
    order = [each.name for job in plan.jobs for each in job.contenders]
    order = [*dict.fromkeys([*(r.system for r in kept), *order, *(o.name for o in plan.outputs)])]
    fresh: list[Result] = []

    def record(results: list[Result]) -> None:
        fresh.extend(results)
        renewed = {result.system for result in fresh}
        run.results = sorted(
            fresh + [result for result in kept if result.system not in renewed],
            key=lambda r: (order.index(r.system), CORPORA.index(r.corpus), r.seed),
        )
        folder.write(run)

    if not is_intact((folder.path / run.data.test).parent):
        test = plan.corpus.split("test").with_oracle(run.data.summary_length, listener).open()
        folder.write_test_documents(run.data.test, test.table.select(_TEST_COLUMNS))
    cells = sum(len(job.contenders) * len(job.corpora) for job in plan.jobs)
    listener(Advance("Cells", 0, cells))
    for results in pool.each(JobRunner(run, folder, pool, listener), plan.jobs):
        record(results)
        listener(results)
        listener(Advance("Cells", len(fresh), cells))
    for outputs in plan.outputs:
        record([outputs.result(corpus, run, folder) for corpus in plan.corpus.corpora()])
    if plan.attention_job:
        tasks = plan.attention
        costs: list[AttentionCost] = []
        for task in tasks:  # one at a time, as all of them must be timed on one kind of device
            listener(Advance("Table 6", len(costs), len(tasks), task.mode))
            costs.append(task.cost(pool))
        listener(Advance("Table 6", len(costs), len(tasks)))
        run.attention = attention_study(plan.attention_job, costs)
        folder.write(run)
    return run


def assist(plan: Plan, pool: Pool) -> None:
    """The other ranks of `torchrun` join each training, and leave the rest to the first."""
    for job in plan.jobs:
        if job.training and not job.training.finished():
            with suppress(TaskFailed):  # the first rank fails too, and records it
                pool.run(job.training)


def _earlier_run(folder: RunFolder) -> Run | None:
    if folder.results.exists():
        return folder.read()
    if (folder.path / "report.md").exists():
        raise InputError(
            f"{folder.path} holds a report.md that no run wrote. Move it, or change --out."
        )
    return None


def _still_current(earlier: Run | None, run: Run) -> list[Result]:
    """An earlier run's finished rows stay in the tables if they are comparable with this one's."""

    def terms(each: Run) -> tuple[str, ...]:
        return each.suite, each.scale, each.rouge, each.data.digest, each.data.test

    if earlier is None or terms(earlier) != terms(run):
        return []
    return [result for result in earlier.results if result.status == "done"]
