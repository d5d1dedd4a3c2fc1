import re
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from harness.core.errors import InputError
from harness.data.cnn_dailymail import published
from harness.reports.build import build_report
from harness.reports.model import Example, Paragraph, Plot, Table
from harness.reports.render import as_text
from harness.reports.sections import browser
from harness.store.folder import RunFolder
from tests.reports.runs import MadeUpRun, ablation_run, attention_study, cells_of, table_of


def prose(report):
    return " ".join(paragraph.text for paragraph in report.blocks(Paragraph))


def verdicts(report, claim):
    rows = cells_of(report, "claims", f"{claim}.")
    return {name: list(row.values())[1].text for name, row in rows.items()}


@pytest.mark.parametrize(
    ("name", "corpus", "quoted"),
    [
        ("table-2", "combined", "43.78"),
        ("table-3", "combined", "43.78"),
        ("table-4a", "cnn", "33.75"),
        ("table-4b", "dailymail", "44.89"),
    ],
)
def test_measured_stands_beside_published(typical, typical_folder, name, corpus, quoted):
    results = RunFolder(typical_folder).read().results
    result = next(r for r in results if (r.system, r.corpus) == ("long-trans-extr", corpus))
    rows = cells_of(typical, name)
    row = rows["long-trans-extr"]
    assert row["Measured R-1"].value == pytest.approx(result.rouge1)
    assert row["Measured R-L"].value == pytest.approx(result.rougeL)
    assert row["Measured R-1"].interval[0] < result.rouge1 < row["Measured R-1"].interval[1]
    assert row["Published R-1"].text == quoted
    assert (row["Fidelity"].text, row["Sentence encoder"].text) == ("adapted", "encoder")
    assert "nn-se" not in rows
    for unpublished in ("my-plugin", "long-trans-extr+blocking"):
        assert rows[unpublished]["Measured R-1"].value > 0
        assert rows[unpublished]["Published R-1"].value is None
    assert f"documents:{result.documents}|" in table_of(typical, name).signature


def test_the_papers_inconsistencies_are_as_the_notes_say():
    assert published.SPLITS["cnn"][0] + published.SPLITS["dailymail"][0] == 287_227
    weighted = np.average(
        [figures["long-trans-extr"][1] for figures in published.BY_PUBLISHER.values()],
        weights=[published.SPLITS[corpus][2] for corpus in published.BY_PUBLISHER],
    )
    assert round(weighted, 2) == 19.36


def test_marks_follow_the_tests_and_the_oracle_does_not_compete(typical):
    scores = {name: row["Measured R-1"] for name, row in cells_of(typical, "table-2").items()}
    marks = {name: scores[name].marks for name in ("random", "lead-3", "my-plugin", "bertsumext")}
    assert marks == {"random": "*↓", "lead-3": "*", "my-plugin": "*", "bertsumext": "*↑"}
    assert scores["long-trans-extr"].marks == scores["long-trans-extr+blocking"].marks == "↑"
    assert (scores["oracle"].marks, scores["oracle"].style) == ("", "plain")
    assert [n for n, c in scores.items() if c.style == "strong"] == ["long-trans-extr+blocking"]


def test_failures_and_collapses_are_said_plainly(typical):
    assert cells_of(typical, "table-2")["hsg"]["Measured R-1"].text == "failed"
    assert "hsg failed: out of memory" in table_of(typical, "table-2").notes
    failed, collapsed = [each.text for each in typical.blocks(Paragraph) if each.warning]
    assert "hsg" in failed
    assert "collapsed for hibert:" in collapsed
    assert cells_of(typical, "training")["bertsumext"]["Ended by"].text.startswith("no gain")


def test_counts_overlap_truncation_and_cost(typical):
    splits = cells_of(typical, "table-1", "DailyMail")
    assert [cell.text for cell in splits["test"].values()] == ["test", "42", "2", "40", "10,397"]
    assert splits["train"]["Measured Used"].text == "n/a"
    summaries = cells_of(typical, "summaries")
    assert summaries["lead-3"]["Summary In Lead-3 %"].value == 100
    assert summaries["bertsumext"]["Truncated %"].value == 25
    assert cells_of(typical, "cost-scoring")["lead-3"]["GPU Energy J"].text == "n/a"
    assert any("no CUDA GPU" in note for note in table_of(typical, "cost-scoring").notes)


def test_gpu_figures_are_shown_where_they_were_read(tmp_path):
    run = MadeUpRun(tmp_path, publishers=False).add("bertsumext")
    gpu = run.run.results[0].cost.gpu
    gpu.allocator_peak_mib, gpu.nvml_peak_mib, gpu.utilisation_percent = 1200, 1700, 93
    gpu.missing = {"energy_joules": "MIG has no counter"}
    report = build_report(run.write())
    row = cells_of(report, "cost-scoring")["bertsumext"]
    assert [cell.text for cell in row.values()][-4:] == ["1,200", "1,700", "93", "n/a"]
    assert "n/a (Energy J): MIG has no counter" in table_of(report, "cost-scoring").notes


