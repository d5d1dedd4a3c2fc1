"""The errors that users see as a short message, without a traceback."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad usage or input. The message names the cause and the fix; the exit status is 2."""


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
