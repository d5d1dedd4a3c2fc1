"""Which column holds what, and how predictions meet their references."""

import json

import pytest

import harness as api
from harness.data.columns import Columns
from harness.data.corpus import Corpus
from harness.data.summaries import read_pairs
from harness.run.outputs import Outputs
from tests.support import invoke, write_rows

GOLD = [{"id": 1, "summary": "The cat sat."}, {"id": 2, "summary": "Dogs bark."}]


@pytest.fixture
def pairs(tmp_path):
    def pairs(predictions, *references, **columns):
        files = [write_rows(tmp_path / f"r{n}.jsonl", rows) for n, rows in enumerate(references)]
        return read_pairs(write_rows(tmp_path / "p.jsonl", predictions), files, Columns(columns))[
            :2
        ]

    return pairs


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ([r | {"pred": "A b.", "output": "C d."} for r in GOLD], "'pred' or 'output'.*prediction="),
        ([r | {"bart": "A b."} for r in GOLD], "'summary' or 'bart'.*prediction="),
        ([GOLD[0] | {"pred": "A b."}, GOLD[1]], "line 2: .*'summary'.* above in 'pred'"),
        ([{"id": 1, "text": "A b."}], "no prediction column .*'text'"),
        ([GOLD[0], {"summary": "A b."}], "row 2 has no id"),
        ([*GOLD, GOLD[0]], "'1' is repeated"),
        ([*GOLD, {"id": 9, "summary": ""}], "missing 1 of the ids .* '9'"),
        ([{"summary": "A b."}], "has 1 rows and .* has 2"),
        ([{"id": 1, "summary": " "}], "holds no summaries"),
        ([{"id": 1, "summary": [["A b."], ["C d."]]}], "several lists of sentences"),
    ],
)
def test_an_unclear_file_is_refused(pairs, predictions, message):
    with pytest.raises(api.InputError, match=message):
        pairs(predictions, GOLD)


def test_each_side_has_its_own_columns(pairs):
    expected = [["A b."]], [[["C d."]]]
    for row in ({"summary": "A b.", "gold": "C d."}, {"candidate": "A b.", "summary": "C d."}):
        assert pairs([row], [row]) == expected
    row = {"bart": "A b.", "summary": "E f.", "abstract": "C d."}
    assert pairs([row], [row], prediction="BART", reference="abstract") == expected
    with pytest.raises(api.InputError, match=r"reference could be in 'summary' or 'abstract'"):
        pairs([row], [row], prediction="bart")


def test_several_references_come_from_a_column_several_files_or_the_api(pairs, tmp_path):
    one = [
        {"id": 1.0, "references": ["A box. Cod.", ["E f."], ""]},
        {"id": 2, "references": "G h."},
    ]
    other = [{"id": 2, "summary": ""}, {"id": 1, "summary": ["The cat sat.", "It left."]}]
    predictions, references = pairs(GOLD, one, other)
    assert references == [[["A box.", "Cod."], ["E f."], ["The cat sat.", "It left."]], [["G h."]]]
    files = [word for n in (0, 1) for word in ("--references", tmp_path / f"r{n}.jsonl")]
    printed = json.loads(invoke("score", "--predictions", tmp_path / "p.jsonl", *files, "--json"))
    assert printed == api.score(predictions, references).as_json()
    assert printed["rouge1"] == pytest.approx(75 / 2)


def test_a_text_file_follows_all_the_rows_whatever_is_left_out(tmp_path):
    rows = [{"id": 9 - n, "text": f"Item {n}." * bool(n), "summary": "Gold."} for n in range(8)]
    corpus = Corpus(str(write_rows(tmp_path / "test.jsonl", rows)), limit=3)
    (tmp_path / "mine.txt").write_text("".join(f"Item {n}.\n" for n in range(8)))
    outputs = Outputs("mine", tmp_path / "mine.txt", corpus)
    assert [*outputs.summaries.values()] == corpus.split("test").open().sentences
    (tmp_path / "mine.txt").write_text("A.\nB.\nC.\n")
    with pytest.raises(api.InputError, match="has 3 lines and the test set has 8"):
        Outputs("mine", tmp_path / "mine.txt", corpus)
