import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.studies.support import PASSWORD, PLUGIN, Bench
from tests.support import write_planted


@pytest.fixture
def bench(tmp_path):
    (tmp_path / "dial.py").write_text(PLUGIN)
    write_planted(tmp_path / "data", sizes=(2, 16, 8))
    bench = Bench(tmp_path)
    yield bench
    for process in bench.started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="session")
def postgres():
    """The URL of a PostgreSQL server of the tests' own, on loopback."""
    pytest.importorskip("psycopg")
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:  # pytest's own are closed to other users

        def run(program, *arguments):
            command = [found[-1].with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        run("initdb", "-U", "study", "-A", "scram-sha-256", "--pwfile=password", "--no-sync")
        settings = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off"
        run("pg_ctl", "start", "-l", "log", "-o", settings)
        yield f"postgresql+psycopg://study:{PASSWORD}@127.0.0.1:{port}/postgres"
        run("pg_ctl", "stop", "-m", "immediate")
