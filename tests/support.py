"""Small corpora, a tiny encoder, and the command, for tests."""

import json
import os
import re
import subprocess
import sys

import numpy as np
from typer.testing import CliRunner

from harness.cli import app
from harness.data.sources import SAMPLE

COMMAND = [sys.executable, "-m", "harness"]
# Results are equal to the bit only at one thread count, and tests run side by side.
ONE_THREAD = {"OMP_NUM_THREADS": "1"}


def harness(*arguments, status=0, env=None, **options):
    """Run the command as a user does, and check its exit status."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | ONE_THREAD | (env or {}),
        timeout=300,
        **options,
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def invoke(*arguments):
    """The command's output, from this process: quicker, and an `InputError` is raised."""
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def results_in(folder):
    """By system and corpus, for runs of one seed."""
    rows = json.loads((folder / "results.json").read_text())["results"]
    return {(row["system"], row["corpus"]): row for row in rows}


def predictions_in(folder, system, corpus="combined", without="scores"):
    """Sentence scores are rounded otherwise in other batches."""
    rows = read_rows(folder / results_in(folder)[system, corpus]["cell"] / "documents.jsonl")
    return [{name: value for name, value in row.items() if name != without} for row in rows]


def read_rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def sample_rows(split="test"):
    return read_rows(SAMPLE / f"{split}.jsonl")


def planted_rows(count, seed, sentences=12):
    """The reference is the one sentence that holds the word w0."""
    rng = np.random.default_rng(seed)
    rows = []
    for number in range(count):
        words = rng.integers(1, 200, (sentences, 7))
        target = rng.integers(sentences)
        words[target, :4] = 0
        article = [" ".join(f"w{word}" for word in sentence) for sentence in words]
        rows.append({"id": f"{seed}-{number}", "article": article, "highlights": [article[target]]})
    return rows


def write_planted(folder, sizes=(64, 16, 16), rows=planted_rows):
    for seed, (split, size) in enumerate(zip(("train", "validation", "test"), sizes, strict=True)):
        write_rows(folder / f"{split}.jsonl", rows(size, seed))
    return folder


def save_random_encoder(folder, **sizes):
    """A BERT of base size unless `sizes` says otherwise."""
    import torch
    from transformers import BertConfig, BertModel

    text = " ".join(row["article"] for row in sample_rows("train")).lower()
    words = {*re.findall(r"[a-z]+|\S", text), *(f"w{number}" for number in range(200))}
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(words)]
    (folder / "vocab.txt").write_text("\n".join(vocabulary), encoding="utf-8")
    torch.manual_seed(0)
    config = BertConfig(**{"vocab_size": len(vocabulary)} | sizes)
    BertModel(config).save_pretrained(folder)
    return folder
