import numpy as np
import pytest
import torch

from harness.api.summarizing import Summarizer
from harness.core.errors import InputError
from harness.data.vocabulary import Vocabulary
from harness.models.words.vector_files import TABLE, converted
from tests.baselines.trained import documents_of, fit, system_of, varied_rows

GLOVE = "the 1 2 3\n. . . 0 0 1\nferry 4 5 6\nthe 9 9 9\nsheep 7 8 -1e-2\n"


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "vectors.txt"
    path.write_text(GLOVE)
    return path


def look_up(path, text, words=100):
    folder = converted(path, words)
    ids = Vocabulary(folder).tokenizer.encode(text).ids
    return [np.load(folder / TABLE)[index].tolist() if index else None for index in ids]


@pytest.mark.parametrize("content", [GLOVE, "5 3\n" + GLOVE.replace("\n", " \r\n")])
def test_words_find_their_vectors(file, content):
    file.write_text(content)
    assert look_up(file, "The ferry sank") == [[1, 2, 3], [4, 5, 6], None]
    assert look_up(file, "ferry sheep [SEP]", words=3) == [[4, 5, 6], None, None, None, None]


def test_a_cased_file_keeps_its_cases_apart(file):
    file.write_text("may 1 2\nMay 3 4\n")
    assert look_up(file, "May may") == [[3, 4], [1, 2]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a 1 2\nb 1\n", "Line 2 .* 2 finite numbers"),
        (b"a 1 2\nb 1 nan\n", "Line 2"),
        (b"2 3\nferry \x80\x3f\x00\xff\n", "Line 2 .* text file"),
        (b"", "fewer than two"),
    ],
)
def test_a_bad_file_is_named(file, content, message):
    file.write_bytes(content)
    with pytest.raises(InputError, match=message):
        converted(file, 100)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="no file of word vectors"):
        converted(tmp_path / "absent.txt", 100)


def test_a_training_is_keyed_by_the_content(file, tmp_path):
    def key(path):
        return system_of("hssas", "./no-encoder", vectors=str(path)).identity()

    first = key(file)
    moved = file.rename(tmp_path / "moved.txt")
    assert key(moved) == first
    moved.write_text(GLOVE.replace("4 5 6", "4 5 7"))
    assert key(moved) != first


@pytest.mark.parametrize("tuned", [False, True])
def test_a_system_trains_on_a_file_and_then_does_without_it(file, tmp_path, tuned):
    table = np.random.default_rng(0).normal(size=(60, 5))
    file.write_text("".join(f"w{n} {' '.join(map(str, row))}\n" for n, row in enumerate(table)))
    system = system_of("hsg", "./no-encoder", vectors=str(file), tune_vectors=tuned, steps=2)
    before = system.network.pretrained.weight.clone()
    fit(system, documents_of(system, varied_rows([5, 8])), tmp_path)
    assert torch.equal(system.network.pretrained.weight, before) != tuned
    file.unlink()
    assert Summarizer(checkpoint=tmp_path / "checkpoint")(["w1 w2", "w3"]).indices == [0, 1]
