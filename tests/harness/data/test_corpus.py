import pytest

from harness.core.errors import InputError
from harness.data import corpus as corpus_module
from harness.data.corpus import Corpus
from harness.data.split import TABLE
from harness.run.scales import split_summaries
from tests.support import sample_rows, write_rows


def numbered(count):
    return [
        {
            "id": str(n),
            "source": "CNN" if n < count // 2 else "Daily Mail",
            "article": f"Item {n} is here. It ends.",
            "highlights": f"Item {n}",
        }
        for n in range(count)
    ]


def test_many_batches_keep_their_order_and_publishers(tmp_path):
    split = Corpus(str(write_rows(tmp_path / "a.jsonl", numbered(1800)))).split("test")
    assert split.open().sentences == [[f"Item {n} is here.", "It ends."] for n in range(1800)]
    assert split.of_corpus("dailymail").open().ids == [str(n) for n in range(900, 1800)]


def test_a_limit_samples_each_publisher(tmp_path):
    path = str(write_rows(tmp_path / "a.jsonl", numbered(200)))
    few, more = ([*map(int, Corpus(path, limit=n).split("test").open().ids)] for n in (10, 30))
    assert sum(n < 100 for n in few) == sum(n >= 100 for n in few) == 10
    assert few[:10] != list(range(10))
    assert set(few) < set(more)


def test_empty_rows_and_leaked_articles_are_counted(tmp_path):
    rows = numbered(6)
    write_rows(tmp_path / "train.jsonl", [*rows[:3], rows[0] | {"article": " "}])
    write_rows(tmp_path / "test.jsonl", [rows[2] | {"id": "new"}, *rows[3:]])
    corpus = Corpus(str(tmp_path))
    corpus.split("test")
    assert corpus.leaked() is None
    corpus.split("train")
    train = split_summaries(corpus)[0]
    assert (train.split, train.available, train.documents, train.empty) == ("train", 4, 3, 1)
    assert (train.mean_words, train.mean_sentences, corpus.leaked()) == (6, 2, 1)


def test_the_cache_goes_by_content_and_heals(tmp_path, monkeypatch):
    path = write_rows(tmp_path / "a.jsonl", sample_rows())
    first = Corpus(str(path)).split("test")
    sentences = first.open().sentences
    with monkeypatch.context() as patch:
        patch.setattr(corpus_module, "prepare", None)
        assert Corpus(str(path)).split("test") == first
    file = first.folders[0] / TABLE
    file.write_bytes(file.read_bytes().replace(b"the", b"THE"))
    assert Corpus(str(path)).split("test").open().sentences == sentences
    write_rows(path, sample_rows()[1:])
    assert Corpus(str(path)).split("test").open().sentences == sentences[1:]


def test_a_split_that_nothing_needs_is_not_read(tmp_path):
    write_rows(tmp_path / "test.jsonl", numbered(2))
    (tmp_path / "train.jsonl").write_text("{broken")
    corpus = Corpus(str(tmp_path))
    assert len(corpus.split("test").open()) == 2
    with pytest.raises(InputError, match="no validation split"):
        corpus.split("validation")


def test_a_blind_view_has_no_answers(tmp_path):
    split = Corpus(str(write_rows(tmp_path / "a.jsonl", numbered(2)))).split("test")
    documents = split.with_oracle(3, print).open()
    assert documents.oracle == [[0], [0]]
    assert set(documents.blind().table.column_names) == {
        *("id", "row", "source", "sentences", "length", "digest", "words")
    }
