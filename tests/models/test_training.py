import os
import signal
from itertools import pairwise

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from harness.core.errors import Diverged, Stopped
from harness.core.progress import Advance, ignore
from harness.core.system import Fit
from harness.data.corpus import Corpus
from harness.models.long_trans_extr import LongTransExtrNetwork
from harness.run import tasks
from harness.training.schedule import Schedule
from harness.training.stepper import Stepper
from tests.baselines.trained import documents_of, make_system, system_of, varied_rows
from tests.support import planted_rows, write_planted

QUICK = {
    "steps": 8,
    "frozen_steps": 4,
    "validate_every": 2,
    "ffn": 32,
    "heads": 2,
    "precision": "fp32",
}


@pytest.fixture
def train(tiny_encoder, tmp_path):
    """Trains long-trans-extr, and gives the system, its record and its validation documents."""

    def run(name="run", listener=lambda *_: None, rows=planted_rows, **changes):
        settings = QUICK | {"encoder": str(tiny_encoder)} | changes
        system = make_system("long-trans-extr", "demo", settings)
        corpus = Corpus(str(write_planted(tmp_path / "data", rows=rows)))
        splits = [
            corpus.split(split)
            .with_subwords(system.vocabulary, ignore)
            .with_oracle(1, ignore)
            .open()
            for split in ("train", "validation")
        ]
        job = Fit(*splits, "combined", tmp_path / name, lambda event: listener(event, system))
        return system, tasks.train(system, job), splits[1]

    return run


def weights(module):
    return torch.cat([parameter.detach().flatten() for parameter in module.parameters()])


def test_the_encoder_changes_in_the_second_phase_only(train):
    encoders, heads = [], []

    def watch(event, system):
        if isinstance(event, Advance):
            encoders.append(weights(system.network.pretrained))
            heads.append(weights(system.network.document_encoder))

    system, training, _ = train(listener=watch)
    encoders.insert(0, weights(system.pretrained()[0]))
    assert training.phase_steps == {"frozen": 4, "main": 4}
    assert [not torch.equal(*pair) for pair in pairwise(encoders)] == [False] * 4 + [True] * 4
    assert not any(torch.equal(*pair) for pair in pairwise(heads))


def keyed_rows(count, seed):
    """Only the last sentences, past token 540, tell which of the first two is the reference."""
    rng = np.random.default_rng(seed)
    rows = []
    for number in range(count):
        article = [" ".join(f"w{word}" for word in rng.integers(2, 200, 59)) for _ in range(9)]
        article += [f"w{number % 2} " * 30] * 2
        rows.append({"article": article, "highlights": [article[number % 2]]})
    return rows


@pytest.mark.parametrize(("max_tokens", "solved"), [(4096, True), (512, False)])
def test_it_learns_from_text_beyond_token_512(train, max_tokens, solved):
    recipe = {"steps": 100, "frozen_steps": 2, "rate": 2e-3, "epochs": 20, "validate_every": 50}
    options = {"window": 8, "depth": 1, "dropout": 0, "label_sentences": 1, "overflow": "truncate"}
    system, _, documents = train(rows=keyed_rows, max_tokens=max_tokens, **recipe, **options)
    found = [[scores.argmax()] for scores in system.score(documents, 1)]
    accuracy = np.mean(np.equal(found, documents.oracle))
    assert accuracy == 1 if solved else accuracy <= 0.75
    assert system.truncated(documents).sum() == (0 if solved else len(documents))


def test_the_token_budget_changes_no_step(train):
    whole, divided = (train(str(n), token_budget=n, dropout=0)[1] for n in (10_000, 100))
    losses = [[validation.loss for validation in each.validations] for each in (whole, divided)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)


def test_running_out_of_memory_lowers_the_budget_and_keeps_the_batch(train, monkeypatch):
    expected = train("roomy", dropout=0)[1]
    forward = LongTransExtrNetwork.forward

    def cramped(network, batch):
        if len(batch.packed.tokens) > 200:
            raise torch.OutOfMemoryError
        return forward(network, batch)

    monkeypatch.setattr(LongTransExtrNetwork, "forward", cramped)
    training = train("cramped", dropout=0)[1]
    assert (training.token_budget, training.tokens) == (192, expected.tokens)
    assert training.validations[-1].loss == pytest.approx(expected.validations[-1].loss, rel=1e-4)


def test_the_best_checkpoint_is_kept_and_scores_alike_in_any_company(train, tmp_path):
    seen = {}

    def watch(event, system):
        if not isinstance(event, Advance):
            seen[event.step] = weights(system.network)

    system, training, documents = train(listener=watch)
    best = max(training.validations, key=lambda v: v.rouge1 + v.rouge2 + v.rougeL)
    system.load(tmp_path / "run" / "checkpoint")
    assert torch.equal(weights(system.network), seen[best.step])
    alone = system.score(documents.take([3]), 3)[0]
    np.testing.assert_allclose(system.score(documents, 3)[3], alone, atol=1e-5)


