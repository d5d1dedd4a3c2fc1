"""Corpora: read, split into sentences, tokenized and cached."""
