"""The errors that users see as a short message, without a traceback."""

import difflib
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad usage or input. The message names the cause and the fix; the exit status is 2."""


class Damaged(InputError):
    """A stored record cannot be read."""


class Failed(RuntimeError):
    """A system or a metric raised an error, or its process ended. The exit status is 1."""


class Diverged(ArithmeticError):
    """A training's numbers are no longer finite."""


class Stopped(Exception):
    """Work ended early because it was asked to, having saved what it could."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a mistyped name, with the nearest known one."""
    names = list(known)
    nearest = difflib.get_close_matches(name.lower(), names, n=1)
    suggestion = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{suggestion} Choose from: {', '.join(names)}.")


def reason_of(error: BaseException) -> str:
    text = " ".join(str(error).split())[:400]
    return text if isinstance(error, InputError | Failed) else f"{type(error).__name__}: {text}"


@contextmanager
def failures_of(name: str) -> Iterator[None]:
    """For code that may be a user's: its error becomes one line, which says where it was raised."""
    try:
        yield
    except (InputError, Failed):
        raise
    except (Exception, SystemExit) as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{place.filename}, line {place.lineno}"
        raise Failed(f"{name} failed ({reason_of(error)}) in {where}.") from error
