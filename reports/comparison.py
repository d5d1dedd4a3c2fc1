"""Two systems of a run, head to head."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.errors import InputError, unknown
from harness.core.metric import STANDARD
from harness.metrics.statistics import ALPHA
from harness.reports import cells
from harness.reports.measured import Measured, Seeds, Subset
from harness.reports.model import (
    Block,
    Cell,
    Column,
    Paragraph,
    Report,
    Row,
    Section,
    Table,
    number,
)
from harness.reports.sections.examples import example
from harness.reports.text import clip, count

_DOCUMENTS_EACH_WAY = 5


class Comparison:
    def __init__(self, folder: Path, system_a: str, system_b: str, corpus: str | None) -> None:
        self.measured = Measured(folder)
        if corpus is not None and corpus not in self.measured.corpora:
            raise unknown("corpus", corpus, self.measured.corpora)
        whole = self.measured.corpora[corpus] if corpus else self.measured.main
        # The other systems' predictions are never read.
        pair = {name: _finished(whole, name) for name in (system_a, system_b)}
        self.corpus = replace(whole, entries=pair)
        self.a, self.b = self.corpus.finished[system_a], self.corpus.finished[system_b]
        self.difference = self.a.minus(self.b)
        self.rouge1 = [entry.scores[:, :, 0].mean(axis=0) for entry in (self.a, self.b)]
        self.gaps = self.rouge1[0] - self.rouge1[1]

    def as_json(self) -> dict[str, Any]:
        difference = self.difference
        metrics = {}
        for index, metric in enumerate(self.corpus.metrics):
            interval = [float(difference.low[index]), float(difference.high[index])]
            metrics[metric.name] = {
                "a": float(self.a.scores[..., index].mean()),
                "b": float(self.b.scores[..., index].mean()),
                "difference": float(difference.mean[index]),
                "interval": None if math.isnan(interval[0]) else interval,
                "p_value": float(difference.p_value[index]),
            } | ({} if metric.name in STANDARD else {"lower_is_better": metric.lower_is_better})
        return {
            "a": self.a.name,
            "b": self.b.name,
            "corpus": self.corpus.name,
            "documents": len(self.gaps),
            "seeds": {"a": len(self.a.done), "b": len(self.b.done)},
            **{name: metrics.pop(name) for name in STANDARD},
            "metrics": metrics,
            "warnings": self._warnings(),
            "most_different": [
                {
                    "id": self._id(row),
                    "difference": float(self.gaps[row]),
                    "a": self._summary(self.a, row),
                    "b": self._summary(self.b, row),
                    "reference": self.corpus.documents["references"][row].as_py()[0],
                    "references": self.corpus.documents["references"][row].as_py(),
                }
                for row in sorted(
                    self._ahead(1) + self._ahead(-1), key=lambda r: -abs(self.gaps[r])
                )
            ],
            "signature": cells.signature([self.a, self.b]),
        }

    def as_report(self) -> Report:
        rows = []
        blocks: list[Block] = []
        for sign, leader in ((1, self.a), (-1, self.b)):
            ahead = self._ahead(sign)
            for row in ahead:
                scores = [number(rouge1[row]) for rouge1 in self.rouge1]
                figures = [Cell(clip(self._id(row), 40)), *scores, number(self.gaps[row], "+.2f")]
                rows.append(Row(figures, f"{leader.name} ahead"))
            if ahead:
                title = f"Where {leader.name} leads most"
                blocks.append(example(title, self.corpus, [self.a, self.b], ahead[0]))
        columns = [Column("Document", numeric=False), *map(Column, ("A", "B", "A - B"))]
        blocks.insert(0, Table("documents", "ROUGE-1 by document", columns, rows))
        warnings = [Paragraph(text, warning=True) for text in self._warnings()]
        sections = [Section("Difference", [*warnings, self._table(), self._verdict()])]
        sections += [Section("The documents that differ most", blocks)] if rows else []
        return Report(f"A is {self.a.name}, and B is {self.b.name}", sections)

    def _warnings(self) -> list[str]:
        results = self.a.first, self.b.first
        bounds = [
            f"{r.system} sees the references." for r in results if r.description.sees_references
        ]
        return bounds + [
            f"{r.system} is from an earlier command: {', '.join(r.outdated)}."
            for r in results
            if r.outdated
        ]

    def _table(self) -> Table:
        difference, entries = self.difference, [self.a, self.b]
        rows = []
        for index, metric in enumerate(self.corpus.metrics):
            name = (
                STANDARD.get(metric.name, metric.name)
                + " (lower is better)" * metric.lower_is_better
            )
            digits = self.corpus.digits(index)
            means = [number(entry.scores[..., index].mean(), digits) for entry in entries]
            gaps = [each[index] for each in (difference.mean, difference.low, difference.high)]
            figures = [number(None if math.isnan(gap) else gap, f"+{digits}") for gap in gaps]
            rows.append(
                Row([Cell(name), *means, *figures, cells.p_value(difference.p_value[index])])
            )
        columns = [Column("Metric", numeric=False), *map(Column, ("A", "B", "A - B"))]
        columns += [Column("From", "95% interval"), Column("To", "95% interval"), Column("p")]
        note = (
            f"A paired test on {count(len(self.gaps), 'document')}, with "
            f"{count(len(self.a.done), 'seed')} of A and {len(self.b.done)} of B. Unlike the "
            "report's marks, p is not corrected for other comparisons."
        )
        title = self.measured.title(f"ROUGE on {self.corpus.label}", entries)
        notes = [*cells.failures(entries), note]
        return Table("difference", title, columns, rows, notes, cells.signature(entries))

    def _verdict(self) -> Paragraph:
        verdict = "The ROUGE-1 difference could be chance."
        if self.difference.p_value[0] < ALPHA:
            verdict = (
                f"{(self.a if self.difference.mean[0] > 0 else self.b).name} is better in ROUGE-1."
            )
        return Paragraph(
            f"{verdict} A is ahead on {count(int((self.gaps > 0).sum()), 'document')}, behind on "
            f"{(self.gaps < 0).sum():,} and level on {(self.gaps == 0).sum():,}."
        )

    def _ahead(self, sign: int) -> list[int]:
        """The rows on which A leads most, or with a negative sign, B."""
        rows = np.argsort(-sign * self.gaps, kind="stable")[:_DOCUMENTS_EACH_WAY]
        return [row for row in rows.tolist() if sign * self.gaps[row] > 0]

    def _id(self, row: int) -> str:
        return self.corpus.documents["id"][row].as_py()

    def _summary(self, entry: Seeds, row: int) -> dict[str, Any]:
        """ROUGE-1 is the mean over seeds, and the sentences are the first seed's."""
        chosen = {
            name: entry.predictions[0][name][row].as_py() for name in ("indices", "sentences")
        }
        return {"rouge1": float(entry.scores[:, row, 0].mean()), **chosen}


def _finished(corpus: Subset, name: str) -> Seeds:
    if name not in corpus.entries:
        raise unknown("system", name, corpus.entries)
    entry = corpus.entries[name]
    if not entry.done:
        raise InputError(
            f"{name!r} failed on {corpus.name}, so it has no scores: {entry.first.reason!r}. "
            "Repeat the run to retry it."
        )
    return entry
