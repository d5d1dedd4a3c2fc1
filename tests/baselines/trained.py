"""Trained systems at their smallest, and documents for them."""

import numpy as np
import pyarrow as pa

from harness.core.documents import Documents
from harness.core.registry import SYSTEMS
from harness.core.system import Fit
from harness.data.prepare import prepare_batch
from harness.data.rows import Row
from harness.data.text import RawText
from harness.metrics import rouge
from harness.run.specs import Spec
from harness.run.tasks import train

NAMES = ["nn-se", "refresh", "banditsum", "dqn", "hssas", "hsasrl", "bert-extr", "hibert", "hsg"]


def make_system(name, scale, changes):
    """With its settings of selection, which a run keeps from it."""
    spec = Spec.checked(name, SYSTEMS[name], scale, changes)
    system = spec.make()
    system.settings = spec.cls.Settings(**spec.settings)
    return system


def system_of(name, encoder, **changes):
    """At the demo scale, with its network as it is before training."""
    settings = {"encoder": str(encoder), "precision": "fp32", "device": "cpu"} | changes
    system = make_system(name, "demo", settings)
    system.create()
    return system


def given(sentences):
    return RawText("test", sentences, "sentences")


def documents_of(system, rows):
    """`rows` have an `article` and `highlights`, both lists of sentences."""
    records = [
        Row(
            number,
            str(number),
            row.get("source"),
            given(row["article"]),
            [given(row["highlights"])],
        )
        for number, row in enumerate(rows)
    ]
    table = prepare_batch(records, "rouge-score")
    plain = Documents(table)
    picks = rouge.greedy_oracle(plain.words, plain.reference_words, system.settings.label_sentences)
    oracle = pa.array([row[row >= 0] for row in picks], pa.list_(pa.int64()))
    return system.vocabulary.attached(Documents(table.append_column("oracle", oracle)))


def fit(system, documents, folder, **options):
    """Train, validating on the first few documents, and load the checkpoint."""
    validation = Documents(documents.table.slice(0, 16).drop_columns("oracle"))
    training = train(system, Fit(documents, validation, "combined", folder, **options))
    system.load(folder / "checkpoint")
    return training


def varied_rows(counts, seed=0):
    """Articles of so many sentences, of uneven lengths, with highlights made from a few of them."""
    rng = np.random.default_rng(seed)
    rows = []
    for count in counts:
        sentences = [rng.integers(1, 60, rng.integers(2, 14)) for _ in range(count)]
        article = [" ".join(f"w{word}" for word in sentence) for sentence in sentences]
        highlights = [" ".join(rng.choice(article, 2)) for _ in range(2)]
        rows.append({"article": article, "highlights": highlights})
    return rows


def reward_of(row, extract):
    """Mean ROUGE F1, from the texts."""
    summary = [row["article"][index] for index in sorted(extract) if index >= 0]
    return rouge.score_texts([summary], [row["highlights"]])[0, :, 2].mean()
