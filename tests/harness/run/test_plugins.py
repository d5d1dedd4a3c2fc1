"""Users' own code: its modules, its edits, its output and its processes."""

import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import harness as api
from harness.core.plugins import Plugin
from tests.support import COMMAND, harness, invoke, results_in

CASES = Path(__file__).parents[2] / "cases"
TEXT = ["Short.", "A sentence of middling length.", "By far the longest sentence of all the three."]
SYSTEM = """
import harness
{}
class Mine(harness.System):
    name = "mine"
    def score(self, documents, picks):
        {}
        return [[weight(s) for s in a] for a in documents.sentences]
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / next(iter(files))


def run(out, systems, *plugins):
    options = [word for plugin in plugins for word in ("--plugin", plugin)]
    invoke(
        "run", "--scale", "demo", "--suite", "plain", "--systems", systems, *options, "--out", out
    )
    return {
        system: row for (system, corpus), row in results_in(out).items() if corpus == "combined"
    }


def test_an_edit_deep_in_a_package_runs_it_again_and_outdates_a_kept_row(tmp_path):
    plugin = shutil.copytree(CASES / "plugin-package", tmp_path / "mine") / "plugin.py"
    first = run(tmp_path / "out", "pkg", plugin)["pkg"]
    (plugin.parent / "notes.py").write_text("# Nothing imports this.")
    assert run(tmp_path / "out", "pkg", plugin)["pkg"] == first
    (plugin.parent / "lib" / "config.py").write_text("SIGN = -1\n")
    assert run(tmp_path / "out", "lead-3")["pkg"]["outdated"] == ["older plugin code"]
    again = run(tmp_path / "out", "pkg", plugin)["pkg"]
    assert (again["rouge1"] != first["rouge1"], again["outdated"]) == (True, [])


def test_twins_each_get_their_own_helper(tmp_path):
    a, b = (CASES / "plugin-twins" / name / "plugin.py" for name in "ab")
    rows = run(tmp_path, "sys-a,sys-b", a, b)
    assert rows["sys-a"]["summary_words"] > 2 * rows["sys-b"]["summary_words"]
    picks = [api.summarize(TEXT, system=f"sys-{n}", sentences=1, plugins=[a, b]) for n in "ab"]
    assert [summary.indices for summary in picks] == [[2], [0]]
    assert "utils" not in sys.modules


@pytest.mark.parametrize(
    ("top", "inside", "helper"),
    [
        ("from models.deep.net import weight", "", "models/deep/net.py"),
        ("", "from models.net import weight", "models/net.py"),
        ("import importlib", "weight = importlib.import_module('a' + 'b').weight", "ab.py"),
        (
            "import sys; sys.path.insert(0, __file__[:-7] + '../src')\nfrom far import weight",
            "",
            "../src/far.py",
        ),
    ],
)
def test_an_edit_is_seen_however_the_module_is_imported(tmp_path, top, inside, helper):
    def pick(sign):
        files = {"mine.py": SYSTEM.format(top, inside), helper: f"weight = lambda s: {sign}len(s)"}
        plugin = write(tmp_path / "project", files)
        summary = api.summarize(TEXT, system="mine", sentences=1, plugins=[plugin])
        return summary.indices, Plugin.of_file(plugin).digest

    (longest, before), (shortest, after) = pick("+"), pick("-")
    assert (longest, shortest, before != after) == ([2], [0], True)


def test_an_edit_to_an_installed_package_runs_it_again(tmp_path):
    site = tmp_path / "site-packages"
    files = {
        "theirs/system.py": SYSTEM.format("from .deep.core import weight", ""),
        "theirs/__init__.py": "",
        "theirs-1.dist-info/METADATA": "Name: theirs\nVersion: 1\n",
        "theirs-1.dist-info/entry_points.txt": "[harness.systems]\nmine = theirs.system:Mine\n",
    }
    scores = []
    for weight in ("len", "lambda s: -len(s)"):
        write(site, files | {"theirs/deep/core.py": f"weight = {weight}"})
        options = ["--systems", "mine", "--suite", "plain", "--out", tmp_path / "out"]
        harness("run", "--scale", "demo", *options, env={"PYTHONPATH": str(site)})
        scores.append(results_in(tmp_path / "out")["mine", "combined"]["rouge1"])
    assert scores[0] != scores[1]


def test_its_prints_go_to_stderr_and_its_error_is_one_line(tmp_path):
    noise = "import os; print('noise'); os.system('echo noise'); weight = len"
    plugin = write(tmp_path, {"mine.py": SYSTEM.format(noise, noise)})
    arguments = ["summarize", "-", "--system", "mine", "--plugin", plugin, "--json"]
    done = harness(*arguments, input="One thing. Two.")
    assert (json.loads(done.stdout)["indices"], done.stderr.count("noise")) == ([0, 1], 4)
    plugin.write_text(SYSTEM.format("", "raise KeyError('x')"))
    error = harness(*arguments, input="One thing.", status=1).stderr
    assert error == f"Error: mine failed (KeyError: 'x') in {plugin}, line 7.\n"


@pytest.mark.parametrize(
    ("command", "stop"),
    [("run", signal.SIGTERM), ("run", signal.SIGKILL), ("summarize", signal.SIGTERM)],
)
def test_its_child_processes_end_with_the_command(tmp_path, command, stop):
    waiting = "subprocess.run('echo $$ > pid.part; mv pid.part pid; exec sleep 100', shell=True)"
    waiting = waiting.replace("run(", "Popen(") + ".wait()"
    write(tmp_path, {"mine.py": SYSTEM.format("import subprocess", waiting), "a.txt": "One."})
    own = {"run": "--scale demo --systems mine", "summarize": "a.txt --system mine"}[command]
    process = subprocess.Popen(
        [*COMMAND, command, *own.split(), "--plugin", "mine.py"], cwd=tmp_path
    )
    while not (tmp_path / "pid").exists():
        assert process.poll() is None
        time.sleep(0.02)
    child = psutil.Process(int((tmp_path / "pid").read_text()))
    process.send_signal(stop)
    process.wait(30)
    _, alive = psutil.wait_procs([child], timeout=2)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)
