"""Tables 2 to 4: ROUGE, measured beside published, with the differences that survive a test."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from harness.results import Description
from harness.statistics import ALPHA, seed_spread
from reports import cells, published
from reports.measured import Corpus, Entry, Measured
from reports.model import Cell, Column, Paragraph, Row, Table, number

_SYSTEM = Column("System", numeric=False)


def _legend(corpus: Corpus) -> str:
    return (
        "F1 x 100, ± half the 95% interval. Bold is the best, the oracle aside. * is below the "
        f"best, and ↑ or ↓ above or below {corpus.lead}, by a paired test at 5% with Holm's "
        "correction."
    )


def combined(measured: Measured) -> Table:
    """Table 2."""
    corpus = measured.main
    names = corpus.in_order(published.COMBINED)
    title = f"Table 2. ROUGE on {corpus.label}"
    notes = [_legend(corpus), *published.COMBINED_NOTES]
    return _beside(measured, corpus, "table-2", title, names, published.COMBINED, notes)


def same_decoder(measured: Measured) -> list[Table]:
    """Table 3: the paper's five systems, their variants, and systems that it does not know."""
    corpus = measured.main
    others = {*published.COMBINED, *published.CONTROLS} - set(published.SAME_DECODER)
    names = [
        name
        for name in corpus.in_order(published.SAME_DECODER)
        if name not in corpus.entries or corpus.entries[name].first.base not in others
    ]
    title = f"Table 3. Encoders compared on {corpus.label}"
    notes = ["Marks are those of Table 2.", *published.SAME_DECODER_NOTES]
    table = _beside(measured, corpus, "table-3", title, names, published.SAME_DECODER, notes)
    # Encoders are this table's subject, so a system that has not run shows the paper's.
    rows = []
    for row in table.rows:
        if (name := row.cells[0].text) not in corpus.entries:
            encoders = [Cell(encoder, style="faint") for encoder in published.ENCODERS[name]]
            row = Row([*row.cells[:-3], *encoders, Cell()])
        rows.append(row)
    return [replace(table, rows=rows)] if rows else []


def by_publisher(measured: Measured) -> list[Table | Paragraph]:
    """Table 4, in a part for each publisher."""
    if not measured.has_publishers:
        return [Paragraph("Table 4 splits the scores by publisher, and this data names none.")]
    tables: list[Table | Paragraph] = []
    for part, (name, figures) in zip("ab", published.BY_PUBLISHER.items(), strict=True):
        corpus = measured.corpora.get(name) or replace(measured.main, name=name, entries={})
        title = f"Table 4{part}. ROUGE on {measured.label(name)}"
        notes = ["Marks as in Table 2, tested on this corpus.", *published.BY_PUBLISHER_NOTES[name]]
        names = corpus.in_order(figures)
        tables.append(_beside(measured, corpus, f"table-4{part}", title, names, figures, notes))
    return tables


def unvaried(measured: Measured) -> Table:
    """The systems that a run's variants depart from, and its controls."""
    rows = []
    entries: list[Entry] = []
    for corpus in measured.corpora.values():
        # Variants have tests of their own, so they are no part of this table's family.
        own = replace(
            corpus, entries={n: e for n, e in corpus.entries.items() if not e.first.variant}
        )
        entries += own.entries.values()
        rows += [Row([Cell(name), *_scores(own, name)], own.label) for name in own.in_order()]
    return Table(
        "baselines",
        measured.title("ROUGE of the unchanged systems", entries),
        [_SYSTEM, *cells.metric_columns()],
        rows,
        [*cells.failures(entries), _legend(measured.main)],
        cells.signature(entries),
    )


def seeds(measured: Measured) -> list[Table]:
    """The spread over seeds, where any system has several."""
    rows, entries = [], []
    for corpus in measured.corpora.values():
        for name in corpus.in_order():
            entry = corpus.entries[name]
            if len(entry.done) > 1:
                figures = map(number, [*corpus.estimates[name].mean, *seed_spread(entry.scores)])
                rows.append(Row([Cell(name), number(len(entry.done), "d"), *figures], corpus.label))
                entries.append(entry)
    if not rows:
        return []
    columns = [*cells.metric_columns("Mean"), *cells.metric_columns("Deviation")]
    note = "The standard deviation is between the seeds' means. Intervals and tests count it."
    title = measured.title("Spread over seeds", entries)
    columns = [_SYSTEM, Column("Seeds"), *columns]
    return [Table("seeds", title, columns, rows, [note], cells.signature(entries))]


def _beside(
    measured: Measured,
    corpus: Corpus,
    slug: str,
    title: str,
    names: Sequence[str],
    figures: Mapping[str, published.Rouge],
    notes: Sequence[str],
) -> Table:
    """Of the notes, all but the first are on the published figures."""
    rows = []
    for name in names:
        if name not in corpus.entries and not measured.is_cnn_dailymail:
            continue
        # The paper gives some rows to one decimal, and they stay so.
        quoted = figures.get(name, (None,) * 3)
        spec = ".1f" if all(x is None or round(x, 1) == x for x in quoted) else ".2f"
        entry = corpus.entries.get(name)
        about = _about(entry.first.description) if entry else [Cell()] * 3
        scores = [*_scores(corpus, name), *(cells.quoted(x, spec) for x in quoted)]
        rows.append(Row([Cell(name), *scores, *about]))
    entries = [corpus.entries[name] for name in names if name in corpus.entries]
    columns = [_SYSTEM, *cells.metric_columns("Measured"), *cells.metric_columns("Published")]
    described = ("Sentence encoder", "Document encoder", "Fidelity")
    columns += [Column(name, numeric=False) for name in described]
    own = [*cells.failures(entries), notes[0]]
    title = measured.title(title, entries)
    table = Table(slug, title, columns, rows, own, cells.signature(entries))
    return measured.beside_published(table, *notes[1:])


def _about(system: Description) -> list[Cell]:
    return [Cell(system.sentence_encoder), Cell(system.document_encoder), Cell(system.fidelity)]


def _scores(corpus: Corpus, name: str) -> list[Cell]:
    if name not in corpus.finished:
        return [cells.FAILED if name in corpus.entries else cells.NOT_RUN] * 3
    return [_score(corpus, name, metric) for metric in range(3)]


def _score(corpus: Corpus, name: str, metric: int) -> Cell:
    def differs(other: str | None) -> bool:
        p_values = corpus.p_values.get(frozenset((name, other or name)))
        return p_values is not None and p_values[metric] < ALPHA

    best, mean = corpus.best(metric), corpus.estimates[name].mean[metric]
    marks = "*" if differs(best) else ""
    if differs(corpus.lead):
        marks += "↑" if mean > corpus.estimates[corpus.lead].mean[metric] else "↓"
    top = best and name in corpus.competitors and mean == corpus.estimates[best].mean[metric]
    cell = cells.estimate(corpus.estimates[name], metric)
    return replace(cell, marks=marks, style="strong" if top else "plain")
