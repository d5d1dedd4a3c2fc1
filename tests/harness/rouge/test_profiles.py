import subprocess
import sys

import pyarrow as pa
import pytest

from harness.core.errors import InputError
from harness.metrics.rouge import PROFILES, score_texts, tokenize


def ids(text, profile="rouge-score"):
    return tokenize([[text]], profile).ids.tolist()


@pytest.mark.parametrize("profile", PROFILES)
def test_wordless_sentences_and_empty_documents_keep_their_places(profile):
    tokens = tokenize([["One two.", "?!", "", "three\nfour"], [], ["\ud800 five"]], profile)
    assert tokens.sentence_counts.tolist() == [4, 0, 1]
    assert tokens.sentence_lengths.tolist() == [2, 0, 0, 2, 1]
    assert len(tokenize([], profile)) == 0


def test_arrow_input_equals_lists():
    documents = [["Skipped."], ["Boats sailed.", "-"], ["Then rain."]]
    assert tokenize(pa.array(documents)[1:]).to_arrow() == tokenize(documents[1:]).to_arrow()


def test_another_process_gives_the_same_ids_and_imports_nothing_slow():
    program = (
        "import sys; from harness.metrics.rouge import tokenize;"
        "assert 'numba' not in sys.modules;"
        "print(tokenize([['harbours reopened']]).ids.tolist());"
        "assert not {'nltk', 'pandas', 'torch'} & set(sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.strip() == str(ids("The harbour reopens")[1:])


def test_only_perl_knows_irregular_forms():
    pair = [["the children went home"]], [["the child goes home"]]
    assert score_texts(*pair, "perl")[0, 0, 2] == 1
    assert score_texts(*pair)[0, 0, 2] == 0.5


def test_unicode_equals_the_default_on_ascii():
    text = "Running_dogs " + "x".join(map(chr, range(128)))
    assert ids(text, "unicode") == ids(text)
    assert ids(text + " \N{EM DASH}", "unicode") == ids(text)


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("ПРИВЕТ", "привет"),
        ("Straße", "STRASSE"),
        ("cafe\N{COMBINING ACUTE ACCENT}", "CAFÉ"),
        ("\N{LATIN SMALL LIGATURE FI}shing", "fished"),
        ("東京の天気はgood", "東 京 の 天 気 は good"),
        ("ニュース", "ニ ュ ー ス"),
        ("กินข้าว", "กิ น ข้ า ว"),
        ("co\N{SOFT HYPHEN}operate", "cooperate"),
    ],
)
def test_unicode_folds_and_splits(text, same):
    assert ids(text, "unicode") == ids(same, "unicode") != []


@pytest.mark.parametrize("text", ["हिन्दी भाषा", "한국어 뉴스", "مَرْحَبًا بكم", "naïve résumé"])
def test_unicode_keeps_words_of_spaced_scripts_whole(text):
    assert len(set(ids(text, "unicode"))) == len(ids(text, "unicode")) == 2


def test_bad_arguments_are_refused():
    with pytest.raises(InputError, match="Did you mean 'perl'"):
        tokenize([["text"]], "pearl")
    with pytest.raises(TypeError, match="list of sentences"):
        tokenize(["text"])
