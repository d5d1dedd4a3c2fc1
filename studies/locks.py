"""Named locks that end with their holder, so that no clock decides whether a worker is alive."""

import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from harness.core.digest import digest
from harness.core.errors import Stopped

_POLL_SECONDS = 0.05
_POSTGRESQL = (
    # The server notices within a minute that a holder's machine has gone.
    "SET tcp_keepalives_idle = 30",
    "SET tcp_keepalives_interval = 10",
    "SET tcp_keepalives_count = 3",
    "SELECT pg_try_advisory_lock({key})",
)
_MYSQL = ("SET SESSION wait_timeout = 2147483", "SELECT GET_LOCK('harness-{key}', 0)")
SERVER_STATEMENTS = {"postgresql": _POSTGRESQL, "mysql": _MYSQL, "mariadb": _MYSQL}


class Locks:
    """A lock is held until the `ExitStack` that stands for it is closed."""

    def attempt(self, name: str) -> ExitStack | None:
        """None if another thread or process holds it."""
        raise NotImplementedError

    def wait(self, name: str, stop: threading.Event | None = None) -> ExitStack:
        while (held := self.attempt(name)) is None:
            if (stop or threading.Event()).wait(_POLL_SECONDS):
                raise Stopped
        return held


class FolderLocks(Locks):
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def attempt(self, name: str) -> ExitStack | None:
        held = ExitStack()
        try:
            held.enter_context(FileLock(self._folder / digest(name), 0, thread_local=False))
        except Timeout:
            return None
        return held


class ServerLocks(Locks):
    """Each is a connection of its own to the database server."""

    def __init__(self, engine: Any) -> None:
        self._engine = engine

    def attempt(self, name: str) -> ExitStack | None:
        key = int(digest(name), 16) >> 1
        with ExitStack() as held:
            connection = held.enter_context(self._engine.connect())
            for statement in SERVER_STATEMENTS[self._engine.name]:
                result = connection.exec_driver_sql(statement.format(key=key))
            return held.pop_all() if result.scalar() else None
