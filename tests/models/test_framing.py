import numpy as np
import pytest

from harness.core.tokens import Tokens
from harness.models.encoder import EncoderConfig
from harness.models.framing import Framer

CONFIG = EncoderConfig(vocabulary=500, width=8, heads=1, layers=2, max_tokens=32, token_types=2)


def in_reading_order(packed, values):
    return values[np.lexsort((packed.positions, packed.documents))].tolist()


def test_a_sentence_can_be_chosen_if_its_cls_survives_the_cut():
    subwords = Tokens.from_lists([[[5] * 14, [6] * 13, [7] * 9, [8]], [[9]]])
    framer = Framer(CONFIG, cls=1, sep=2, alternating_segments=True, reach=CONFIG.max_tokens)
    packed, grid = framer.frame(subwords)
    assert in_reading_order(packed, packed.tokens) == [1, *[5] * 14, 2, 1, *[6] * 13, 2, 1, 1, 9, 2]
    assert in_reading_order(packed, packed.segments) == [0] * 16 + [1] * 15 + [0] * 4
    assert grid.tolist() == [[0, 1, 2], [3, -1, -1]]
    assert framer.truncated(subwords).tolist() == [True, False]
    assert framer.tokens(subwords).tolist() == [32, 3]


@pytest.mark.parametrize("seed", range(30))
def test_windows_give_each_sentence_its_own_cls(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.choice([1, 2, 3, 5, 20, 50], rng.integers(1, 60))
    document = [[10 + index] * length for index, length in enumerate(lengths.tolist())]
    framer = Framer(CONFIG, cls=1)
    packed, grid = framer.frame(Tokens.from_lists([document]))
    places = zip(packed.documents.tolist(), packed.positions.tolist(), strict=True)
    token_at = dict(zip(places, packed.tokens.tolist(), strict=True))
    marks = packed.marks[grid[0]]
    following = zip(
        packed.documents[marks].tolist(), (packed.positions[marks] + 1).tolist(), strict=True
    )
    assert [token_at[place] for place in following] == [sentence[0] for sentence in document]
    assert framer.truncated(Tokens.from_lists([document])).tolist() == [50 in lengths]


def test_windows_overlap():
    packed, _ = Framer(CONFIG, cls=1).frame(Tokens.from_lists([[[5] * 3] * 14]))
    assert packed.lengths == (32, 32)
