"""What each trained system must do."""

import os
import shutil
import signal

import numpy as np
import pytest
import torch

from harness.api.summarizing import Summarizer
from harness.core.errors import Stopped
from harness.core.progress import Advance
from harness.core.selection import picks_needed, select_all
from harness.core.system import checked_scores
from harness.training.schedule import Schedule
from tests.baselines.trained import NAMES, documents_of, fit, system_of, varied_rows
from tests.support import planted_rows

EACH = pytest.mark.parametrize("name", [*NAMES, "long-trans-plus"])

AWKWARD = {
    "one sentence": ["w1 w2 w3"],
    "repeats": ["w1 w2 w3 w4"] * 5,
    "no words": ["...", "w1 w2", "?!"],
    "punctuation alone": ["--", "?"],
    "no subwords": ["\u0301", "w1 w2", "\u0301"],
    "many sentences": [f"w{number % 200} w1" for number in range(5000)],
    "an enormous sentence": ["w1 w2", "w3 w4 " * 10_000],
}


@EACH
def test_it_learns_a_word_that_may_be_anywhere(name, tiny_encoder, tmp_path):
    schedule = {"steps": 80, "batch": 8, "epochs": 10, "rate": 5e-3, "validate_every": 80}
    system = system_of(name, tiny_encoder, label_sentences=1, sentences=1, **schedule)
    test = documents_of(system, planted_rows(50, seed=1))

    def hits():
        chosen = select_all(system.score(test.blind(), 1), test, system.settings)
        return sum(picks == oracle for picks, oracle in zip(chosen, test.oracle, strict=True))

    before = hits()
    fit(system, documents_of(system, planted_rows(160, seed=0)), tmp_path)
    assert before < 35
    assert hits() >= 45


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_awkward_articles_train_and_score(name, precision, tiny_encoder, tmp_path):
    # One document to a pass, so that no companion hides an empty tensor.
    changes = {"steps": 3, "batch": len(AWKWARD), "token_budget": 1, "precision": precision}
    system = system_of(name, tiny_encoder, **changes)
    rows = [{"article": article, "highlights": ["w1 w2", "!"]} for article in AWKWARD.values()]
    documents = documents_of(system, rows)
    assert documents.sentence_counts.tolist() == list(map(len, AWKWARD.values()))
    assert 0 in documents.subwords.sentence_lengths

    training = fit(system, documents, tmp_path)
    assert len(training.phase_steps) == (2 if name in ("hibert", "hsasrl") else 1)
    scores = checked_scores(system, documents.blind(), 3)
    for each in scores:
        assert np.isfinite(each).sum() >= min(3, len(each))
        assert (each[system.settings.max_sentences :] == -np.inf).all()
    assert system.truncated(documents).tolist() == [0, 0, 0, 0, 0, 1, 1]


@EACH
def test_scores_do_not_depend_on_companions(name, tiny_encoder):
    system = system_of(name, tiny_encoder)
    documents = documents_of(system, varied_rows([9, 1, 25, 2, 45, 14])).blind()
    for row, together in enumerate(system.score(documents, 3)):
        [alone] = system.score(documents.take([row]), 3)
        np.testing.assert_allclose(together, alone, atol=1e-5)


@EACH
def test_a_resumed_training_is_the_same_training(name, tiny_encoder, tmp_path):
    def train(folder, stop_at=None):
        def listener(event):
            if isinstance(event, Advance) and event.done == stop_at:
                os.kill(os.getpid(), signal.SIGTERM)

        system = system_of(name, tiny_encoder, steps=9, validate_every=9, dropout=0.1)
        documents = documents_of(system, varied_rows(range(1, 17)))
        training = fit(system, documents, folder, listener=listener)
        last = max((folder / "snapshots").iterdir()) / "model.safetensors"
        return training.resumed_from_step, last.read_bytes()

    for step in (2, 6):
        with pytest.raises(Stopped):
            train(tmp_path / "broken", stop_at=step)
    assert train(tmp_path / "broken") == (6, train(tmp_path / "whole")[1])


@EACH
def test_a_checkpoint_needs_no_encoder(name, tiny_encoder, tmp_path):
    system = system_of(name, shutil.copytree(tiny_encoder, tmp_path / "encoder"), steps=2)
    documents = documents_of(system, varied_rows([8, 9]))
    fit(system, documents, tmp_path)
    shutil.rmtree(tmp_path / "encoder")
    scores = system.score(documents, picks_needed(system.settings))
    [expected, _] = select_all(scores, documents, system.settings)
    summarize = Summarizer(checkpoint=tmp_path / "checkpoint")
    assert summarize(documents.sentences[0]).indices == expected


@EACH
def test_each_phase_trains_with_tensors_made_beside_the_batch(name, tiny_encoder):
    """A tensor made with no device would be on the host under CUDA. Here it is on `meta`."""
    system = system_of(name, tiny_encoder)
    network, documents = system.network, documents_of(system, varied_rows([2, 9, 12]))
    for phase in Schedule(system.settings, network.opening(), 100).phases:
        for step in (phase.start, phase.start + 1):
            batch = network.collate_training(documents, phase.name, np.random.default_rng(0))
            with torch.device("meta"):
                network.before_step(phase, step)
                loss = network.loss(batch)
            loss.backward()
    batch = network.eval().collate(documents.blind())
    with torch.device("meta"), torch.no_grad():
        assert network.scores(batch, 3).is_cpu
    trainable = {key: p for key, p in network.named_parameters() if p.requires_grad}
    assert not [key for key, p in trainable.items() if p.grad is None]
