import shutil
from itertools import combinations

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from harness.api.summarizing import Summarizer
from harness.baselines.matchsum import candidates_of, ranking_loss
from harness.core.selection import select_all
from tests.baselines.test_trained import AWKWARD
from tests.baselines.trained import documents_of, fit, reward_of, system_of, varied_rows
from tests.support import planted_rows


@pytest.fixture(scope="module")
def extractor(tiny_encoder, tmp_path_factory):
    """A checkpoint that has learnt nothing, so that all skill is the reranker's."""
    system, folder = system_of("bertsumext", tiny_encoder, steps=2), tmp_path_factory.mktemp("base")
    fit(system, documents_of(system, varied_rows([8, 9])), folder)
    return folder / "checkpoint"


def test_five_sentences_give_the_papers_twenty_candidates():
    shortlist = [7, 0, 3, 9, 1]
    expected = {*combinations(shortlist, 2), *combinations(shortlist, 3)}
    assert sorted(candidates_of(shortlist, 3)) == sorted(expected)
    assert candidates_of([4], 3) == [(4,)]
    assert candidates_of([4, 2], 1) == [(4,), (2,)]


@pytest.mark.parametrize("seed", range(5))
def test_the_loss_is_that_of_sorted_candidates(seed):
    rng, expected = np.random.default_rng(seed), 0
    cosines, gold = torch.from_numpy(rng.random((4, 6)) / 10), torch.from_numpy(rng.random(4) / 10)
    ranks = torch.full((4, 6), -1)
    for row, count in enumerate([6, 1, 2, 4]):
        ranks[row, :count] = torch.from_numpy(rng.permutation(count))
        best_first = cosines[row, ranks[row, :count].argsort()]
        expected += (best_first - gold[row]).relu().mean()
        for gap in range(1, count):
            better, worse = best_first[:-gap], best_first[gap:]
            expected += F.margin_ranking_loss(better, worse, torch.ones_like(worse), 0.01 * gap)
    assert ranking_loss(cosines, gold, ranks, 0.01) == pytest.approx(expected)


def test_candidates_are_ranked_by_rouge(tiny_encoder):
    system, rows = system_of("matchsum", tiny_encoder), varied_rows([9, 2, 4])
    documents = system.shortlisted(documents_of(system, rows))
    batch, ranks = system.network.collate_training(documents, "main", np.random.default_rng(0))
    for row, candidates, own in zip(rows, batch.candidates, ranks, strict=True):
        rewards = [reward_of(row, candidates[i]) for i in own[: len(candidates)].argsort()]
        assert rewards == pytest.approx(sorted(rewards, reverse=True))
        assert (own[len(candidates) :] == -1).all()


def test_it_learns_to_rerank_and_its_checkpoint_stands_alone(extractor, tiny_encoder, tmp_path):
    schedule = {"steps": 80, "batch": 8, "epochs": 10, "rate": 2e-3, "validate_every": 80}
    system = system_of("matchsum", tiny_encoder, label_sentences=1, sentences=1, **schedule)
    test = documents_of(system, planted_rows(50, seed=1, sentences=5))

    def chosen():
        return select_all(system.score(test.blind(), 1), test, system.settings)

    assert (np.array(chosen()) == test.oracle).sum() < 35
    base = shutil.copytree(extractor, tmp_path / "base")
    fit(system, documents_of(system, planted_rows(160, seed=0, sentences=5)), tmp_path, base=base)
    assert (np.array(chosen()) == test.oracle).sum() >= 45
    shutil.rmtree(base)
    assert Summarizer(checkpoint=tmp_path / "checkpoint")(test.sentences[0]).indices == chosen()[0]


def test_it_chooses_among_the_extractors_best_in_awkward_articles(
    extractor, tiny_encoder, tmp_path
):
    system = system_of("matchsum", tiny_encoder, steps=2, batch=len(AWKWARD))
    rows = [{"article": article, "highlights": ["w1 w2", "!"]} for article in AWKWARD.values()]
    documents = documents_of(system, rows + varied_rows([30]))
    fit(system, documents, tmp_path, base=extractor)
    documents = documents.blind()
    extracts = select_all(system.score(documents, 3), documents, system.settings)
    for extract, scores in zip(extracts, system.extractor.score(documents, 5), strict=True):
        assert min(2, np.isfinite(scores).sum()) <= len(extract) <= 3
        assert set(extract) <= set(np.argsort(-scores, kind="stable")[:5])
