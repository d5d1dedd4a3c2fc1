"""The one reader, and the splitter under it."""

import csv
import json
import random
import textwrap
import time
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import harness as api
from harness.api.scoring import mean_scores
from harness.data.columns import Columns
from harness.data.summaries import read_pairs
from harness.data.text import read_field
from tests.harness.rouge.references import rouge_score
from tests.support import sample_rows, write_rows

WORDS = ["car", "month", "story", "bank", "ferry", "it's", "rain", "the", "of", "40", "(late)"]


def read(value, role="article"):
    return read_field(value, "here", role).sentences()


def random_summary(rng):
    def sentence():
        opening = rng.choice(["Police", "The", "Nobody", "Dr. Lee", "Two U.S. firms"])
        words = [opening, *rng.choices(WORDS, k=rng.randint(2, 9)), rng.choice(WORDS[:5])]
        return " ".join(words) + rng.choice("....?!")

    return [sentence() for _ in range(rng.randint(1, 5))]


def tokenized(sentence):
    text = sentence[:-1].lower().replace("(", "-lrb- ").replace(")", " -rrb-")
    return f"{text} {sentence[-1]}"


FORMS = {
    "paragraph": " ".join,
    "lines": "\n".join,
    "windows lines": lambda s: "\r\n".join(s) + "\r\n",
    "paragraphs": lambda s: " ".join(s[:2]) + "\n\n" + " ".join(s[2:]),
    "wrapped": lambda s: textwrap.fill(" ".join(s), 30),
    "bullets": lambda s: "\n".join(f"- {each[:-1]}" for each in s),
    "no spaces": lambda s: "".join(each if each[-1] == "." else f"{each} " for each in s),
    "list": list,
    "a list of one paragraph": lambda s: [" ".join(s)],
    "token lists": lambda s: [tokenized(each).split() for each in s],
    "printed list": repr,
    "printed JSON": json.dumps,
    "printed array": lambda s: str(np.array(s)),
    "printed token lists": lambda s: repr([each.split() for each in s]),
    "tokenized": lambda s: " ".join(map(tokenized, s)),
    "<q>": lambda s: "<q>".join(tokenized(each)[:-2] for each in s),
    "<n>": "<n>".join,
    "<t>": lambda s: " ".join(f"<t> {tokenized(each)} </t>" for each in s),
    "<S> in a list": lambda s: [f"<S> {each} </S>" for each in s],
    "<s> around all": lambda s: f"</s><s>{' '.join(s)}</s><pad><pad>",
    "[X_SEP]": lambda s: " [X_SEP] ".join(map(tokenized, s)),
    "[CLS] [SEP]": " [CLS] [SEP] ".join,
    "Multi-News": lambda s: " ||||| ".join([" NEWLINE_CHAR NEWLINE_CHAR ".join(s[:2]), *s[2:]]),
    "Multi-News, tokenized": lambda s: " story_separator_special_tag ".join(map(tokenized, s)),
}


def saved(path, values):
    rows = [{"id": number, "summary": value} for number, value in enumerate(values)]
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif path.suffix == ".txt":
        path.write_text("\n".join(values))
    elif path.suffix == ".jsonl":
        write_rows(path, rows)
    else:
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0], delimiter="," if path.suffix == ".csv" else "\t")
            writer.writeheader()
            writer.writerows(rows)
    return path


@pytest.mark.parametrize("form", FORMS)
def test_every_form_and_file_of_a_summary_gives_one_score(form, tmp_path):
    rng = random.Random(form)
    pairs = [[random_summary(rng) for _ in range(150)] for _ in range(2)]
    expected = pytest.approx(100 * rouge_score(*pairs)[..., 2].mean(0), abs=1e-9)
    predictions, references = ([*map(FORMS[form], side)] for side in pairs)
    assert api.score(predictions, references)[1:4] == expected
    is_lines = all(isinstance(each, str) and "\n" not in each for each in predictions + references)
    for suffix in (".jsonl", ".parquet", ".csv", ".tsv", *[".txt"] * is_lines):
        first, second = (tmp_path / f"{name}{suffix}" for name in "pr")
        found = read_pairs(saved(first, predictions), [saved(second, references)], Columns())
        assert mean_scores(*found[:2], None)[1:4] == expected
    assert [len(read(each, "summary")) for each in predictions] == [*map(len, pairs[0])]


