import numpy as np
import pytest

from harness.baselines.bert_extr.candidates import (
    candidates_of,
    examples_of,
    matches_of,
    pick_by_mmr,
)
from harness.baselines.bert_extr.settings import BertExtrSettings
from harness.metrics.rouge import tokenize
from tests.baselines.trained import documents_of, system_of

ARTICLE = [
    "The ferry left the harbour at dawn.",
    "The ferry left the harbour at dawn on Monday.",
    "Gulls circled.",
    "It carried forty sheep.",
]


def words(sentences):
    return tokenize([sentences])[0]


def test_candidates_are_each_sentence_and_each_pair_of_the_first_thirty():
    found = candidates_of(40, BertExtrSettings()).tolist()
    pairs = [[one, other] for one in range(30) for other in range(one + 1, 30)]
    assert found == [[index, -1] for index in range(40)] + pairs


@pytest.mark.parametrize(
    ("highlight", "expected"),
    [
        # Without blanking, the second best would be the first's twin.
        ("Ferry left harbour at dawn with forty sheep", [[0, 3]]),
        ("Ferry left harbour on Monday", [[1]]),
        ("Gulls circled over a ferry", [[2]]),
        ("Nothing matches", []),
    ],
)
def test_a_highlight_matches_at_most_two_sentences(highlight, expected):
    assert matches_of(words(ARTICLE), words([highlight])) == expected


def test_each_positive_has_a_negative_of_its_kind():
    candidates = candidates_of(8, BertExtrSettings(paired_sentences=4))
    drawn = set()
    for seed in range(60):
        rows = examples_of(candidates, [[3, 0], [5], [6, 1]], np.random.default_rng(seed))
        positives, negatives = (candidates[each].tolist() for each in rows)
        assert positives == [[5, -1], [6, -1], [0, 3]]
        assert [second < 0 for _, second in negatives] == [True, True, False]
        drawn.update(map(tuple, negatives))
    assert drawn == {tuple(each) for each in candidates.tolist() if each not in positives}


@pytest.mark.parametrize(
    ("changes", "most", "expected"),
    [
        ({}, 9, [0, 2, 3, 1]),
        ({"relevance": 1}, 9, [0, 1, 2, 3]),
        ({"summary_words": 7}, 9, [0]),
        ({"summary_words": 8}, 9, [0, 2, 3]),
        ({}, 2, [0, 2]),
    ],
)
def test_mmr_passes_over_a_repeat_and_stops_at_its_limits(changes, most, expected):
    candidates = np.array([[0, -1], [1, -1], [2, -1], [3, -1], [0, 3], [2, 3]])
    probabilities = np.array([0.9, 0.85, 0.1, 0.2, 0.8, 0.5])
    settings = BertExtrSettings(**changes)
    assert pick_by_mmr(probabilities, candidates, words(ARTICLE), most, settings) == expected


def test_a_pair_is_framed_as_two_segments_that_know_their_places(tiny_encoder):
    system = system_of("bert-extr", tiny_encoder, max_tokens=8)
    documents = documents_of(system, [{"article": ["w1 w2", "w3 " * 9], "highlights": ["w1"]}])
    packed = system.network.collate(documents).packed
    tokens = " ".join(map(system.vocabulary.tokenizer.id_to_token, packed.tokens.tolist()))
    singles = "[CLS] w1 w2 [SEP] [CLS] w3 w3 w3 w3 w3 w3 [SEP]"
    assert tokens == f"{singles} [CLS] w1 w2 [SEP] w3 w3 w3 [SEP]"
    assert packed.segments.tolist() == [0] * 4 + [2] * 8 + [0] * 4 + [3] * 4
    assert system.network.tokens(documents.blind()).tolist() == [20]
