"""A whole run: from options to a plan, and from the plan to a run folder."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from harness.core import registry
from harness.core.documents import COMBINED
from harness.core.errors import Failed
from harness.core.files import is_intact
from harness.core.progress import Advance, Listener, ignore
from harness.data.corpus import Corpus
from harness.measure.machine import environment
from harness.run.cells import JobRunner, trained
from harness.run.inputs import Inputs
from harness.run.jobs import Job, Planner
from harness.run.kept import carry_over, latest_run
from harness.run.metrics import MetricSpec, add_metrics, metric_specs
from harness.run.options import RunOptions
from harness.run.outputs import Outputs
from harness.run.pool import Pool
from harness.run.scales import describe_data, open_corpus, scale_of
from harness.run.specs import specs_of
from harness.run.suite import Suite, load_suite
from harness.store.folder import RunFolder
from harness.store.records import Result, Run

_WITHOUT_TRAINING = "no system is trained, and an encoder runs only if --systems names it."
_TEST_COLUMNS = ["id", "source", "sentences", "references", "length", "oracle"]


@dataclass(frozen=True)
class Plan:
    run: Run  # with no results yet
    suite: Suite
    folder: RunFolder
    corpus: Corpus
    jobs: list[Job]
    outputs: list[Outputs]
    metrics: list[MetricSpec]
    inputs: Inputs

    def only(self, names: Collection[str]) -> "Plan":
        """The work for these rows alone."""
        jobs = [job for job in self.jobs if any(spec.name in names for spec in job.specs)]
        return replace(self, jobs=jobs, outputs=[o for o in self.outputs if o.name in names])


def make_plan(options: RunOptions, listener: Listener = ignore) -> Plan:
    """Checks all input and prepares the data, and writes nothing into the run folder."""
    suite, suite_name = load_suite(options.suite), Path(options.suite).stem
    scale = scale_of(options, listener)
    specs_of(suite, options, scale, length=1)  # finds a typo before any download
    metrics = metric_specs(options.metrics, options.metric_settings, options.plugins)
    for name in options.outputs:
        registry.check_new_name("system", name, registry.known("system", options.plugins))
    folder = RunFolder(options.out or Path("runs", f"{suite_name}-{scale}"))
    latest_run(folder)
    corpus = open_corpus(options, scale, listener)
    specs = specs_of(suite, options, scale, corpus.summary_length.sentences)
    if "train" not in corpus.source.splits and not options.systems:
        listener(f"{corpus.source.name} has no train split, so {_WITHOUT_TRAINING}")
        specs = [spec for spec in specs if spec.is_named_or_quick] or specs
    systems = dict.fromkeys(spec.system for spec in specs)
    listener(f"Running {suite_name} at {scale} scale: {', '.join(systems)}")
    specs = [spec.resolved() for spec in specs]  # a missing encoder is an error before long work
    corpus.split("test")
    outputs = [Outputs(name, path, corpus) for name, path in options.outputs.items()]
    records = [metric.record(corpus.profile) for metric in metrics]
    train_on_each = scale == "paper" and corpus.is_cnn_dailymail
    jobs = Planner(corpus, folder.path / "cells", listener).jobs(
        specs, options.seeds, train_on_each
    )
    inputs = Inputs(options)
    run = Run(
        environment=environment(),
        suite=suite_name,
        report=suite.report,
        scale=scale,
        rouge=corpus.profile,
        command=options.model_copy(update={"scale": scale, "out": None}).command(),
        inputs=inputs.folder,
        data=describe_data(corpus),
        results=[],
        metrics=records,
    )
    return Plan(run, suite, folder, corpus, jobs, outputs, metrics, inputs)


def carry_out(plan: Plan, pool: Pool, listener: Listener = ignore) -> Run:
    """`results.json` is rewritten after each job, so it always holds what has finished."""
    run, folder = plan.run.model_copy(deep=True), plan.folder
    if not is_intact((folder.path / run.data.test).parent):
        test = plan.corpus.split("test").with_oracle(run.data.summary_length, listener).open()
        folder.write_test_documents(run.data.test, test.table.select(_TEST_COLUMNS))
    plan.inputs.keep_in(folder.path)
    carry_over(folder, run, plan.jobs)
    for notice in run.notices:
        listener(notice)
    kept, fresh = run.results, list[Result]()
    order = [spec.name for job in plan.jobs for spec in job.specs]
    order = [*dict.fromkeys([*(r.system for r in kept), *order, *(o.name for o in plan.outputs)])]

    def record(results: list[Result]) -> None:
        fresh.extend(results)
        renewed = {result.system for result in fresh}
        run.results = sorted(
            fresh + [result for result in kept if result.system not in renewed],
            key=lambda r: (order.index(r.system), r.corpus == COMBINED, r.corpus, r.seed),
        )
        folder.write(run)

    cells = sum(len(job.specs) * len(job.corpora) for job in plan.jobs)
    listener(Advance("Cells", 0, cells))
    for results in pool.each(JobRunner(run, folder, pool, listener), plan.jobs):
        record(results)
        listener(results)
        listener(Advance("Cells", len(fresh), cells))
    for outputs in plan.outputs:
        record([outputs.result(corpus, run, folder) for corpus in plan.corpus.corpora()])
    add_metrics(run, folder, plan.metrics, pool, listener)
    folder.write(run)
    return run


def assist(plan: Plan, pool: Pool) -> None:
    """The other ranks of `torchrun` join each training, and leave the rest to the first."""
    for job in plan.jobs:
        if job.training and job.specs[0].cls.distributed:
            with suppress(Failed):  # the first rank fails too, and records it
                trained(job.training, pool, ignore)
