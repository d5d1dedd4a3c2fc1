import pytest


@pytest.fixture(scope="session")
def plain(tmp_path_factory):
    """A suite of the paper's tables without Table 6, which would be most of a test's time."""
    path = tmp_path_factory.mktemp("suite") / "plain.toml"
    path.write_text('report = "paper-tables"\n')
    return path


@pytest.fixture(scope="session")
def training(plain, tiny_encoder):
    """The arguments of a short run of long-trans-extr."""
    return [
        *("run", "--suite", plain, "--scale", "demo", "--systems", "long-trans-extr"),
        *("--set", f"encoder={tiny_encoder}", "--set", "validate_every=2"),
    ]


@pytest.fixture(scope="session")
def unbroken(training, tmp_path_factory):
    """The folder of that run, which other ways of running it must match."""
    from tests.support import harness

    folder = tmp_path_factory.mktemp("unbroken")
    harness(*training, "--out", folder)
    return folder
