import pytest

from harness.reports.build import build_report
from tests.reports.runs import MARKUP, MadeUpRun, typical_run


@pytest.fixture(scope="session")
def typical_folder(tmp_path_factory):
    return typical_run(tmp_path_factory.mktemp("typical"))


@pytest.fixture(scope="session")
def typical(typical_folder):
    return build_report(typical_folder)


@pytest.fixture(scope="session")
def marked_up(tmp_path_factory):
    """A report whose articles, system names, reasons and command all look like markup."""
    run = MadeUpRun(tmp_path_factory.mktemp("marked-up"), 12, publishers=False, text=MARKUP)
    run.add("lead-3").add(MARKUP, 40).add("=1+1", failed=MARKUP)
    return build_report(run.write(command=MARKUP, suite=MARKUP))
