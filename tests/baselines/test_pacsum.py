import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from harness.baselines.pacsum import PacSum, PacSumSettings
from tests.baselines.test_trained import AWKWARD
from tests.baselines.test_untrained import documents_of, random_articles


def plain_scores(model, tokenizer, article, cutoff, earlier_weight):
    means = [model(**tokenizer(text, return_tensors="pt"))[0][0].mean(0) for text in article]
    cosines = [[float(torch.cosine_similarity(a, b, 0)) for a in means] for b in means]
    floor = np.min(cosines) + cutoff * (np.max(cosines) - np.min(cosines))
    return [
        sum(max(cosine - floor, 0) for cosine in row[index + 1 :])
        + earlier_weight * sum(max(cosine - floor, 0) for cosine in row[:index])
        for index, row in enumerate(cosines)
    ]


@pytest.mark.parametrize("weights", [(0.0, -4.0), (0.4, 0.5)])
@torch.no_grad()
def test_scores_follow_the_definition(tiny_encoder, weights):
    settings = dict(zip(("cutoff", "earlier_weight"), weights, strict=True))
    system = PacSum(PacSumSettings(encoder=str(tiny_encoder), precision="fp32", **settings))
    articles = random_articles(0, 10)
    found = system.score(system.vocabulary.attached(documents_of(articles)), 3)
    library = AutoModel.from_pretrained(tiny_encoder), AutoTokenizer.from_pretrained(tiny_encoder)
    for article, scores in zip(articles, found, strict=True):
        np.testing.assert_allclose(scores, plain_scores(*library, article, *weights), atol=1e-4)


def test_awkward_articles_are_scored_and_a_cut_is_counted(tiny_encoder):
    system = PacSum(PacSumSettings(encoder=str(tiny_encoder)))
    documents = system.vocabulary.attached(documents_of([*AWKWARD.values()]))
    assert all(np.isfinite(scores).all() for scores in system.score(documents, 3))
    assert system.truncated(documents).sum() == 1
