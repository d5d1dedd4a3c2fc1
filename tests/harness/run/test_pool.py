import pytest

from harness.core.errors import Failed
from harness.run.pool import Pool
from harness.run.worker import LocalWorker


class Echo:
    folder = None

    def preload(self):
        pass

    def run(self, listener):
        return "done"


class Unsendable(Echo):
    def __reduce__(self):
        raise OSError("Too many open files")


def test_a_worker_outlives_an_os_error(monkeypatch, request):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))
    with Pool([LocalWorker()]) as pool:
        with pytest.raises(Failed, match="Too many open files"):
            pool.run(Unsendable())
        assert pool._idle.qsize() == 1  # or else the next line would wait for ever
        assert pool.run(Echo()) == "done"
