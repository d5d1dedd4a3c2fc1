"""Where trials are kept: a journal file, or a database."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock
from optuna.exceptions import StorageInternalError
from optuna.storages import BaseStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend

from harness.core.errors import InputError
from harness.studies.locks import SERVER_STATEMENTS, FolderLocks, Locks, ServerLocks

JOURNAL = "journal.log"
_OPENING = b'{"op_code":'
_LOCKS = ".locks"
_CONNECT_SECONDS = 10
_EXAMPLE = "such as postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///FILE.db"


class Storage(NamedTuple):
    optuna: BaseStorage
    locks: Locks
    shown: str  # with no password


@contextmanager
def open_storage(url: str | None, folder: Path) -> Iterator[Storage]:
    if url is None:
        yield _journal(folder)
    else:
        with _database(url, folder) as storage:
            yield storage


class _JournalLock:
    """Optuna's own lock outlives a killed writer, and so does the half line that it leaves."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = FileLock(path.parent / _LOCKS / path.name)

    def acquire(self) -> bool:
        self._lock.acquire()
        with self._path.open("r+b") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            if file.read() not in (b"", b"\n"):
                file.seek(0)
                file.truncate(file.read().rfind(b"\n") + 1)
        return True

    def release(self) -> None:
        self._lock.release()


def _journal(folder: Path) -> Storage:
    path = folder / JOURNAL
    folder.mkdir(parents=True, exist_ok=True)
    lock: Any = _JournalLock(path)
    with path.open("a+b") as file:
        file.seek(0)
        is_journal = _OPENING.startswith(file.read(len(_OPENING)))
    if is_journal:
        with suppress(ValueError, KeyError, TypeError):
            journal = JournalStorage(JournalFileBackend(str(path), lock))
            return Storage(journal, FolderLocks(folder / _LOCKS), str(path))
    raise InputError(f"{path} is damaged, or is no Optuna journal. Restore it, or change --out.")


@contextmanager
def _database(text: str, folder: Path) -> Iterator[Storage]:
    """No message from here, or from the block, holds the password."""
    import sqlalchemy
    from sqlalchemy.exc import ArgumentError, SQLAlchemyError

    try:
        url = sqlalchemy.make_url(text)
    except (ArgumentError, ValueError):
        raise InputError(f"--storage takes a database URL, {_EXAMPLE}.") from None
    if "@" in f"{url.host}{url.database}" and url.username:
        raise InputError("The --storage URL has a second @. In a password, write it as %40.")
    dialect = url.get_backend_name()
    if dialect == "sqlite" and url.database in (None, "", ":memory:"):
        raise InputError(f"A database in memory cannot resume. Give --storage one {_EXAMPLE}.")
    shown = url._replace(password=None, query={}).render_as_string()  # type: ignore[arg-type]

    def cause(error: BaseException) -> str:
        while error.__cause__:
            error = error.__cause__
        message = str(error)
        for secret in filter(None, [url.password, *url.normalized_query.get("password", ())]):
            message = message.replace(secret, "***")
        return " ".join(message.split())[:300]

    arguments = {"timeout": 60} if dialect == "sqlite" else {}
    locks: Locks = FolderLocks(Path(f"{url.database}{_LOCKS}") if arguments else folder / _LOCKS)
    try:
        if dialect in SERVER_STATEMENTS:
            arguments = {"connect_timeout": _CONNECT_SECONDS}
            locks = ServerLocks(
                sqlalchemy.create_engine(
                    url,
                    poolclass=sqlalchemy.NullPool,
                    isolation_level="AUTOCOMMIT",
                    connect_args=arguments,
                )
            )
        with locks.wait("tables"):  # two commands would both create them
            database = RDBStorage(url.render_as_string(False), {"connect_args": arguments})
    except ImportError as error:
        raise InputError(
            f"The driver for {shown} is missing ({cause(error)}). Install it: for PostgreSQL, "
            'pip install "psycopg[binary]" and begin the URL with postgresql+psycopg://.'
        ) from None
    except (SQLAlchemyError, StorageInternalError, RuntimeError) as error:
        raise InputError(
            f"Cannot open the storage {shown} ({cause(error)}). Check the URL and the server."
        ) from None
    try:
        yield Storage(database, locks, shown)
    except (SQLAlchemyError, StorageInternalError) as error:
        raise OSError(
            f"Lost the storage {shown} ({cause(error)}). The same command goes on from here."
        ) from None
    finally:
        database.engine.dispose()
