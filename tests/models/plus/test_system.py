import numpy as np
import pytest

from harness.core.selection import picks_needed, select_all
from harness.core.system import checked_scores
from tests.baselines.test_trained import AWKWARD
from tests.baselines.trained import documents_of, fit, system_of


@pytest.mark.parametrize(("precision", "chunk"), [("fp32", 32), ("bf16", 32), ("fp32", None)])
@pytest.mark.parametrize("overflow", ["windows", "truncate"])
def test_awkward_articles_train_and_score(precision, chunk, overflow, tiny_encoder, tmp_path):
    changes = {"steps": 3, "batch": len(AWKWARD), "token_budget": 1, "max_tokens": 64}
    changes["chunk"] = chunk
    system = system_of(
        "long-trans-plus", tiny_encoder, precision=precision, overflow=overflow, **changes
    )
    rows = [{"article": each[:100], "highlights": ["w1 w2", "!"]} for each in AWKWARD.values()]
    documents = documents_of(system, rows)
    fit(system, documents, tmp_path)
    scores = checked_scores(system, documents.blind(), 3)
    unread = [not np.isfinite(each).all() for each in scores]
    assert unread == [False] * 5 + [overflow == "truncate", False]


def test_it_learns_how_many_sentences_each_article_needs(tiny_encoder, tmp_path):
    def rows(count, rng):
        for _ in range(count):
            wanted = np.sort(rng.choice(8, rng.integers(1, 5), replace=False))
            spans = [(0, 20) if place in wanted else (20, 200) for place in range(8)]
            article = [" ".join(f"w{w}" for w in rng.integers(*span, 2)) for span in spans]
            yield {"article": article, "highlights": [article[place] for place in wanted]}

    schedule = {"steps": 80, "batch": 8, "epochs": 10, "validate_every": 80, "label_sentences": 4}
    system = system_of("long-trans-plus", tiny_encoder, **schedule)
    fit(system, documents_of(system, rows(300, np.random.default_rng(0))), tmp_path)
    test = documents_of(system, rows(50, np.random.default_rng(1)))
    scores = system.score(test.blind(), picks_needed(system.settings))
    lengths = np.array([*map(len, select_all(scores, test, system.settings))])
    assert (lengths == test.reference_words.tokens.sentence_counts).mean() > 0.8
