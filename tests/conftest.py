import gc
import gzip
import json
import os
from pathlib import Path

import pytest

from tests.support import save_random_encoder


@pytest.fixture(scope="session", autouse=True)
def isolated_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARNESS_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HF_DATASETS_CACHE", str(tmp_path_factory.mktemp("datasets")))
        yield


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The folder of a random BERT that knows the bundled sample's words, and w0 to w199."""
    return save_random_encoder(
        tmp_path_factory.mktemp("tiny-bert"),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
    )


@pytest.fixture(scope="session")
def real_data():
    """The folder of real corpora, which are other people's text and not in this repository."""
    folder = os.environ.get("HARNESS_TEST_DATA")
    if not folder:
        pytest.skip("HARNESS_TEST_DATA is unset")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def real_articles(real_data):
    """Cased news articles, each a pair: its sentences and its highlights."""
    import nupunkt

    with gzip.open(real_data / "cnndm-hub-form" / "test.jsonl.gz", "rt", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    return [(nupunkt.sent_tokenize(row["article"]), row["highlights"].splitlines()) for row in rows]


def pytest_configure():
    gc.set_threshold(50_000)  # as in the command: importing the libraries takes half the time
