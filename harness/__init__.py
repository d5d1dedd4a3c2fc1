"""A benchmarking and ablation harness for extractive summarization."""
