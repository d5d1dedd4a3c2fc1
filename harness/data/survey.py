"""A quick first pass over a split: what it holds, and any malformed row, before the slow work."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from pydantic import BaseModel

from harness.core.documents import COMBINED
from harness.data.cnn_dailymail import PUBLISHERS, Publishers, is_a_story
from harness.data.rows import Row
from harness.metrics.rouge import Damage

_MOST_READINGS = 3
# Past these, `source` holds addresses or text, and no names of subsets.
_MOST_SUBSETS, _LONGEST_NAME = 50, 60


class Survey(BaseModel):
    sources: list[str]  # by row
    usable: list[bool]  # by row: it has an article and a reference
    unnamed: int  # rows with neither a `source` column nor a URL list
    has_ids: bool
    cnn_dailymail: bool  # every row is of that corpus
    damages: dict[str, Damage]  # to "articles" and "references", under an ASCII profile
    most_references: int
    reading: dict[str, str]  # for each role, its column and the form of its text

    @classmethod
    def of(cls, rows: Iterable[Row], publishers: Publishers) -> "Survey":
        sources, usable, stories, most = [], [], 0, 0
        damages = {"articles": Damage(), "references": Damage()}
        seen: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
        for row in rows:
            sources.append(publishers.of(row))
            usable.append(row.is_usable)
            stories += is_a_story(row, sources[-1])
            if not row.is_usable:
                continue
            most = max(most, len(row.references))
            damages["articles"].add(row.article.pieces)
            for reference in row.references:
                damages["references"].add(reference.pieces)
            forms = {"article": row.article.form, "reference": row.references[0].form}
            for role, column in row.columns:
                seen[role][column, forms.get(role, "")] += 1
        publishers.check_markers()
        reading = {role: _in_words(counts) for role, counts in seen.items()}
        if most > 1:
            reading["reference"] += f", up to {most} alternatives"
        names = {name: f"{name} (source)" if name == COMBINED else name for name in set(sources)}
        if len(names) > _MOST_SUBSETS or max(map(len, names), default=0) > _LONGEST_NAME:
            names = {name: name * (name in PUBLISHERS) for name in names}
            reading["source"] = (
                f"{reading.get('source')}, whose values are too many or too long for subsets"
            )
        return cls(
            sources=[names[name] for name in sources],
            usable=usable,
            unnamed=publishers.unnamed,
            has_ids="id" in seen,
            cnn_dailymail=stories == len(sources),
            damages=damages,
            most_references=most,
            reading=reading,
        )


def _in_words(counts: Counter[tuple[str, str]]) -> str:
    forms: dict[str, list[str]] = defaultdict(list)
    for (column, form), _ in counts.most_common(_MOST_READINGS):
        forms[column] += filter(None, [form])
    return " or ".join(
        f"{column!r} as {' or '.join(own)}" if own else repr(column)
        for column, own in forms.items()
    )
