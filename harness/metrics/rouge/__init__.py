"""ROUGE-1, ROUGE-2 and summary-level ROUGE-L on integer tokens, and the oracle built on them."""

from harness.metrics.rouge.profiles import PROFILES, tokenize, tokenize_references
from harness.metrics.rouge.scoring import (
    closest_references,
    greedy_oracle,
    score,
    score_extracts,
    score_texts,
)
from harness.metrics.rouge.scripts import Damage, check_script, choose_profile

__all__ = [
    "PROFILES",
    "Damage",
    "check_script",
    "choose_profile",
    "closest_references",
    "greedy_oracle",
    "score",
    "score_extracts",
    "score_texts",
    "tokenize",
    "tokenize_references",
]
