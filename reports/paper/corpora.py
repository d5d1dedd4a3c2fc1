"""Tables 1 and 5: how many documents there are, and how long."""

from harness.core.documents import COMBINED
from harness.data.cnn_dailymail import published
from harness.reports import cells
from harness.reports.measured import Measured
from harness.reports.model import Cell, Column, Row, Table, number
from harness.store.records import Data, SplitSummary

_SPLITS = ("train", "validation", "test")


def sizes(measured: Measured) -> Table:
    """Table 1."""
    data = measured.run.data
    rows = []
    for corpus, splits in _by_corpus(measured).items():
        for split, size in zip(_SPLITS, published.SPLITS.get(corpus, [None] * 3), strict=True):
            read = splits.get(split)
            counts = (read.available, read.empty, read.documents) if read else (None,) * 3
            figures = [*(number(count, ",") for count in counts), cells.quoted(size, ",")]
            rows.append(Row([Cell(split), *figures], measured.label(corpus)))
    notes = ["Empty rows have no article or no reference, and are left out."]
    if any(row.cells[1].value is None for row in rows):
        notes.append("n/a: the data has no such split, or no system needed it and it was not read.")
    if data.leaked:
        notes.append(f"Test articles that are also training articles: {data.leaked:,}.")
    notes += _readings(data)
    names = [Column(name, "Measured") for name in ("In the source", "Empty", "Used")]
    table = Table(
        "table-1",
        measured.title("Table 1. Documents"),
        [Column("Split", numeric=False), *names, Column("Published")],
        rows,
        notes,
        f"data:{data.name}|scale:{measured.run.scale}|limit:{data.limit or 'none'}",
    )
    return measured.beside_published(table, published.SPLITS_NOTE)


def _readings(data: Data) -> list[str]:
    """Which columns were read and how, once for the splits that agree."""
    splits: dict[str, list[str]] = {}
    for split in data.splits:
        if text := "; ".join(f"{role} from {how}" for role, how in split.reading.items()):
            splits.setdefault(text, []).append(split.split)
    return [f"Columns ({', '.join(names)}): {text}." for text, names in splits.items()]


def lengths(measured: Measured) -> Table:
    """Table 5."""
    data = measured.run.data
    rows = []
    for corpus, splits in _by_corpus(measured).items():
        read = splits.values()
        total = sum(split.documents for split in read)
        words = sum(split.mean_words * split.documents for split in read)
        sentences = sum(split.mean_sentences * split.documents for split in read)
        means = [number(amount / total if total else None) for amount in (words, sentences)]
        quoted = [cells.quoted(x, ".2f") for x in published.LENGTHS.get(corpus, (None, None))]
        rows.append(Row([Cell(measured.label(corpus)), number(total, ","), *means, *quoted]))
    read_splits = [name for name in _SPLITS if any(split.split == name for split in data.splits)]
    columns = [Column(name, "Measured") for name in ("Documents", "Words", "Sentences")]
    columns += [Column(name, "Published") for name in ("Words", "Sentences")]
    table = Table(
        "table-5",
        measured.title("Table 5. Mean document length"),
        [Column("Corpus", numeric=False), *columns],
        rows,
        [f"Over the splits that were read: {', '.join(read_splits)}."],
        f"data:{data.name}|scale:{measured.run.scale}|splitter:{data.splitter}",
    )
    return measured.beside_published(table)


def _by_corpus(measured: Measured) -> dict[str, dict[str, SplitSummary]]:
    names = dict.fromkeys(split.corpus for split in measured.run.data.splits)
    return {
        corpus: {s.split: s for s in measured.run.data.splits if s.corpus == corpus}
        for corpus in sorted(names, key=lambda name: (name == COMBINED, name))
    }
