import random

import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

from harness.core.documents import Documents
from harness.data.prepare import prepare_batch
from harness.data.rows import Row
from harness.data.text import read_field
from harness.data.vocabulary import Vocabulary

PIECES = [*"ab c.,'-1é東\u0301\u200b\xa0\t\x1c😀", "  ", "'s", "the ", "[CLS]", "a b"]


@pytest.mark.parametrize("kind", ["bert", "roberta", "across spaces", "added phrase"])
@pytest.mark.parametrize("most_known", [0, 10_000])
def test_tokens_equal_those_of_whole_sentences(kind, most_known, tmp_path, monkeypatch):
    monkeypatch.setattr("harness.data.vocabulary._MOST_KNOWN", most_known)
    rng = random.Random(0)
    articles = [
        ["a" + "".join(rng.choices(PIECES, k=rng.randint(0, 30))) for _ in range(rng.randint(1, 5))]
        for _ in range(100)
    ]
    rows = [
        Row(n, str(n), None, read_field(each, "", "article"), []) for n, each in enumerate(articles)
    ]
    documents = Documents(prepare_batch(rows, "unicode")).take([*range(10, 60), 3])

    tokenizer = Tokenizer(models.BPE())
    if kind == "bert":
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    else:
        regex = kind != "across spaces"
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=regex)
    trainer = trainers.BpeTrainer(vocab_size=300, special_tokens=["[CLS]"], show_progress=False)
    tokenizer.train_from_iterator(articles, trainer)
    if kind == "added phrase":
        tokenizer.add_tokens(["a b"])
    Vocabulary.write(tmp_path, tokenizer, 0, 0)

    vocabulary = Vocabulary(tmp_path)
    assert vocabulary._reads_words_alone == (kind in ("bert", "roberta"))
    vocabulary.encode(documents.take(range(20)))  # some of its words are then known
    assert vocabulary.encode(documents).to_pylist() == [
        [vocabulary.tokenizer.encode(" " + sentence).ids for sentence in article]
        for article in documents.sentences
    ]
