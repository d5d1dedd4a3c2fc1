from collections import Counter

import numpy as np
import pytest
import torch

from harness.baselines.hibert import mask_sentences
from harness.core.tokens import Tokens
from tests.baselines.trained import documents_of, fit, system_of, varied_rows

MASK, END = 1, 2


def sentences_of(ids, words):
    return [each.tolist() for each in ids.tensor_split(words.groups.starts[1:])]


def test_masking_blanks_replaces_or_keeps_a_share_of_the_sentences():
    article = [[10 + index] * (1 + index % 3) + [END] for index in range(30)]
    originals = article * 400
    masked = mask_sentences(
        Tokens.from_lists([article] * 400), 0.15, MASK, np.random.default_rng(0)
    )
    seen, rows = sentences_of(masked.text.ids, masked.text.words), masked.rows.tolist()
    assert len(set(rows)) == len(rows) == pytest.approx(0.15 * len(originals), rel=0.02)
    assert all(seen[row] == originals[row] for row in set(range(len(seen))) - set(rows))
    assert sentences_of(masked.answers, masked.words) == [originals[row] for row in rows]
    assert sentences_of(masked.prompts, masked.words) == [[MASK, *originals[r][:-1]] for r in rows]

    def fate(row):
        if seen[row] == [MASK] * (len(originals[row]) - 1) + [END]:
            return "blanked"
        assert seen[row] in article
        return "kept" if seen[row] == originals[row] else "replaced"

    shares = {name: count / len(rows) for name, count in Counter(map(fate, rows)).items()}
    assert shares == pytest.approx({"blanked": 0.8, "kept": 0.1, "replaced": 0.1}, abs=0.025)


def masked_batch(system):
    documents = documents_of(system, varied_rows([6]))
    return system.network.collate_training(documents, "pretraining", np.random.default_rng(0))


def test_the_decoder_sees_the_context_and_only_earlier_words(tiny_encoder):
    system = system_of("hibert", tiny_encoder, negatives=None)
    batch, losses_of = masked_batch(system), system.network.word_losses
    prompts = batch.prompts.clone()
    prompts[2] += 1
    differs = losses_of(batch) != losses_of(batch._replace(prompts=prompts))
    assert differs.tolist() == [False] * 2 + [True] * (len(prompts) - 2)
    elsewhere = batch._replace(text=batch.text._replace(ids=batch.text.ids + 1))
    assert (losses_of(batch) != losses_of(elsewhere)).all()


def test_the_sampled_softmax_estimates_the_full_one(tiny_encoder):
    systems = [system_of("hibert", tiny_encoder, negatives=count) for count in (None, 20_000)]
    full, sampled = (system.network.word_losses(masked_batch(system)) for system in systems)
    torch.testing.assert_close(sampled, full, atol=0.03, rtol=0)


def test_pretraining_learns_a_masked_sentence_from_the_others(tiny_encoder, tmp_path):
    schedule = {"steps": 201, "pretraining_steps": 200, "pretraining_rate": 5e-3, "batch": 16}
    schedule |= {"epochs": 201, "rate": 1e-9, "warmup_steps": 20, "validate_every": 500}
    system = system_of("hibert", tiny_encoder, negatives=None, **schedule)
    rows = [{"article": [f"w{n % 8}"] * 6, "highlights": ["w0"]} for n in range(16)]
    documents = documents_of(system, rows)
    training = fit(system, documents, tmp_path)
    assert training.phase_steps == {"pretraining": 200, "main": 1}
    batch = system.network.collate_training(documents, "pretraining", np.random.default_rng(0))
    first_words = system.network.word_losses(batch)[batch.words.places == 0]
    assert first_words.mean() < np.log(8) / 2  # without context, the eight are equally likely
