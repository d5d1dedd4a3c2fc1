"""Tables 2 to 4: ROUGE, measured beside published."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

from harness.data.cnn_dailymail import published
from harness.reports import cells
from harness.reports.measured import Measured, Subset
from harness.reports.model import Cell, Column, Paragraph, Row, Table
from harness.reports.protocol import with_protocols
from harness.reports.sections.scores import SYSTEM, by_subset, legend, score_cells
from harness.store.records import Description

_FIDELITIES = {
    "faithful": "the method as published",
    "adapted": "the published architecture and training, with the departures that are listed",
    "from description": "only an abstract was available, so its details are our choice",
    "ours": "not a published system",
    "unstated": "a plugin that does not say",
}


def combined(measured: Measured) -> Table:
    """Table 2."""
    corpus = measured.main
    title = f"Table 2. ROUGE on {corpus.label}"
    notes = [legend(corpus), *published.COMBINED_NOTES]
    table = _beside(
        measured, corpus, "table-2", title, corpus.in_order(), published.COMBINED, notes
    )
    used = {entry.first.description.fidelity for entry in corpus.entries.values()}
    meanings = "; ".join(f"{word}: {text}" for word, text in _FIDELITIES.items() if word in used)
    absent = [name for name in published.COMBINED if name not in corpus.entries]
    notes = [f"Fidelity. {meanings}."] * bool(meanings)
    notes += [f"Not run: {', '.join(absent)}."] * bool(absent and measured.is_cnn_dailymail)
    return replace(table, notes=[*table.notes, *notes])


def same_decoder(measured: Measured) -> list[Table]:
    """Table 3: the paper's five systems, their variants, and systems that it does not know."""
    corpus = measured.main
    others = {*published.COMBINED, *published.CONTROLS, *published.OMITTED}
    others -= set(published.SAME_DECODER)
    names = [name for name in corpus.in_order() if corpus.entries[name].first.base not in others]
    title = f"Table 3. Encoders compared on {corpus.label}"
    notes = ["Marks are those of Table 2.", *published.SAME_DECODER_NOTES]
    table = _beside(measured, corpus, "table-3", title, names, published.SAME_DECODER, notes)
    return [table] if names else []


def by_publisher(measured: Measured) -> list[Table | Paragraph]:
    """Table 4, in a part for each publisher."""
    if not measured.has_subsets:
        return [Paragraph("Table 4 splits the scores by `source`, and this data names none.")]
    if not measured.is_cnn_dailymail:
        return [*by_subset(measured)]
    tables: list[Table | Paragraph] = []
    for part, (name, figures) in zip("ab", published.BY_PUBLISHER.items(), strict=True):
        if corpus := measured.corpora.get(name):
            title, names = f"Table 4{part}. ROUGE on {corpus.label}", corpus.in_order()
            notes = ["Marks as in Table 2, tested on this corpus."]
            notes += published.BY_PUBLISHER_NOTES[name]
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
    rows = []
    for name in names:
        # The paper gives some rows to one decimal, and they stay so.
        quoted = figures.get(name, (None,) * 3)
        spec = ".1f" if all(x is None or round(x, 1) == x for x in quoted) else ".2f"
        about = _about(corpus.entries[name].first.description)
        scores = [*score_cells(corpus, name), *(cells.quoted(x, spec) for x in quoted)]
        rows.append(Row([Cell(name), *scores, *about]))
    entries = [corpus.entries[name] for name in names]
    columns = [SYSTEM, *cells.metric_columns("Measured"), *cells.metric_columns("Published")]
    described = ("Sentence encoder", "Document encoder", "Fidelity")
    columns += [Column(name, numeric=False) for name in described]
    own = [*cells.failures(entries), notes[0]]
    title = measured.title(title, entries)
    table = Table(slug, title, columns, rows, own, cells.signature(entries))
    table = with_protocols(table, entries, after=6)
    return measured.beside_published(table, *notes[1:])


def _about(system: Description) -> list[Cell]:
    encoder = system.sentence_encoder
    if system.stand_in and encoder in ("Longformer", "BERT"):  # format 1 gave the paper's
        encoder = PurePath(system.encoder).name
    return [Cell(encoder), Cell(system.document_encoder), Cell(system.fidelity)]