@pytest.mark.parametrize(
    "sentence",
    [
        "The <q> tag marks a short quotation.",
        "Use <q> for quotations and <n> for nothing.",
        "Wrap old prices in <s> and </s> to strike them out.",
        "<s> is not valid HTML.",
        "He wrote <q>hello</q> twice.",
        "BERT puts [CLS] first and [SEP] last.",
        "Inputs are joined by [CLS] [SEP] pairs.",
        "we add a [sep] token after each sentence .",
        "Write `<t>` there.",
        "Parsers print -LRB- and -RRB- in place of brackets.",
        "The story_separator_special_tag stands between sources.",
        "[Editor's note] It says ['a'] and ['b']",
    ],
)
def test_prose_that_mentions_a_tag_keeps_it(sentence):
    assert read(sentence) == read(sentence, "summary") == [sentence]


@pytest.mark.parametrize(
    "sentences",
    [
        ["He stole a car.", "Officers waited a month.", "They said no.", "Then it rained."],
        [
            "U.S. Secretary Lee met Lt. Col. Ray and No. 1 seed Kim.",
            "They left the U.S.",
            "It held.",
        ],
        ["Smith et al. found approx. five in Fig. 2 at R.E.M. shows.", "Rep. Day, R-Ill. said so."],
        ["See example.org/a.Big file.", "It runs on ASP.Net today."],
        ["the u.s. army left .", "dr. lee is no. 1 .", "it ended ."],
        ["he stole a car.", "officers chased him."],
        ["\u201eEs regnet.\u201c", "Dann kam er.", "Es geht um Geld bzw. Zeit."],
        ["\u300c\u96e8\u3060\u3002\u300d", "\u672c\u5f53\uff1f", "\u306f\u3044\u3002"],
        ["\u0647\u0644 \u062c\u0627\u0621\u061f", "\u0646\u0639\u0645."],
    ],
)
def test_sentence_ends(sentences):
    assert read(" ".join(sentences)) == sentences


@pytest.mark.parametrize(
    "lines",
    [
        ["A Very Long Headline About The Ferry That Ran Aground", "The crew is safe."],
        ["Steps:", "1. Mix the flour", "2. Add water", "3. Bake"],
        ["ann: hi", "bo: what is the", "ann: never mind"],
        ["#Person1#: Hello", "#Person2#: Good day"],
        ["drivers face a detour", "repairs will cost millions", "cracks closed it"],
        ["he lives in the u.s.", "she left in 2015.", "nobody knows why."],
    ],
)
def test_lines_that_are_sentences(lines):
    assert read("\n".join(lines)) == read("\n".join(lines), "summary") == lines


@pytest.mark.parametrize("width", [40, 72, 110])
@pytest.mark.parametrize("case", [str, str.lower])
def test_wrapping_moves_no_boundary(width, case):
    for row in sample_rows():
        article = case(row["article"])
        assert read(textwrap.fill(article, width, break_on_hyphens=False)) == read(article)


def test_given_sentences_stand_unless_they_are_paragraphs():
    assert read(["It rained. It stopped.", "Birds sang."]) == [
        "It rained. It stopped.",
        "Birds sang.",
    ]
    assert len(read(["It rained. It stopped.", "Birds sang. Cats slept."], "summary")) == 4
    assert len(read(["It rained. It stopped.", "Birds sang. Cats slept."])) == 2
    assert len(read(["It rained. It stopped. It froze.", "Birds sang. Cats slept. Dogs ran."])) == 6
    assert len(read("Summary:\nIt rained. It stopped. Birds sang.", "summary")) == 4
    assert read(["it", "rained", ".", "it", "stopped", "."]) == ["it rained .", "it stopped ."]
    assert read(np.array(["One.", "Two."])) == read(("One.", None, "Two.")) == ["One.", "Two."]


def test_boundaries_in_news_and_wikipedia(real_data):
    lines = (real_data / "sentences" / "pud.txt").read_text(encoding="utf-8").splitlines()

    def ends(sentences):
        return set(accumulate(len("".join(each.split())) for each in sentences))

    tens = [lines[start : start + 10] for start in range(0, len(lines), 10)]
    assert sum(len(ends(ten) ^ ends(read(" ".join(ten)))) for ten in tens) <= 2


@pytest.mark.parametrize(
    "unit",
    ["[", "['a' ", "<q>", "<q> ", "-lrb- ", ". ", ".", "a.B ", "a\n", " ' a", "'", "?", "|||||"],
)
def test_the_time_of_odd_text_is_bounded(unit):
    start = time.process_time()
    for role in ("article", "summary"):
        try:
            read("[" * (unit[0] == "'") + unit * (200_000 // len(unit)), role)
        except api.InputError as error:
            assert "limit" in str(error)
    assert time.process_time() - start < 20  # quadratic work would take many minutes
