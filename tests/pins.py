"""What each system gives on the demo's data. `python -m tests.pins` stores it anew.

Stored work is reused for as long as a system's version stays, so a result may change only with it.
"""

import json
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from harness.core.registry import SYSTEMS
from tests.support import harness, predictions_in, results_in

FIXTURES = Path(__file__).parent / "fixtures"
PINS = FIXTURES / "pins.json"


def unpacked(format, folder):
    with tarfile.open(FIXTURES / f"format-{format}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def measure(folder):
    """On the fixtures' encoder, whose weights no release of torch can change."""
    settings = [f"encoder={unpacked(1, folder) / 'encoder'}", "steps=6", "precision=fp32"]
    options = [word for each in (*settings, "max_tokens=128") for word in ("--set", each)]
    out = folder / "pinned"
    options += ["--systems", ",".join(SYSTEMS), "--out", out]
    harness("run", "--scale", "demo", "--suite", "plain", *options)
    return {name: _of_system(out, name) for name in SYSTEMS}


def _of_system(out, name):
    training = results_in(out)[name, "combined"]["training"]
    figures = []
    if training:
        weights = load_file(out / training["folder"] / "checkpoint" / "model.safetensors")
        figures = [float(np.sqrt(sum(np.square(w, dtype=float).sum() for w in weights.values())))]
        figures += [v[key] for v in training["validations"] for key in ("loss", "score_spread")]
    picks = [" ".join(map(str, row["indices"])) for row in predictions_in(out, name)]
    entry = SYSTEMS[name]
    declared = {"code": entry.code, "neutral": entry.cls.Settings.neutral_values()}
    return declared | {"picks": picks, "training": [float(f"{figure:.6g}") for figure in figures]}


def agree(pinned, found):
    """Another processor rounds differently, which may also turn one near tie."""
    moved = sum(a != b for a, b in zip(pinned["picks"], found["picks"], strict=True))
    first, second = pinned["training"], found["training"]
    is_close = len(first) == len(second) and np.allclose(first, second, rtol=1e-3, atol=1e-5)
    keys_mean_the_same = pinned["neutral"].items() <= found["neutral"].items()
    return is_close and moved <= bool(first) and keys_mean_the_same


def main():
    with tempfile.TemporaryDirectory() as folder:
        found = measure(Path(folder))
    for name, pinned in json.loads(PINS.read_text()).items():
        if (
            name in found
            and pinned["code"] == found[name]["code"]
            and not agree(pinned, found[name])
        ):
            raise SystemExit(f"{name} has changed. Raise its `version`, or add to `formerly`.")
    lines = (f"{json.dumps(name)}: {json.dumps(pin)}" for name, pin in found.items())
    PINS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
