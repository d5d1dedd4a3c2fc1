"""Preparing a corpus, against its splitter and tokenizer alone on all cores; and starting up."""

import gzip
import json
import multiprocessing
import os
import subprocess
import sys
import time
from contextlib import suppress
from itertools import cycle, islice

import nupunkt
import psutil
import pytest

from harness.core.hub import model_folder
from harness.core.processes import core_count
from harness.core.progress import ignore
from harness.data.corpus import Corpus
from harness.data.vocabulary import Vocabulary
from harness.models.settings import SMALL_ENCODER
from tests.support import harness

PREPARE = """
import sys
from pathlib import Path
from harness.data.corpus import Corpus
from harness.data.vocabulary import Vocabulary
from harness.core.progress import ignore
split = Corpus(sys.argv[1]).split("test").with_oracle(3, ignore)
assert len(split.with_subwords(Vocabulary(Path(sys.argv[2])), ignore).open()) == int(sys.argv[3])
"""


@pytest.fixture(scope="module")
def vocabulary():
    return Vocabulary.of_encoder(model_folder(SMALL_ENCODER))


@pytest.fixture(scope="module")
def rows(real_data):
    with gzip.open(real_data / "cnndm-sample" / "train.jsonl.gz", "rt", encoding="utf-8") as file:
        return [row for row in map(json.loads, file) if row["article"].strip()]


@pytest.mark.parametrize("side", ["ours", "splitter and tokenizer"])
@pytest.mark.benchmark(group="preparation")
def test_preparation(benchmark, real_data, rows, vocabulary, side, tmp_path_factory, monkeypatch):
    def ours():
        monkeypatch.setenv("HARNESS_CACHE", str(tmp_path_factory.mktemp("cold")))
        split = Corpus(str(real_data / "cnndm-sample")).split("train").with_oracle(3, ignore)
        return len(split.with_subwords(vocabulary, ignore).open())

    def alone():
        with multiprocessing.get_context("fork").Pool(core_count()) as pool:
            articles = pool.map(nupunkt.sent_tokenize, [row["article"] for row in rows], 250)
        for start in range(0, len(articles), 1000):
            sentences = [sentence for each in articles[start : start + 1000] for sentence in each]
            vocabulary.tokenizer.encode_batch_fast(sentences, add_special_tokens=False)
        return len(articles)

    nupunkt.sent_tokenize("Load the model.")
    assert benchmark.pedantic(ours if side == "ours" else alone, rounds=2) == len(rows)


def watched(command):
    """Seconds, and the peak in MiB of the private memory of the process and its workers."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [each.memory_info() for each in (process, *process.children())]
            peak = max(peak, sum(memory.rss - memory.shared for memory in family))
        time.sleep(0.02)
    assert process.returncode == 0
    return time.perf_counter() - start, peak / 2**20


@pytest.mark.parametrize("side", ["ours"])
@pytest.mark.benchmark(group="preparation_growth")
def test_growth_and_reopening(benchmark, rows, vocabulary, side, tmp_path):
    """The timed figure is reopening the larger corpus in a new process."""
    for count in (12_000, int(os.environ.get("HARNESS_BENCH_DOCUMENTS", 120_000))):
        path = tmp_path / f"{count}.jsonl"
        with path.open("w") as file:
            for number, row in enumerate(islice(cycle(rows), count)):
                varied = {"id": number, "article": f"{row['article']} Report {number}."}
                print(json.dumps(row | varied), file=file)
        command = [sys.executable, "-c", PREPARE, path, vocabulary.folder, str(count)]
        seconds, peak = watched(command)
        benchmark.extra_info |= {f"seconds_at_{count}": seconds, f"private_mib_at_{count}": peak}
    benchmark.pedantic(subprocess.run, (command,), {"check": True}, rounds=3)


@pytest.mark.parametrize("side", ["ours"])
@pytest.mark.benchmark(group="start_help")
def test_help(benchmark, side):
    assert "summarize" in benchmark.pedantic(harness, ("--help",), rounds=5).stdout


@pytest.mark.parametrize("side", ["ours"])
@pytest.mark.benchmark(group="start_list")
def test_list(benchmark, side):
    assert "lead-3" in benchmark.pedantic(harness, ("list",), rounds=5).stdout
