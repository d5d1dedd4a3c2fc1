import gzip
import json
import os
from pathlib import Path

import pytest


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
