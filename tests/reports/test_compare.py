import json

import numpy as np
import pytest
import typer
from scipy import stats
from typer.testing import CliRunner

from harness.cli.compare import compare
from harness.core.errors import InputError
from harness.store.folder import RunFolder


def invoke(*arguments):
    app = typer.Typer()
    app.command()(compare)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.mark.parametrize("corpus", ["combined", "cnn"])
def test_json_holds_the_test_and_the_documents_that_differ_most(typical_folder, corpus):
    found = json.loads(invoke(typical_folder, "my-plugin", "lead-3", "--corpus", corpus, "--json"))
    folder = RunFolder(typical_folder)
    results = {r.system: r for r in folder.read().results if r.corpus == corpus}
    a, b = (folder.predictions(results[name]).to_pydict() for name in ("my-plugin", "lead-3"))
    for metric in ("rouge1", "rouge2", "rougeL"):
        expected = stats.ttest_rel(a[metric], b[metric])
        assert found[metric]["difference"] == pytest.approx(np.mean(a[metric]) - np.mean(b[metric]))
        assert found[metric]["p_value"] == pytest.approx(expected.pvalue)
        assert found[metric]["interval"] == pytest.approx(list(expected.confidence_interval()))
    row = np.abs(np.subtract(a["rouge1"], b["rouge1"])).argmax()
    widest = found["most_different"][0]
    assert (widest["id"], widest["b"]["sentences"]) == (a["id"][row], b["sentences"][row])


@pytest.mark.parametrize(
    ("systems", "said"),
    [
        (("lexrank", "bertsumext"), "bertsumext is better in ROUGE-1"),
        (("my-plugin", "lead-3"), "could be chance"),
        (("lead-3", "lead-3"), "level on 60"),
    ],
)
def test_the_verdict_is_in_words(typical_folder, systems, said):
    assert said in " ".join(invoke(typical_folder, *systems).split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("lead3", "oracle"), "Did you mean 'lead-3'"),
        (("hsg", "oracle"), "failed on combined.*out of memory"),
        (("lead-3", "oracle", "--corpus", "bbc"), "Unknown corpus 'bbc'"),
    ],
)
def test_bad_input_is_named(typical_folder, arguments, message):
    with pytest.raises(InputError, match=message):
        invoke(typical_folder, *arguments)
