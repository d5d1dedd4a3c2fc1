"""Summaries made elsewhere, as rows of a run."""

from collections import Counter
from functools import partial
from pathlib import Path

from harness.core.digest import digest
from harness.core.errors import InputError
from harness.data.corpus import Corpus
from harness.data.summaries import Summaries, predicted
from harness.metrics.evaluation import predictions_of
from harness.run.rows import signed, with_cell
from harness.store.folder import RunFolder
from harness.store.records import Description, Result, Run


class Outputs:
    def __init__(self, name: str, path: Path, corpus: Corpus) -> None:
        """Fails here, before any long work, if a test document has no summary."""
        self.name, self._test = name, corpus.split("test")
        documents, survey = self._test.open(), corpus.survey("test")
        numbers = documents.table["row"].to_pylist()
        file = Summaries.read(path, "prediction", corpus.columns)
        # A test set with no ids of its own has its row numbers.
        if file.ids and (survey.has_ids or set(documents.ids) <= set(file.ids)):
            identifier, count = Counter(documents.ids).most_common(1)[0]
            if count > 1:
                raise InputError(
                    f"The test set repeats the id {identifier!r}, so {path} cannot be paired with "
                    "it. Give each document its own."
                )
            rows = file.by_id(documents.ids, "the test set")
        else:
            in_order = file.by_order(len(survey.usable), "the test set")
            rows = [in_order[number - 1] for number in numbers]
        summaries = [*map(predicted, rows)]
        file.check_distinct(summaries, documents.references)
        self.summaries = dict(zip(numbers, summaries, strict=True))

    def result(self, corpus: str, run: Run, folder: RunFolder) -> Result:
        test = self._test.of_corpus(corpus)
        documents = test.open()
        summaries = [self.summaries[number] for number in documents.table["row"].to_pylist()]
        indices = [
            [article.index(sentence) for sentence in summary if sentence in article]
            for article, summary in zip(documents.sentences, summaries, strict=True)
        ]
        result = Result(
            system=self.name,
            base=self.name,
            corpus=corpus,
            seed=0,
            status="done",
            documents=len(documents),
            description=Description(label=self.name, fidelity="outputs made elsewhere"),
            settings={},
        )
        key = digest(summaries, test.key)
        predict = partial(predictions_of, documents, indices, summaries, run.rouge)
        return with_cell(run, folder, signed(run, result, key), key, predict)
