"""A worker's process. It holds the imports, and forks a fresh process for each task."""

import gc
import logging
import multiprocessing
import os
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from harness.core.errors import Stopped, reason_of
from harness.core.files import LOG
from harness.core.processes import end_descendants, end_group, exit_with_parent
from harness.core.tuning import others_are_busy, tune_process
from harness.metrics import rouge
from harness.run.tasks import Task
from harness.run.worker import Ended, Outcome, Started


def serve(connection: Connection) -> None:
    exit_with_parent()
    gc.disable()  # it would take seconds over the libraries as they load, and free nothing
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a scheduler signals every process of a job
    tune_process(others_are_busy(lambda: rouge.tokenize([["load the kernels"]])))
    while True:
        task: Task = connection.recv()
        task.preload()
        child = multiprocessing.get_context("fork").Process(target=_run, args=(task, connection))
        child.start()
        child.join()
        end_group(child.pid)  # type: ignore[arg-type]
        connection.send(Ended(child.exitcode))


def _run(task: Task, connection: Connection) -> None:
    gc.freeze()
    gc.enable()
    os.setpgid(0, 0)  # so that whatever it starts can be ended with it
    exit_with_parent()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    connection.send(Started(os.getpid()))
    try:
        if task.folder:
            task.folder.mkdir(parents=True, exist_ok=True)
            with (task.folder / LOG).open("ab") as log:
                os.dup2(log.fileno(), 1)
                os.dup2(log.fileno(), 2)
            logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", force=True)
        outcome = Outcome(task.run(connection.send))
    except Stopped:
        return
    except (Exception, SystemExit) as error:
        if task.folder:
            logging.exception("The task failed")
        outcome = Outcome(failure=reason_of(error))
    finally:
        end_descendants()
    connection.send(outcome)


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):  # the command has ended, or was killed
        serve(Connection(int(sys.argv[1])))
    os._exit(0)  # unloading torch takes a second
