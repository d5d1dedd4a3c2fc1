import csv
import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.core.errors import InputError
from harness.data.corpus import Corpus
from tests.support import sample_rows, write_rows

ROWS = sample_rows()[:3]


def read(path, **options):
    documents = Corpus(str(path), **options).split("test").open()
    return documents.ids, documents.sentences, documents.references


def table(separator, rename=str):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    writer.writerows([map(rename, ROWS[0]), *(row.values() for row in ROWS)])
    return text.getvalue()


LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
SAVED = {
    "bom-and-blanks.jsonl": "\ufeff" + LINES.replace("}\n", "}\r\n\r\n"),
    "upper.JSONL": LINES.replace('"article"', '"Article"').replace('"highlights"', '"SUMMARY"'),
    "lines.json": LINES,
    "array.jsonl": json.dumps(ROWS),
    "array.json": json.dumps(ROWS, indent=2),
    "one-line.json": json.dumps(ROWS),
    "comma.csv": table(","),
    "semicolon.csv": "\ufeff" + table(";", str.title) + ";;;;\r\n",
    "titled.csv": "Summary,,,,\n\n" + table(","),
    "tab.tsv": table("\t"),
}


@pytest.fixture
def clean(tmp_path):
    return read(write_rows(tmp_path / "clean.jsonl", ROWS))


@pytest.mark.parametrize("name", SAVED)
@pytest.mark.parametrize("zipped", [False, True])
def test_a_saved_file_reads_as_the_clean_one(tmp_path, clean, name, zipped):
    path, content = tmp_path / (name + ".gz" * zipped), SAVED[name].encode()
    path.write_bytes(gzip.compress(content) if zipped else content)
    assert read(path) == clean


def test_parquet_shards_are_one_split(tmp_path, clean):
    for number, rows in enumerate([ROWS[:1], ROWS[1:]]):
        pq.write_table(pa.Table.from_pylist(rows), tmp_path / f"test-0000{number}-of-2.parquet")
    assert read(tmp_path) == clean


def test_other_columns_can_be_named(tmp_path, clean):
    rows = [{"Key": row["id"], "Prose": row["article"], "Gist": row["highlights"]} for row in ROWS]
    columns = {"id": "key", "article": "Prose", "reference": "gist"}
    assert read(write_rows(tmp_path / "own.jsonl", rows), columns=columns) == clean


def test_in_a_story_a_line_break_ends_a_sentence(tmp_path):
    story = (
        "A caption\n\nIt rained. It stopped.\n\n@highlight\n\nRain came\n\n@highlight\n\nIt went\n"
    )
    (tmp_path / "abc.story").write_text(story)
    assert read(tmp_path) == (
        ["abc"],
        [["A caption", "It rained.", "It stopped."]],
        [[["Rain came", "It went"]]],
    )


def test_ready_split_sentences_are_kept(tmp_path):
    presumm = tmp_path / "presumm.json"
    presumm.write_text(
        json.dumps([{"src": [["One", ".", "Two"], ["Three"]], "tgt": [["Four", "."]]}])
    )
    lists = write_rows(
        tmp_path / "lists.jsonl", [{"text": ["One . Two", "Three"], "summary": ["Four ."]}]
    )
    assert read(presumm) == read(lists) == (["1"], [["One . Two", "Three"]], [[["Four ."]]])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", LINES + "{oops\n", "line 4: malformed JSON"),
        ("a.jsonl", LINES + "[1]\n", "line 4: expected an object"),
        ("a.jsonl", '{"article": "Text."}', "line 1: no reference column.*--columns"),
        ("a.jsonl", '{"article": 5, "summary": "x"}', "line 1: the article is neither"),
        ("a.jsonl", '{"article": "\\ud800", "summary": "x"}', "surrogate"),
        ("a.jsonl", '{"article": "", "summary": "x"}', "no row with both"),
        ("a.jsonl", json.dumps({"article": "word " * 10**6, "summary": "x"}), "limit is 1,000,000"),
        ("a.jsonl", json.dumps({"article": ["A."] * 10**5, "summary": "x"}), "limit is 5,000"),
        ("a.jsonl", '{"text": "A.", "gold": "B.", "target": "C."}', "'gold' or 'target'"),
        ("a.source", "One.\n", "no a.target beside it"),
        ("a.summary", "One.\n", "lacks XSum's"),
        ("a.csv", "article,summary\nOne, two,three\n", "line 2: malformed row"),
        ("a.csv", 'article,summary\n"Open,x\n', "line 2: malformed row"),
        ("a.csv", "source,summary\ncnn,x\n", "no article column"),
        ("a.csv", "a,b\nOne,two\n", "no header row"),
        ("a.jsonl.gz", LINES, "damaged"),
        ("a.parquet", LINES, "damaged"),
        ("a.docx", LINES, "Cannot tell the format"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_input_names_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)


def test_another_encoding_is_named(tmp_path):
    (tmp_path / "a.jsonl").write_text(LINES, encoding="utf-16")
    with pytest.raises(InputError, match="not UTF-8"):
        read(tmp_path / "a.jsonl")


def test_two_copies_of_a_split_are_not_joined(tmp_path):
    write_rows(tmp_path / "test.jsonl", ROWS)
    write_rows(tmp_path / "test-old.jsonl", ROWS)
    with pytest.raises(InputError, match="more than one test set"):
        read(tmp_path)


def test_source_and_target_files_must_pair_and_both_key_the_cache(tmp_path):
    (tmp_path / "test.source").write_text("One thing.\nTwo things.\n\n")
    for target in ("A.", "B."):
        (tmp_path / "test.target").write_text(f"{target}\nC.")
        assert read(tmp_path)[2] == [[[target]], [["C."]]]
    (tmp_path / "test.target").write_text("A.\n")
    with pytest.raises(InputError, match="has a line 2"):
        read(tmp_path)


def test_a_quote_in_an_unquoted_tsv_joins_no_rows(tmp_path):
    (tmp_path / "a.tsv").write_text('text\tsummary\nOne.\t"It opens\nTwo.\tIt closes"\n')
    assert read(tmp_path / "a.tsv")[2] == [[['"It opens']], [['It closes"']]]
