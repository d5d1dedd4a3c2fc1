"""The public ROUGE functions."""

from harness.metrics.rouge import *  # noqa: F403
