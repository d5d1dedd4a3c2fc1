"""Chunks of whole sentences, and which token begins each word."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from harness.core.tokens import Tokens
from harness.metrics import rouge
from harness.models.plus.alignment import Aligner
from harness.models.plus.chunks import Chunker
from tests.baselines.trained import documents_of, system_of
from tests.models.encoder.samples import tiny_config

CLS, SEP = 0, 1


@pytest.mark.parametrize("seed", range(20))
def test_chunks_hold_each_token_in_reach_once_and_divide_only_what_cannot_fit(seed):
    rng = np.random.default_rng(seed)
    documents = [
        [rng.integers(2, 50, n).tolist() for n in rng.choice([0, 1, 5, 9, 14, 15, 40], count)]
        for count in rng.integers(1, 9, 4)
    ]
    reach = [None, 20][seed % 2]
    chunker = Chunker(tiny_config(attention="dense", max_tokens=16), CLS, SEP, reach)
    subwords = Tokens.from_lists(documents)
    chunks = chunker.chunk(subwords.first_sentences(chunker.sentences_read(subwords)))
    read = [
        [each for n, each in enumerate(own) if sum(map(len, own[:n])) < (reach or np.inf)]
        for own in documents
    ]
    assert chunker.truncated(subwords).tolist() == [
        a != b for a, b in zip(read, documents, strict=True)
    ]

    ids = chunks.packed.tokens
    assert all((each[0], each[-1]) == (CLS, SEP) for each in ids.split(chunks.packed.lengths))
    sentences = [each for own in read for each in own]
    rows = chunks.rows.split([*map(len, sentences)])
    assert [ids[each].tolist() for each in rows] == sentences
    assert all(len(chunks.packed.documents[each].unique()) < 2 for each in rows if len(each) < 15)
    owners = chunks.packed.documents[chunks.rows].split([sum(map(len, own)) for own in read])
    assert all(a[-1] < b[0] for a, b in pairwise(each for each in owners if len(each)))
    means = chunks.sentence_means(ids.float()[:, None])[~chunks.padding]
    assert means.flatten().tolist() == pytest.approx([np.mean(each or 0) for each in sentences])


@pytest.mark.parametrize("kind", ["wordpiece", "bytes", "metaspace"])
def test_each_word_finds_its_first_token(kind):
    sentences = ["the well-known mayor's plan, 3.5 miles long", "?!", "(unbelievable) said no one"]
    model, splitter, trainer = {
        "wordpiece": (models.WordPiece, pre_tokenizers.BertPreTokenizer, trainers.WordPieceTrainer),
        "bytes": (models.BPE, pre_tokenizers.ByteLevel, trainers.BpeTrainer),
        "metaspace": (models.BPE, pre_tokenizers.Metaspace, trainers.BpeTrainer),
    }[kind]
    tokenizer = Tokenizer(model())
    tokenizer.pre_tokenizer = splitter()
    tokenizer.train_from_iterator(sentences, trainer(vocab_size=1))  # a token for each letter
    subwords = Tokens.from_lists([[tokenizer.encode(" " + each).ids for each in sentences]])
    places = Aligner(tokenizer).first_tokens(subwords, rouge.tokenize([sentences]))
    assert "".join(map(tokenizer.id_to_token, subwords.ids[places])) == "twkmsp35mlusno"


def test_a_mention_reads_the_tokens_of_its_own_words(tiny_encoder):
    system = system_of(
        "long-trans-plus", tiny_encoder, chunk=16, max_tokens=20, overflow="truncate"
    )
    rng = np.random.default_rng(0)
    articles = [
        [" , ".join(f"w{w}" for w in rng.integers(0, 30, n)) for n in rng.integers(1, 11, 6)]
        for _ in range(5)
    ]
    documents = documents_of(system, [{"article": each, "highlights": each} for each in articles])
    chunks, _, ngrams, ends = system.network.collate(documents)
    spelled = [
        [*map(system.vocabulary.tokenizer.id_to_token, pair)]
        for pair in chunks.packed.tokens[ends].tolist()
    ]
    words = ngrams.words[ngrams.mentions.owners]
    expected = torch.where(words == 0, words[:, :1], words).flatten().tolist()
    assert rouge.tokenize(spelled).ids.tolist() == expected
