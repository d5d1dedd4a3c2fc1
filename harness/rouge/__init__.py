"""ROUGE-1, ROUGE-2 and summary-level ROUGE-L on integer tokens, and the oracle built on them."""

from harness.rouge.profiles import PROFILES, tokenize
from harness.rouge.scoring import greedy_oracle, score, score_extracts, score_texts
from harness.rouge.scripts import check_script

__all__ = [
    "PROFILES",
    "check_script",
    "greedy_oracle",
    "score",
    "score_extracts",
    "score_texts",
    "tokenize",
]
