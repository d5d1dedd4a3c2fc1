"""A quick untrained system whose trials can be held up, and ways to study it."""

import subprocess
import time

from harness.run.options import RunOptions
from harness.studies.record import read_study
from harness.studies.search import run_study
from tests.support import COMMAND

PASSWORD = "s3cret-word"

# It finds the planted sentence in a share `skill` of the documents.
PLUGIN = """
import errno, os, signal, time
from pathlib import Path

import harness
from harness.core.settings import SystemSettings

HERE = Path(__file__).parent


class DialSettings(SystemSettings):
    skill: float = 0.25
    fault: str = "never"


class Dial(harness.System):
    name = "dial"
    Settings = DialSettings

    def score(self, documents, picks):
        skill, fault = self.settings.skill, self.settings.fault
        with (HERE / "calls").open("a") as calls:
            calls.write(f"{documents.ids[0][0]} {skill} {len(documents)}\\n")
        while (HERE / f"hold-{skill}").exists():
            time.sleep(0.02)
        if fault == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == "memory":
            raise MemoryError("out of memory")
        if fault == "disk" and not (HERE / "room").exists():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return [
            [("w0" in text) * (1 if index < skill * len(documents) else -1) for text in sentences]
            for index, sentences in enumerate(documents.sentences)
        ]
"""


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)


class Bench:
    def __init__(self, folder):
        self.folder, self.out, self.started = folder, folder / "out", []

    def space(self, text):
        (self.folder / "space.toml").write_text(text)
        return self.folder / "space.toml"

    def study(self, trials, space, options=None, **arguments):
        usual = {
            "scale": "demo",
            "systems": ["dial"],
            "data": str(self.folder / "data"),
            "plugins": [self.folder / "dial.py"],
            "out": self.out,
        }
        options = RunOptions(**usual | (options or {}))
        return run_study(options, trials, space=space and self.space(space), **arguments)[0]

    def start(self, *arguments, out=None):
        """The command, on the space last written."""
        usual = "--scale demo --system dial --data data --plugin dial.py --space space.toml"
        process = subprocess.Popen(
            [*COMMAND, "study", *usual.split(), "--out", out or self.out, *map(str, arguments)],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.started.append(process)
        return process

    def hold(self, skill):
        """Trials of this skill wait until the file is removed."""
        (self.folder / f"hold-{skill}").touch()
        return self.folder / f"hold-{skill}"

    def calls(self, split, warm_ups=False):
        """The skill of each scoring of a split, or of the one-document call that precedes it."""
        path = self.folder / "calls"
        rows = map(str.split, path.read_text().splitlines() if path.exists() else [])
        seed = {"validation": "1", "test": "2"}[split]
        return [float(row[1]) for row in rows if row[0] == seed and (row[2] == "1") == warm_ups]

    def ended(self, out=None):
        """How many trials the folder's record shows as ended."""
        out = out or self.out
        trials = read_study(out).trials if (out / "study.json").exists() else []
        return sum(trial.state != "running" for trial in trials)
