"""ModernBERT and BERTScore against their packages, on real weights, which are downloaded."""

import bert_score
import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel

from harness.core.hub import model_folder
from harness.data.vocabulary import Vocabulary
from harness.metrics.bertscore import BertScore
from harness.models.encoder import load_encoder, pack
from tests.benchmarks.encoder_workload import (
    DEVICE,
    ON_GPU,
    PEER_BATCH_SIZES,
    ROUNDS,
    Workload,
    fastest,
    spread,
)
from tests.models.encoder.test_architectures import assert_modernbert_is_the_librarys, one_by_one

MODERNBERT = "answerdotai/ModernBERT-base"


class Padded(nn.Module):
    """transformers' model with SDPA, behind the packed interface."""

    def __init__(self, config):
        super().__init__()
        self.config = config
        self.model = AutoModel.from_pretrained(model_folder(MODERNBERT), attn_implementation="sdpa")

    def forward(self, packed):
        ids = pad_sequence(packed.tokens.split(packed.lengths), True, -1)
        mask = ids >= 0
        states = self.model(ids.clamp(min=0), None if mask.all() else mask.long())[0]
        return states[mask][packed.marks]


def framed(sentences, vocabulary, most=4096):
    cls, encode = vocabulary.special_ids["cls"], vocabulary.tokenizer.encode
    pieces = ([cls, *encode(f" {each}", add_special_tokens=False).ids] for each in sentences)
    tokens = np.concatenate([*pieces])[:most]
    return tokens, np.flatnonzero(tokens == cls)


def test_modernbert_equals_transformers_on_the_real_weights(real_articles):
    folder = model_folder(MODERNBERT)
    vocabulary = Vocabulary.of_encoder(folder)
    documents = [framed(sentences, vocabulary) for sentences, _ in real_articles[:2]]
    model = AutoModel.from_pretrained(folder, attn_implementation="sdpa")
    batch, encoder = [*zip(*documents, strict=True)], load_encoder(folder).eval()
    with torch.no_grad():
        output, expected = encoder(pack(*batch, encoder.config)), one_by_one(model, *batch)
    torch.testing.assert_close(output, expected, atol=1e-4, rtol=1e-4)
    # In fp32, transformers' own two kinds of attention give gradients that differ by 3e-3.
    assert_modernbert_is_the_librarys(folder, model.double(), *batch)


@pytest.mark.parametrize("side", ["transformers", "ours"])
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("length", ["news", "4096"])
def test_modernbert_training(benchmark, real_articles, length, precision, side):
    vocabulary = Vocabulary.of_encoder(model_folder(MODERNBERT))
    articles = [sentences for sentences, _ in real_articles if sentences]
    chosen = spread(articles, 64 if ON_GPU else 4)
    if length == "4096":
        chosen = [[each for article in articles[:20] for each in article]] * (8 if ON_GPU else 1)
    workload = Workload([framed(each, vocabulary) for each in chosen], precision == "bf16")
    model, size = load_encoder(model_folder(MODERNBERT), dropout=0), workload.packed_batch_size
    if side != "ours":
        model = Padded(model.config).to(DEVICE)
        sizes = [each for each in PEER_BATCH_SIZES if each <= len(chosen)]
        size = min(sizes, key=lambda each: fastest(lambda: workload.run(model, each), 1))
    benchmark.group = f"modernbert_training, {length}, {precision}"
    output = benchmark.pedantic(workload.run, (model.to(DEVICE), size), rounds=ROUNDS + 1)
    assert output.isfinite().all()
    benchmark.extra_info.update(tokens=workload.tokens, batch_size=min(size, len(chosen)))


@pytest.mark.parametrize("side", ["ours", "one call", "a call for each system"])
@pytest.mark.parametrize("systems", [1, 10])
def test_bertscore(benchmark, real_articles, systems, side):
    """No two systems give one summary, which would be encoded once. The models are loaded."""
    if systems == 1 and side == "a call for each system":
        pytest.skip("the same as one call")
    articles = [each for each in real_articles if len(each[0]) > 12][: 200 if systems == 1 else 50]
    summaries = [sentences[at : at + 3] for at in range(systems) for sentences, _ in articles]
    references = [[highlights] for _, highlights in articles] * systems
    ours = BertScore(BertScore.Settings(), "rouge-score")
    benchmark.group = f"bertscore, {systems} system" + "s" * (systems > 1)
    if side == "ours":
        benchmark.pedantic(ours.score, (summaries, references, []), rounds=3)
        return
    peer = bert_score.BERTScorer(str(model_folder(ours.model)), num_layers=ours.layer)
    found, wanted = [*map(" ".join, summaries)], [" ".join(each) for (each,) in references]
    step = len(found) if side == "one call" else len(articles)

    def score(size, end=None):
        parts = (slice(at, at + step) for at in range(0, end or len(found), step))
        return torch.cat([peer.score(found[p], wanted[p], batch_size=size)[2] for p in parts])

    size = min((8, 16, 64), key=lambda each: fastest(lambda: score(each, 1), 1))
    values = benchmark.pedantic(score, (size,), rounds=2)
    gap = np.abs(ours.score(summaries, references, []) / 100 - values.numpy()).max()
    benchmark.extra_info.update(batch_size=size, largest_difference=float(gap))
    assert gap < 1e-4
