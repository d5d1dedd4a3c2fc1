"""The Hub's form of CNN/DailyMail, from a local copy, with URL lists from a local server."""

import hashlib
import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.core.errors import InputError
from harness.data import cnn_dailymail
from harness.data.corpus import Corpus
from harness.data.sources import SPLITS
from tests.support import harness, sample_rows, write_rows

CARD = "---\nconfigs:\n- config_name: 3.0.0\n  data_files:\n{}---\n".format(
    "".join(f"  - split: {split}\n    path: 3.0.0/{split}-*\n" for split in SPLITS)
)


def url(row):
    return f"http://news.example/{row['id']}"


def hub_rows(split):
    return [
        {
            "article": row["article"],
            "highlights": row["highlights"],
            "id": hashlib.sha1(url(row).encode()).hexdigest(),
        }
        for row in sample_rows(split)
    ]


@pytest.fixture
def lists(tmp_path):
    folder = tmp_path / "lists"
    folder.mkdir()
    for split in SPLITS:
        urls = [url(row) for row in sample_rows(split) if row["source"] == "cnn"]
        (folder / cnn_dailymail.list_name(split)).write_text("\r\n".join(urls))
    return folder


@pytest.fixture
def server(lists, tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=lists)) as http:
        threading.Thread(target=http.serve_forever, daemon=True).start()
        monkeypatch.setattr(cnn_dailymail, "URL_LISTS", f"http://127.0.0.1:{http.server_port}")
        monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
        yield
        http.shutdown()


@pytest.fixture
def clone(tmp_path):
    folder = tmp_path / "cnn_dailymail"
    (folder / "3.0.0").mkdir(parents=True)
    (folder / "README.md").write_text(CARD)
    for split in SPLITS:
        file = folder / "3.0.0" / f"{split}-00000-of-00001.parquet"
        pq.write_table(pa.Table.from_pylist(hub_rows(split)), file)
    return str(folder)


def test_downloaded_lists_split_the_hubs_rows_exactly(clone, server, lists, monkeypatch):
    monkeypatch.setitem(cnn_dailymail.STORIES, "test", (8, 8))
    expected = [row["source"] for row in sample_rows()]
    assert Corpus(clone).split("test").open().table["source"].to_pylist() == expected
    for file in lists.iterdir():
        file.unlink()
    assert Corpus(clone).split("test").open().table["source"].to_pylist() == expected
    with pytest.raises(InputError, match=r"Cannot download .*training.*--url-lists"):
        Corpus(clone).split("train")


def test_a_copy_that_is_not_whole_is_refused(clone, server):
    with pytest.raises(InputError, match=r"8 CNN and 8 DailyMail.*1,093 and 10,397"):
        Corpus(clone).split("test")


def test_a_missing_list_never_makes_rows_dailymail(tmp_path, lists):
    for split in SPLITS:
        write_rows(tmp_path / "data" / f"{split}.jsonl", hub_rows(split))
    (lists / cnn_dailymail.list_name("train")).unlink()
    corpus = Corpus(str(tmp_path / "data"), lists)
    corpus.split("test"), corpus.split("train", publishers_needed=False)
    assert corpus.corpora("test") == ["cnn", "dailymail", "combined"]
    assert corpus.corpora("train") == ["combined"]
    with pytest.raises(InputError, match=r"training_urls\.txt is missing"):
        corpus.split("train")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"id": "7"}, "not the SHA-1"),
        ({"id": "0" * 40, "article": "Oslo (CNN) Text."}, "open with"),
    ],
)
def test_wrong_ids_are_caught(tmp_path, lists, row, message):
    rows = hub_rows("test")
    path = write_rows(tmp_path / "a.jsonl", [*rows, rows[0] | row])
    with pytest.raises(InputError, match=message):
        Corpus(str(path), lists).split("test")


@pytest.mark.parametrize(
    ("arguments", "ways_on"),
    [
        (["--scale", "small", "--systems", "lead-3"], ["abisee/cnn_dailymail", "--data"]),
        (["--scale", "demo", "--systems", "bertsumext"], ["encoder", "--set encoder="]),
    ],
)
def test_an_unreachable_hub_names_the_ways_on(tmp_path, arguments, ways_on):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = {
            "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "HF_HOME": str(tmp_path),
        }
        error = harness("run", *arguments, "--out", tmp_path / "out", status=2, env=hub).stderr
    assert all(words in error.splitlines()[-1] for words in ways_on)
    assert not (tmp_path / "out").exists()
