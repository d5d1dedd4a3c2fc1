"""Summaries made elsewhere, as rows of a run."""

from collections import Counter
from pathlib import Path

from harness.data.corpus import Corpus
from harness.data.summaries import Summaries, predicted
from harness.digest import digest, source_digest
from harness.errors import InputError
from harness.folder import RunFolder
from harness.results import Description, Result, Run
from harness.run.predictions import means_of, scored_predictions
from harness.run.signature import signature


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
        predictions = scored_predictions(
            documents.ids, indices, summaries, documents.references, run.rouge
        )
        key = digest(summaries, test.key, run.rouge, source_digest(__file__))
        result = Result(
            system=self.name,
            base=self.name,
            corpus=corpus,
            seed=0,
            status="done",
            documents=len(documents),
            signature="",
            description=Description(
                label=self.name,
                trained=False,
                fidelity="outputs made elsewhere",
                differences="",
                sentence_encoder="",
                document_encoder="",
                encoder="",
                stand_in=False,
            ),
            settings={},
            cell=f"cells/{self.name}-{corpus}-seed0-{key}",
            **means_of(predictions),
        )
        result.signature = signature(run, result)
        folder.write_predictions(result, predictions)
        return result
