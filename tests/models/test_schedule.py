import numpy as np
import pytest

from harness.baselines.bertsumext import BertSumExtSettings
from harness.models.long_trans_extr import LongTransExtr
from harness.training.batching import balanced_rows, rows_of_step, within_budget
from harness.training.schedule import Opening, Schedule


def schedule(scale, documents):
    settings = LongTransExtr.Settings(**LongTransExtr.scales.get(scale, {}))
    opening = Opening("frozen", settings.frozen_steps, settings.frozen_rate)
    return Schedule(settings, opening, documents)


def test_the_paper_scale_is_section_4_3():
    paper = schedule("paper", 287_113)
    frozen, main = paper.phases
    assert (paper.batch, frozen.steps, paper.steps) == (64, 1000, 13_459)
    assert (frozen.rate(999), main.rate(1500), main.rate(13_000)) == (0.003, 0.00003, 0.00003)
    assert [step for step in range(1, 2001) if paper.pauses_after(step)] == [500, 1000, 1500, 2000]


@pytest.mark.parametrize("scale", ["demo", "small", "paper"])
@pytest.mark.parametrize("documents", [1, 2, 36, 1000, 12_000])
def test_both_phases_run_at_any_size(scale, documents):
    phases = schedule(scale, documents).phases
    assert [phase.name for phase in phases] == ["frozen", "main"]
    for phase in phases:
        assert phase.steps > 0
        rates = [*map(phase.rate, range(phase.start, phase.end))]
        assert min(rates) > 0
        assert max(rates) == pytest.approx(phase.peak_rate, rel=1e-12)


@pytest.mark.parametrize("step", [1, 5000, 10_000, 50_000])
def test_bertsumext_follows_its_authors_rate(step):
    [phase] = Schedule(BertSumExtSettings(), None, 287_113).phases
    assert phase.rate(step - 1) == pytest.approx(2e-3 * min(step**-0.5, step * 10_000**-1.5))


def test_each_epoch_holds_each_document_once():
    rows = [row for step in range(10) for row in rows_of_step(step, 3, 10, seed=1)]
    assert all(sorted(rows[start : start + 10]) == list(range(10)) for start in (0, 10, 20))
    assert rows[:10] != rows[10:20]


@pytest.mark.parametrize("seed", range(10))
def test_groups_keep_to_the_budget(seed):
    tokens = np.random.default_rng(seed).integers(0, 150, 30)
    groups = within_budget(tokens, 100)
    assert sorted(index for group in groups for index in group) == list(range(30))
    assert all(len(group) == 1 or tokens[group].sum() <= 100 for group in groups)


def test_balanced_rows_follow_validation_and_exhaust_a_source_before_repeating_it():
    sources = np.array(["a"] * 600 + ["b"] * 300 + ["unwanted"] * 100)
    rows = balanced_rows(sources, np.array(["a"] + ["b"] * 9 + ["absent"]), 600, seed=0)
    assert (sources[rows] == "b").mean() == pytest.approx(0.9, abs=0.04)
    assert {*sources[rows]} == {"a", "b"}
    assert sorted(rows[sources[rows] == "b"][:300]) == [*range(600, 900)]