def test_titles_own_up_to_samples_and_stand_ins(typical, tmp_path):
    for name in ("table-2", "table-3", "table-4a", "table-6", "claims"):
        assert table_of(typical, name).title.endswith("(sample data, stand-in encoder)")
    assert "own claims were not tested" in prose(typical)
    full = build_report(MadeUpRun(tmp_path, full=True).add("bertsumext").write())
    assert not any("(" in table.title for table in full.blocks(Table))
    assert "not tested" not in prose(full)


def test_seeds_give_a_mean_and_spread_and_weaken_a_lucky_gain(tmp_path):
    run = MadeUpRun(tmp_path, 400).add("lead-3", 30).add("bertsumext", 30)
    for seed, quality in enumerate((36, 28, 32)):
        run.add("long-trans-extr", quality, seed)
    report = build_report(run.add("long-trans-extr", seed=3, failed="NaN loss").write())
    means = [r.rouge1 for r in run.run.results if r.corpus == "combined"][2:5]
    spread = cells_of(report, "seeds", "CNN/DailyMail")["long-trans-extr"]
    assert spread["Mean R-1"].value == pytest.approx(np.mean(means))
    assert spread["Deviation R-1"].value == pytest.approx(np.std(means, ddof=1))
    assert cells_of(report, "table-2")["long-trans-extr"]["Measured R-1"].marks == ""
    assert set(verdicts(report, 1).values()) == {"undecided"}
    assert "(seed 3, left out of its scores) failed: NaN" in table_of(report, "table-2").notes[0]


@pytest.mark.parametrize(
    ("gain", "verdict"), [(4, "supported"), (-4, "contradicted"), (0, "undecided")]
)
def test_claims_follow_the_numbers(tmp_path, gain, verdict):
    run = MadeUpRun(tmp_path, 100, publishers=False).add("bertsumext", 30)
    run.add("long-trans-extr", 30 + gain * (run.lengths > np.median(run.lengths)))
    study = attention_study(lambda mode, _: 1 - gain / 10 * (mode == "global+local"))
    on_a_cpu = verdicts(build_report(run.write(attention=study)), 3)
    assert (on_a_cpu["Time, dense"], on_a_cpu["Memory, dense"]) == (verdict, "undecided")
    for each in study.costs:
        each.cost.gpu.allocator_peak_mib = each.cost.peak_rss_mib
    report = build_report(run.write(attention=study))
    assert [list(verdicts(report, claim).values()) for claim in (1, 2, 3)] == [
        [verdict] * tests for tests in (2, 1, 4)
    ]


def test_table_6_says_where_dense_wins(typical):
    row = cells_of(typical, "table-6")["global + local"]
    assert row["Hours an epoch"].value == pytest.approx(0.6 * 287_113 / 3600)
    assert row["Published Hours"].text == "55.48"
    assert "dense attention is faster at 512 and 1,024; slower at 2,048" in prose(typical)
    assert [plot.name for plot in typical.blocks(Plot)] == [
        "attention",
        "curves",
        "length",
        "positions",
        "cost",
    ]


def test_a_failed_attention_mode_keeps_its_row(tmp_path):
    study = attention_study(lambda *_: 1)
    for cost in study.costs:
        if cost.mode == "all-global":
            cost.status, cost.reason, cost.step_seconds, cost.cost = "failed", "no memory", [], None
    report = build_report(MadeUpRun(tmp_path).add("lead-3").write(attention=study))
    assert cells_of(report, "table-6")["every token global"]["Hours an epoch"].text == "failed"
    assert "every token global failed: no memory" in table_of(report, "table-6").notes
    assert verdicts(report, 3)["Against all global"] == "undecided"


def test_a_mode_that_does_not_fit_is_a_finding(tmp_path):
    study = attention_study(lambda *_: 1)
    for cost in study.costs:
        if cost.mode == "all-global":
            cost.status, cost.reason, cost.step_seconds, cost.cost = "too large", "no fit", [], None
    report = build_report(MadeUpRun(tmp_path).add("lead-3").write(attention=study))
    assert (
        cells_of(report, "table-6")["every token global"]["Hours an epoch"].text == "does not fit"
    )
    assert verdicts(report, 3)["Memory, all global"] == "supported"


def test_positions_are_those_chosen(typical):
    plot = next(plot for plot in typical.blocks(Plot) if plot.name == "positions")
    lines = {
        series.label: dict(zip(series.x, series.y, strict=True)) for series in plot.panels[0].series
    }
    assert lines["oracle"] == {1: 50, 2: 50, 3: 50, 5: 100}
    assert lines["lead-3"][3] == 100


