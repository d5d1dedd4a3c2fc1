"""How long work says where it is, without knowing who listens."""

from collections.abc import Callable
from typing import NamedTuple


class Advance(NamedTuple):
    task: str
    done: int
    total: int
    note: str = ""


# Hears each `Advance`, notices as strings, a training's `Validation`s and a job's `Result`s.
Listener = Callable[[object], None]


def ignore(event: object) -> None:
    """The listener for work that nobody watches."""
