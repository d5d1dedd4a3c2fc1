"""Encoders and checkpoints from the Hub, which a local server stands in for."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import harness
from tests.pins import unpacked
from tests.support import sample_rows

COMMIT = "a" * 40


@pytest.fixture
def hub(tmp_path):
    """Serves `tmp_path / "served"` as the model me/it, and runs programs that use it."""
    served, asked = tmp_path / "served", []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.partition("?")[0]
            files = [file for file in served.iterdir() if file.is_file()]
            if "/tree/" in path:
                rows = [
                    {"type": "file", "path": f.name, "size": f.stat().st_size, "oid": COMMIT}
                    for f in files
                ]
                body = json.dumps(rows).encode()
            elif path.startswith("/api/"):
                names = [{"rfilename": file.name} for file in files]
                body = json.dumps({"id": "me/it", "sha": COMMIT, "siblings": names}).encode()
            elif (file := served / path.rpartition("/")[2]) in files:
                body = file.read_bytes()
                asked.extend([file.name] * (self.command == "GET"))
            else:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return self.wfile.write(body * (self.command == "GET"))

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        own = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}

        def hub(program):
            command = [sys.executable, "-c", program]
            return subprocess.check_output(command, env=os.environ | own, text=True).strip()

        hub.served, hub.asked = served, asked
        yield hub
        server.shutdown()


def test_cached_weights_do_not_imply_a_cached_tokenizer(hub, tiny_encoder):
    shutil.copytree(tiny_encoder, hub.served)
    listing = hub(
        "from huggingface_hub import hf_hub_download; from harness.core.hub import model_folder\n"
        "hf_hub_download('me/it', 'model.safetensors')\n"
        "print(*sorted(path.name for path in model_folder('me/it').iterdir()))"
    )
    assert listing == "config.json model.safetensors vocab.txt"
    assert hub.asked.count("model.safetensors") == 1


def test_an_unusable_encoder_is_refused_before_its_weights_are_fetched(hub, tiny_encoder):
    shutil.copytree(tiny_encoder, hub.served)
    config = {"model_type": "mine", "auto_map": {"AutoModel": "mine.Mine"}}
    (hub.served / "config.json").write_text(json.dumps(config))
    (hub.served / "mine.py").write_text("print('It ran.')")
    said = hub(
        "import harness; settings = {'encoder': 'me/it'}\n"
        "try: harness.run_suite(scale='demo', systems=['bertsumext'], settings=settings)\n"
        "except harness.InputError as error: print(error)"
    )
    assert said.endswith("needs code of its own, which is never run. Choose another encoder.")
    assert not {"model.safetensors", "mine.py"} & set(hub.asked)


def test_a_checkpoint_comes_from_the_hub(hub, tmp_path):
    trainings = unpacked(2, tmp_path).glob("**/trainings/nn-se-*/checkpoint")
    shutil.copytree(next(trainings), hub.served)
    text = sample_rows()[0]["article"]
    indices = hub(f"import harness; print(harness.summarize({text!r}, checkpoint='me/it').indices)")
    assert indices == str(harness.summarize(text, checkpoint=hub.served).indices)
    assert "model.safetensors" in hub.asked