def test_examples_give_the_same_content_the_same_number(tmp_path):
    run = MadeUpRun(tmp_path, 1, publishers=False, text="The mayor resigns, citing the floods.")
    documents = run.folder.test_documents(run.run).table.to_pydict()
    documents["references"] = [[["Flooding is the cause", "Mayors resigned"]]]
    run.folder.write_test_documents(run.run.data.test, pa.table(documents))
    (example,) = build_report(run.add("lead-3").write()).blocks(Example)
    reference, summary = example.passages
    assert [(span.text, span.match) for span in summary.sentences[0]] == [
        ("The ", None),
        ("mayor resigns", 1),
        (", citing the ", None),
        ("floods", 0),
        (".", None),
    ]
    assert [[(span.text, span.match) for span in spans] for spans in reference.sentences] == [
        [("Flooding", 0), (" is the cause", None)],
        [("Mayors resigned", 1)],
    ]


def test_ablations_are_differences_from_the_unchanged_system(tmp_path):
    report = build_report(ablation_run(tmp_path))
    table, rows = table_of(report, "ablations-combined"), cells_of(report, "ablations-combined")
    assert [group for group, _ in table.row_groups()] == ["", "input length", "window", "attention"]
    assert list(rows)[:3] == ["unchanged", "tokens-512", "tokens-1024"]
    assert table.notes[-1].startswith("With one seed")
    change = rows["tokens-512"]["Difference R-1"]
    expected = rows["tokens-512"]["R-1"].value - rows["unchanged"]["R-1"].value
    assert change.value == pytest.approx(expected)
    assert change.interval[0] < -4 < change.interval[1] < 0
    assert (change.marks, rows["window-128"]["Difference R-1"].marks) == ("*", "")
    assert rows["tokens-512"]["Cut %"].value == 25
    assert rows["window-512"]["Difference R-1"].text == "baseline"
    assert rows["dense"]["R-1"].text == "failed"
    costs = cells_of(report, "ablations-cost")
    seconds = [costs[name]["Training Time s"].value for name in ("window-128", "unchanged")]
    assert costs["window-128"]["Training Ratio"].value == pytest.approx(seconds[0] / seconds[1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["paper-tables", "ablations"])
@pytest.mark.parametrize("documents", [1, 2])
@pytest.mark.parametrize(
    "systems",
    [
        {},
        {"oracle": {}},
        {"lead-3": {"failed": "broken"}},
        {"bertsumext": {}, "long-trans-extr": {}, "long-trans-extr+x": {"group": "g"}},
        {"hsg": {"failed": "broken"}, "hsg+x": {"group": "g"}},
    ],
)
def test_sparse_runs_are_reported(tmp_path, kind, documents, systems):
    run = MadeUpRun(tmp_path, documents, publishers=False)
    for name, fields in systems.items():
        run.add(name, **fields)
    text = as_text(build_report(run.write(report=kind)), "markdown")
    assert all(name.rpartition("+")[2] in text for name in systems)
    assert not re.search(r"\bnan\b", text)


def test_predictions_for_other_documents_are_refused(tmp_path):
    run = MadeUpRun(tmp_path, publishers=False).add("lead-3")
    (result,) = run.run.results
    run.folder.write_predictions(result, run.folder.predictions(result)[::-1])
    with pytest.raises(InputError, match="not for this run's test documents"):
        build_report(run.write())


def test_the_browser_is_bounded_and_says_so(tmp_path):
    run = MadeUpRun(tmp_path, 300, publishers=False, text="word " * 2000).add("lead-3")
    shown = build_report(run.write()).browser
    assert len(shown.documents) == browser.MOST_DOCUMENTS
    assert "200 of the 300" in shown.note
    assert len(shown.documents[0].sentences[0]) == browser.LONGEST_SENTENCE


def test_the_browser_quotes_a_summary_that_is_not_in_the_article(tmp_path):
    run = MadeUpRun(tmp_path, 1, publishers=False).add("lead-3").add("elsewhere")
    stored = run.folder.predictions(run.run.results[1]).to_pydict()
    stored |= {"indices": [[0]], "sentences": [[run.articles[0][0], "Its own words."]]}
    run.folder.write_predictions(run.run.results[1], pa.table(stored))
    (document,) = build_report(run.write()).browser.documents
    assert [extract.sentences for extract in document.extracts] == [[], stored["sentences"][0]]


def test_the_console_report_loads_nothing_heavy(typical_folder):
    program = (
        "import sys, pathlib, rich.console, harness.reports.build, harness.reports.render\n"
        "from harness import reports\n"
        "report = reports.build.build_report(pathlib.Path(sys.argv[1]))\n"
        "reports.render.show(report, rich.console.Console(quiet=True))\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program, typical_folder], text=True)
    heavy = {"torch", "matplotlib", "pandas", "scipy.stats", "harness.baselines", "harness.models"}
    assert not heavy & set(loaded.split())
