import subprocess

import pytest

from tests.harness.rouge.references import run_perl


@pytest.fixture(scope="session")
def perl():
    try:
        run_perl("-MDB_File", "-MXML::Parser", "-e", "1")
    except (FileNotFoundError, subprocess.CalledProcessError):
        pytest.skip("ROUGE-1.5.5 needs Perl with XML::Parser (Debian: libxml-parser-perl)")