def test_it_stops_after_validations_with_no_gain(train):
    training = train(steps=40, rate=1e-12, frozen_rate=1e-12, patience=2, depth=0)[1]
    assert (training.steps, training.ended_by) == (8, "no gain in 2 validations")


def test_constant_scores_are_reported_as_a_collapse(train):
    def flatten(event, system):
        system.network.classifier.weight.data.zero_()

    assert train("flat", flatten)[1].collapsed
    assert not train("healthy")[1].collapsed


def test_nan_stops_the_training_at_once(train):
    def poison(event, system):
        if isinstance(event, Advance) and event.done == 5:
            system.network.classifier.weight.data.fill_(torch.nan)

    with pytest.raises(Diverged, match="by step 6, in the main phase"):
        train(listener=poison)


def test_bf16_trains(train):
    training = train(precision="bf16")[1]
    assert training.precision == "bf16"
    assert training.validations[0].loss == pytest.approx(
        train("fp32")[1].validations[0].loss, rel=0.05
    )


@pytest.mark.parametrize(("stop", "damaged"), [(3, False), (4, False), (7, False), (7, True)])
def test_a_stopped_training_resumes_to_the_same_weights(train, tmp_path, stop, damaged):
    def interrupt(event, system):
        if isinstance(event, Advance) and event.done == stop:
            os.kill(os.getpid(), signal.SIGTERM)

    unbroken = train("unbroken")
    with pytest.raises(Stopped):
        train("broken", interrupt)
    if damaged:
        file = max((tmp_path / "broken" / "snapshots").glob("*/optimizer.safetensors"))
        file.write_bytes(file.read_bytes()[:-4] + b"oops")
    resumed = train("broken")
    assert resumed[1].resumed_from_step < stop if damaged else resumed[1].resumed_from_step == stop
    assert resumed[1].validations == unbroken[1].validations
    assert torch.equal(weights(resumed[0].network), weights(unbroken[0].network))
    first, second = (
        load_file(tmp_path / name / "checkpoint/model.safetensors")
        for name in ("broken", "unbroken")
    )
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def test_progress_shows_the_loss_and_the_latest_validation(train):
    heard = []
    training = train(listener=lambda event, _: heard.append(event))[1]
    last = [event for event in heard if isinstance(event, Advance)][-1]
    phase, loss, validation = last.note.split(", ")
    assert (phase, validation) == ("main", f"validation R-1 {training.validations[-2].rouge1:.2f}")
    assert float(loss.removeprefix("loss ")) == pytest.approx(training.validations[0].loss, rel=0.5)


def test_the_document_encoder_alone_is_damped_and_only_while_frozen(tiny_encoder):
    system = system_of("long-trans-extr", tiny_encoder, frozen_damping=0.1, warmup_steps=0)
    network, documents = system.network, documents_of(system, varied_rows([5, 9]))
    stepper = Stepper(network, system.hardware, 0)
    weights = network.document_encoder.layers[0].linear1.weight, network.classifier.weight
    phases = Schedule(system.settings, network.opening(), 100).phases
    for phase, damping in zip(phases, (0.1, 1), strict=True):
        before = [weight.clone() for weight in weights]
        stepper.take(stepper.collate(phase.start, phase, documents))
        # Adam's first step moves a weight by the rate.
        moved = [(new - old).abs().max().item() for new, old in zip(weights, before, strict=True)]
        assert moved == pytest.approx([damping * phase.peak_rate, phase.peak_rate], rel=0.02)


@pytest.mark.parametrize("frozen_words", [False, True])
def test_frozen_words_keep_their_embeddings_while_the_rest_trains(frozen_words, tiny_encoder):
    system = system_of("long-trans-extr", tiny_encoder, frozen_words=frozen_words)
    network, documents = system.network, documents_of(system, varied_rows([5, 9]))
    stepper = Stepper(network, system.hardware, 0)
    weights = network.pretrained.words.weight, network.pretrained.positions.weight
    before = [weight.clone() for weight in weights]
    for phase in Schedule(system.settings, network.opening(), 100).phases:
        stepper.take(stepper.collate(phase.start, phase, documents))
    assert [*map(torch.equal, weights, before)] == [frozen_words, False]


def test_after_running_out_of_memory_a_lower_budget_resumes_and_says_so(train):
    def run_out(event, system):
        if isinstance(event, Advance) and event.done == 5:
            raise MemoryError

    with pytest.raises(MemoryError):
        train(listener=run_out)
    training = train(token_budget=100, checkpointing=True)[1]
    assert (training.resumed_from_step, training.token_budget) == (4, 100)
    assert training.resumed_with == [
        "token_budget=100 from step 4",
        "checkpointing=True from step 4",
    ]
