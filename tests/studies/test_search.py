import json

import optuna
import pytest
from optuna.storages.journal import JournalFileBackend

from harness.core.errors import InputError
from harness.core.files import cache_folder
from harness.reports.render import FILE_NAMES, as_text
from harness.studies.record import read_study, winner
from harness.studies.report import study_report
from tests.support import planted_rows, write_rows

SKILLS = "grid = true\n[space]\nskill = [0.5, 0.0, 1.0]"


def test_the_test_set_is_read_once_for_the_winner_and_trials_are_a_total(bench):
    test = write_rows(bench.folder / "data" / "test.jsonl", planted_rows(9, 2))
    rows = test.read_text()
    test.write_text("not JSON\n")
    with pytest.raises(InputError, match=r"test\.jsonl"):
        bench.study(3, SKILLS)
    assert bench.calls("validation") == [0.25, 0.5, 0.0]

    test.write_text(rows)
    first = bench.study(3, SKILLS)
    assert (winner(first.trials).number, bench.calls("test")) == (1, [0.5])
    assert bench.study(3, SKILLS) == first
    assert bench.calls("test") == [0.5]
    assert "The grid is not covered" in as_text(study_report(first), "markdown")

    extended = bench.study(99, SKILLS)
    assert bench.calls("validation") == [0.25, 0.5, 0.0, 1.0]
    assert bench.calls("test") == [0.5, 1.0]
    assert extended.is_finished()
    assert "scored 2 times (trials 1, 3)" in as_text(study_report(extended), "markdown")


def test_a_change_starts_another_study_and_keeps_the_old(bench):
    one = "[space]\nsentences = [3]"
    studies = [
        bench.study(1, one),
        bench.study(1, one, {"settings": {"order": "score"}}),
        bench.study(1, "[space]\nsentences = [3, 4]"),
    ]
    write_rows(bench.folder / "data" / "validation.jsonl", planted_rows(5, 1))
    said = []
    studies.append(bench.study(1, one, listener=said.append))
    assert any("this is another study" in str(event) for event in said)
    journal = optuna.storages.JournalStorage(JournalFileBackend(str(bench.out / "journal.log")))
    stored = {each.study_name: each.n_trials for each in optuna.get_all_study_summaries(journal)}
    assert stored == {study.name: 1 for study in studies}
    assert len(stored) == 4
    assert read_study(bench.out / studies[0].name) == studies[0]


def test_failed_trials_are_recorded_but_a_full_disk_costs_none(bench):
    space = 'grid = true\n[space]\nfault = ["memory", "killed", "disk", "<b>|x"]'
    with pytest.raises(OSError, match=r"Trial 3 stopped .*No space left"):
        bench.study(5, space)
    with (bench.out / "journal.log").open("a") as journal:
        journal.write('{"op_code":8,"worker')  # as a full disk or a kill leaves it
    (bench.folder / "room").touch()
    study = bench.study(5, space)
    assert [t.state for t in study.trials] == ["complete", "fail", "fail", "complete", "complete"]
    assert "MemoryError" in study.trials[1].reason
    assert "out of memory" in study.trials[2].reason
    for format in FILE_NAMES:
        assert "MemoryError" in as_text(study_report(study), format) or format == "csv"
    assert "<b>|x" not in as_text(study_report(study), "markdown")


def test_trials_that_differ_in_selection_share_their_scores(bench):
    space = 'grid = true\n[space]\nsentences = [2, 3, "auto"]'
    url = f"sqlite:///{bench.folder}/study.db"
    study = bench.study(4, space, {"settings": {"dial.skill": 1}}, workers=2, storage=url)
    assert bench.calls("validation") == [1.0]
    one, two, three, auto = (trial.rouge for trial in study.trials)
    assert three < two < one == auto == pytest.approx(100)
    assert study.test().corpora[0].scores == pytest.approx([100] * 3)


@pytest.mark.parametrize(
    ("space", "options", "arguments", "message"),
    [
        (None, {}, {}, "Give --space"),
        ("[space", {}, {}, "not valid TOML"),
        (SKILLS, {"systems": ["dail"]}, {}, "Did you mean 'dial'"),
        (SKILLS, {"settings": {"skil": 1}}, {}, "Did you mean 'skill'"),
        (SKILLS, {"settings": {"skill": 1}}, {}, "which --set fixes"),
        ('system = "lexrank"\n' + SKILLS, {}, {}, "is for 'lexrank'"),
        ('objectives = ["rouge", "time"]\n' + SKILLS, {}, {"workers": 99}, "device to itself"),
        (SKILLS, {}, {"storage": "journal"}, "takes a database URL"),
        (SKILLS, {}, {"storage": "sqlite://"}, "cannot resume"),
        (SKILLS, {}, {"storage": "sqlite+nothing:///x.db"}, "Cannot open the storage"),
    ],
)
def test_bad_input_is_refused_before_any_work(
    bench, space, options, arguments, message, monkeypatch
):
    monkeypatch.chdir(bench.folder)
    write_rows(bench.folder / "data" / "validation.jsonl", planted_rows(3, 7))
    before = set(cache_folder().glob("corpora/*"))
    with pytest.raises(InputError, match=message):
        bench.study(2, space, options, **arguments)
    assert set(cache_folder().glob("corpora/*")) == before


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("study.json", json.dumps({"format": 3}), "study folder .* has format 3"),
        ("report.md", "mine", "no study wrote"),
        ("journal.log", "mine", "no Optuna journal"),
    ],
)
def test_files_that_are_newer_or_not_ours_are_left_alone(bench, name, content, message):
    bench.out.mkdir()
    (bench.out / name).write_text(content)
    with pytest.raises(InputError, match=message):
        bench.study(2, SKILLS)
    assert (bench.out / name).read_text() == content


def test_a_metric_is_the_objective_in_its_own_direction(bench):
    with (bench.folder / "dial.py").open("a") as plugin:
        plugin.write(
            "class Hits(harness.Metric):\n"
            "    name, lower_is_better = 'hits', True\n"
            "    def score(self, summaries, references, articles):\n"
            "        return [r[0][0] in s for s, r in zip(summaries, references)]\n"
        )
    space = "grid = true\n[space]\nskill = [1.0, 0.0, 0.5]"
    study = bench.study(4, space, {"metrics": ["hits"]})
    assert {t.settings["skill"]: t.judged for t in study.trials} == {
        0.25: 0.25,
        1: 1,
        0: 0,
        0.5: 0.5,
    }
    assert bench.calls("test") == [0]
