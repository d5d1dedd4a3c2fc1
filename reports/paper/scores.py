"""Tables 2 to 4: ROUGE, measured beside published."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from harness.data.cnn_dailymail import published
from harness.reports import cells
from harness.reports.measured import Measured, Subset
from harness.reports.model import Cell, Column, Paragraph, Row, Table
from harness.reports.protocol import with_protocols
from harness.reports.sections.scores import SYSTEM, by_subset, legend, score_cells
from harness.store.records import Description


def combined(measured: Measured) -> Table:
    """Table 2."""
    corpus = measured.main
    names = corpus.in_order(published.COMBINED)
    title = f"Table 2. ROUGE on {corpus.label}"
    notes = [legend(corpus), *published.COMBINED_NOTES]
    return _beside(measured, corpus, "table-2", title, names, published.COMBINED, notes)


def same_decoder(measured: Measured) -> list[Table]:
    """Table 3: the paper's five systems, their variants, and systems that it does not know."""
    corpus = measured.main
    others = {*published.COMBINED, *published.CONTROLS, *published.OMITTED}
    others -= set(published.SAME_DECODER)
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
            row = replace(row, cells=[*row.cells[:-3], *encoders, Cell()])
        rows.append(row)
    return [replace(table, rows=rows)] if rows else []


def by_publisher(measured: Measured) -> list[Table | Paragraph]:
    """Table 4, in a part for each publisher."""
    if not measured.has_subsets:
        return [Paragraph("Table 4 splits the scores by `source`, and this data names none.")]
    if not measured.is_cnn_dailymail:
        return [*by_subset(measured)]
    tables: list[Table | Paragraph] = []
    for part, (name, figures) in zip("ab", published.BY_PUBLISHER.items(), strict=True):
        corpus = measured.corpora.get(name) or replace(measured.main, name=name, entries={})
        title = f"Table 4{part}. ROUGE on {measured.label(name)}"
        notes = ["Marks as in Table 2, tested on this corpus.", *published.BY_PUBLISHER_NOTES[name]]
        names = corpus.in_order(figures)
        tables.append(_beside(measured, corpus, f"table-4{part}", title, names, figures, notes))
    return tables


def _beside(
    measured: Measured,
    corpus: Subset,
    slug: str,
    title: str,
    names: Sequence[str],
    figures: Mapping[str, published.Rouge],
    notes: Sequence[str],
) -> Table:
    """Of the notes, all but the first are on the published figures."""
    rows, names = [], [n for n in names if n in corpus.entries or measured.is_cnn_dailymail]
    for name in names:
        # The paper gives some rows to one decimal, and they stay so.
        quoted = figures.get(name, (None,) * 3)
        spec = ".1f" if all(x is None or round(x, 1) == x for x in quoted) else ".2f"
        entry = corpus.entries.get(name)
        about = _about(entry.first.description) if entry else [Cell()] * 3
        scores = [*score_cells(corpus, name), *(cells.quoted(x, spec) for x in quoted)]
        rows.append(Row([Cell(name), *scores, *about]))
    entries = [corpus.entries[name] for name in names if name in corpus.entries]
    columns = [SYSTEM, *cells.metric_columns("Measured"), *cells.metric_columns("Published")]
    described = ("Sentence encoder", "Document encoder", "Fidelity")
    columns += [Column(name, numeric=False) for name in described]
    own = [*cells.failures(entries), notes[0]]
    title = measured.title(title, entries)
    table = Table(slug, title, columns, rows, own, cells.signature(entries))
    table = with_protocols(table, [*map(corpus.entries.get, names)], after=6)
    return measured.beside_published(table, *notes[1:])


def _about(system: Description) -> list[Cell]:
    return [Cell(system.sentence_encoder), Cell(system.document_encoder), Cell(system.fidelity)]
