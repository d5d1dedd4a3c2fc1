"""Scoring summaries that users bring."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from harness.core.errors import InputError
from harness.core.metric import STANDARD, Sentences
from harness.core.progress import Listener, ignore
from harness.data.text import holds_lists_of_sentences, read_alternatives, read_field
from harness.metrics import rouge as rouge_core

Text = str | Sequence[str]


class _Standard(NamedTuple):
    documents: int
    rouge1: float
    rouge2: float
    rougeL: float
    precision: dict[str, float]
    recall: dict[str, float]
    profile: str


class Means(_Standard):
    """Over the documents. ROUGE is times 100, and `rougeL` is summary-level."""

    # Attributes, so that the tuple unpacks as it does without them.
    metrics: dict[str, float]
    signature: str

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"metrics": self.metrics, "signature": self.signature}


def score(
    predictions: Sequence[Text],
    references: Sequence[Text | Sequence[Text]],
    rouge: str | None = None,
    *,
    metrics: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    articles: Sequence[Text] | None = None,
    plugins: Sequence[str | PathLike[str]] = (),
) -> Means:
    """A summary is text or a list of sentences. Several references are a list of such lists."""
    found = [
        read_field(*each, "summary").sentences() for each in _placed(predictions, "predictions")
    ]
    wanted = [_references(*each) for each in _placed(references, "references")]
    texts = (
        None
        if articles is None
        else [read_field(*each, "article").sentences() for each in _placed(articles, "articles")]
    )
    further = Further(metrics, settings or {}, [*map(Path, plugins)], texts)
    return mean_scores(found, wanted, rouge, further)


@dataclass(frozen=True)
class Further:
    """The metrics besides the standard ones, and what they may need."""

    names: Sequence[str] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    plugins: Sequence[Path] = ()
    articles: Sequence[Sentences] | None = None


def mean_scores(
    predictions: Sequence[Sentences],
    references: Sequence[Sequence[Sentences]],
    profile: str | None,
    further: Further | None = None,
    listener: Listener = ignore,
) -> Means:
    further = further or Further()
    articles = _NoArticles() if further.articles is None else further.articles
    for name, count in (
        ("predictions", len(predictions)),
        ("articles", len(further.articles or references)),
    ):
        if not references or count != len(references):
            raise InputError(
                f"There are {count:,} {name} and {len(references):,} references. Give one of each "
                "for every document."
            )
    damages = map(rouge_core.Damage.of, (chain.from_iterable(references), predictions))
    profile = rouge_core.choose_profile(profile, damages, listener)
    parts = (100 * rouge_core.score_texts(predictions, references, profile).mean(0)).T.tolist()
    precision, recall = (dict(zip(STANDARD, part, strict=True)) for part in parts[:2])
    means = Means(
        len(references), parts[2][0], parts[2][1], parts[2][2], precision, recall, profile
    )
    most = max(map(len, references))
    means.metrics = {}
    means.signature = (
        f"documents:{len(references)}|rouge:{profile}" + f"|references:best-of-{most}" * (most > 1)
    )
    if further.names or further.settings:
        from harness.run.metrics import metric_specs

        for metric in metric_specs(further.names, further.settings, further.plugins):
            own = metric.record(profile).signature
            means.signature += f"|{metric.name}:{own}" * bool(own)
            values = metric.values(predictions, references, articles, profile)
            means.metrics[metric.name] = float(values.mean())
    return means


class _NoArticles(Sequence[Sentences]):
    """A metric that reads articles must not be given empty ones."""

    def __getitem__(self, index: object) -> NoReturn:
        raise InputError(
            "The metric reads the articles. Give references with an article column, or from "
            "Python, `articles`."
        )

    def __len__(self) -> int:
        return self[0]


def _placed(texts: Sequence[Any], name: str) -> Iterator[tuple[Any, str]]:
    if isinstance(texts, str | Mapping):
        raise InputError(f"`{name}` must be a list, with an item for each document.")
    return ((text, f"{name}[{index}]") for index, text in enumerate(texts))


def _references(value: Any, place: str) -> list[list[str]]:
    if holds_lists_of_sentences(value):
        return [text.sentences() for text in read_alternatives(value, place)] or [[]]
    return [read_field(value, place, "reference").sentences()]
