"""From rows to an Arrow file of sentences and ROUGE tokens, on all cores."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import pyarrow as pa
import xxhash

from harness.core.documents import content_of
from harness.core.forks import forked_map
from harness.core.processes import core_count
from harness.data.rows import Row
from harness.metrics import rouge

_BATCH = 250
_TEXTS = pa.list_(pa.string())


def prepare_batch(rows: list[Row], profile: str) -> pa.Table:
    articles = [row.article.sentences() for row in rows]
    references = [[text.sentences() for text in row.references] for row in rows]
    texts = [" ".join(article) for article in articles]
    ids, sources = [row.id for row in rows], [row.source or "" for row in rows]
    return pa.table(
        {
            "id": ids,
            "row": [row.number for row in rows],
            "source": sources,
            "sentences": pa.array(articles, _TEXTS),
            "references": pa.array(references, pa.list_(_TEXTS)),
            "length": [text.count(" ") + 1 for text in texts],
            "digest": [xxhash.xxh3_64_hexdigest(text.lower().encode()) for text in texts],
            "content": [*map(content_of, ids, sources, articles, references)],
            "words": rouge.tokenize(articles, profile).to_arrow(),
            "reference_words": rouge.tokenize_references(references, profile).to_arrow(),
        }
    )


def prepare(rows: Iterable[Row], profile: str) -> Iterator[pa.Table]:
    """Batches in order. Only a few are in memory at a time."""
    remaining = iter(rows)
    batches = iter(lambda: list(islice(remaining, _BATCH)), [])
    return forked_map(partial(prepare_batch, profile=profile), batches, core_count())


def write_tables(path: Path, tables: Iterator[pa.Table], advance: Callable[[int], None]) -> None:
    first = next(tables)
    with pa.ipc.new_file(path, first.schema) as writer:
        writer.write_table(first)
        done = len(first)
        advance(done)
        for table in tables:
            writer.write_table(table)
            done += len(table)
            advance(done)


def map_table(path: Path) -> pa.Table:
    return pa.ipc.open_file(pa.memory_map(str(path))).read_all()
