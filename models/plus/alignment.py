"""Which of an encoder's tokens begins each of ROUGE's words."""

import numpy as np
from tokenizers import Tokenizer

from harness.core.tokens import Tokens, places_in

_SPACES = "Ġ▁"  # as byte-level and SentencePiece vocabularies write one


class Aligner:
    def __init__(self, tokenizer: Tokenizer) -> None:
        joiner = getattr(tokenizer.model, "continuing_subword_prefix", None)
        vocabulary = tokenizer.get_vocab()
        facts = []
        for piece in vocabulary:
            text = piece.removeprefix(joiner) if joiner else piece.lstrip(_SPACES)
            follows_space = (text == piece) == bool(joiner)
            facts.append((follows_space, text[:1].isalnum(), text[-1:].isalnum()))
        self._facts = np.zeros((3, max(vocabulary.values()) + 1), bool)
        self._facts[:, [*vocabulary.values()]] = np.transpose(facts)

    def first_tokens(self, subwords: Tokens, words: Tokens) -> np.ndarray:
        """For each word, a place in `subwords.ids`. Both hold the same sentences.

        Where the two count a sentence's words differently, as in some scripts, they are matched
        in proportion. Where no token begins a word, its words get -1.
        """
        follows_space, begins_in_word, ends_in_word = self._facts[:, subwords.ids]
        opens = begins_in_word & (follows_space | ~np.roll(ends_in_word, 1))
        openings = np.append(np.flatnonzero(opens), len(opens))
        bounds = np.searchsorted(openings, subwords.sentence_starts)
        lengths = words.sentence_lengths
        sentences = np.repeat(np.arange(len(lengths)), lengths)
        counts = np.diff(bounds)[sentences]
        found = openings[bounds[sentences] + places_in(lengths) * counts // lengths[sentences]]
        return np.where(counts > 0, found, -1)
