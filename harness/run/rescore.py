"""A finished run under another ROUGE profile, from its stored summaries."""

from pathlib import Path

import pyarrow as pa

from harness.metrics.evaluation import means_of, predictions_of
from harness.metrics.rouge.profiles import check_profile
from harness.store.folder import RunFolder


def rescore(path: Path, profile: str, always: bool = False) -> Path:
    """The rescored run is a folder of its own inside the first, which stays as it is."""
    check_profile(profile)
    original = RunFolder(path)
    run = original.read()
    if run.rouge == profile and not always:
        return path
    test = original.test_documents(run)
    signed, run.rouge, run.metrics = f"|rouge:{run.rouge}|", profile, []
    rescored = RunFolder(path / f"rescored-{profile}")
    with rescored.lock():
        rescored.write_test_documents(run.data.test, test.table)
        for result in run.results:
            result.signature = result.signature.replace(signed, f"|rouge:{profile}|")
            if result.training:
                result.training.folder = f"../{result.training.folder}"
            if result.status == "failed":
                continue
            stored, documents = original.predictions(result), test.of_subset(result.corpus)
            indices, summaries = stored["indices"].to_pylist(), stored["sentences"].to_pylist()
            predictions = predictions_of(documents, indices, summaries, profile)
            scores = original.sentence_scores(result, range(len(predictions))).values()
            predictions = predictions.append_column(
                "scores", pa.array(scores, pa.list_(pa.float64()))
            )
            result.metrics, result.uses = {}, [f"../{each}" for each in result.uses]
            for name, value in means_of(predictions).items():
                setattr(result, name, value)
            rescored.write_predictions(result, predictions)
        rescored.write(run)
    return rescored.path
