"""A finished run under another ROUGE profile, from its stored summaries."""

from pathlib import Path

import pyarrow.compute as pc

from harness import rouge
from harness.errors import unknown
from harness.folder import RunFolder
from harness.run.predictions import means_of, scored_predictions
from harness.run.signature import signature


def rescore(path: Path, profile: str) -> Path:
    """The rescored run is a folder of its own inside the first, which stays as it is."""
    if profile not in rouge.PROFILES:
        raise unknown("ROUGE profile", profile, rouge.PROFILES)
    original = RunFolder(path)
    run = original.read()
    if run.rouge == profile:
        return path
    test = original.test_documents(run)
    run.rouge = profile
    rescored = RunFolder(path / f"rescored-{profile}")
    with rescored.lock():
        rescored.write_test_documents(run.data.test, test)
        for result in run.results:
            result.signature = signature(run, result)
            if result.training:
                result.training.folder = f"../{result.training.folder}"
            if result.status == "failed":
                continue
            stored = original.predictions(result).to_pydict()
            part = (
                test
                if result.corpus == "combined"
                else test.filter(pc.field("source") == result.corpus)
            )
            predictions = scored_predictions(
                stored["id"],
                stored["indices"],
                stored["sentences"],
                part["references"].to_pylist(),
                profile,
            )
            for name, value in means_of(predictions).items():
                setattr(result, name, value)
            rescored.write_predictions(result, predictions)
        rescored.write(run)
    return rescored.path
