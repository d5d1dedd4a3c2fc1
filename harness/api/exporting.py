"""The harness's sentences and oracle labels, for use in other code."""

import json
from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path

from harness.core.documents import Documents
from harness.core.errors import InputError, unknown
from harness.core.files import replacing
from harness.core.progress import Listener, ignore
from harness.core.settings import LONGEST, checked
from harness.data.corpus import Corpus
from harness.data.sources import SPLITS, SplitName
from harness.data.text import read_field
from harness.run.options import RunOptions


def split_sentences(text: str) -> list[str]:
    """As an article is split."""
    return [*read_field(text, "The text", "article").sentences()]


def load_documents(
    data: str | PathLike[str],
    split: SplitName = "test",
    *,
    columns: Mapping[str, str] | None = None,
    limit: int | None = None,
    sentences: int | None = None,
) -> Documents:
    """A split as a run reads it. `sentences` is the oracle's length, by default the corpus's."""
    if split not in SPLITS:
        raise unknown("split", split, SPLITS)
    given = {"data": fspath(data), "columns": columns or {}, "limit": limit}
    return _labelled(_corpus(checked(RunOptions, given, "Bad option"), ignore), split, sentences)


def export(options: RunOptions, sentences: int | None, listener: Listener) -> None:
    """A JSON Lines file for each split, in `options.out`."""
    assert options.out is not None
    corpus = _corpus(options, listener)
    paths = {name: options.out / f"{name}.jsonl" for name in SPLITS if name in corpus.source.splits}
    if taken := [path for path in paths.values() if path.exists()]:
        raise InputError(f"{taken[0]} exists already. Move it, or give --out another folder.")
    labelled = {name: _labelled(corpus, name, sentences, listener) for name in paths}
    for name, path in paths.items():
        _write(labelled[name], path, several=corpus.survey(name).most_references > 1)
        listener(f"Wrote {len(labelled[name]):,} documents to {path}")


def _corpus(options: RunOptions, listener: Listener) -> Corpus:
    assert options.data is not None
    return Corpus(
        options.data, options.url_lists, options.limit, options.columns, options.rouge, listener
    )


def _labelled(
    corpus: Corpus, name: SplitName, sentences: int | None, listener: Listener = ignore
) -> Documents:
    if name not in corpus.source.splits:
        raise unknown("split", name, corpus.source.splits)
    if sentences is not None and not 1 <= sentences <= LONGEST:
        raise InputError(f"The oracle's sentences must be from 1 to {LONGEST}.")
    count = sentences or corpus.summary_length.sentences
    return corpus.split(name).with_oracle(count, listener).open()


def _write(documents: Documents, path: Path, several: bool) -> None:
    columns = ["id", "source", "sentences", "references", "oracle"]
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        for batch in documents.batches(1000):
            for stored in batch.table.select(columns).to_pylist():
                row = {name: stored[name] for name in ("id", "source", "sentences") if stored[name]}
                row |= {"reference": stored["references"][0], "oracle": sorted(stored["oracle"])}
                row |= {"references": stored["references"]} if several else {}
                print(json.dumps(row, ensure_ascii=False), file=file)
