"""How long work says where it is, without knowing who listens."""

from collections.abc import Callable
from typing import NamedTuple


class Advance(NamedTuple):
    task: str
    done: int
    total: int
    note: str = ""


# Hears each `Advance`, and from a training also each `Validation`.
Listener = Callable[[object], None]


def ignore(event: object) -> None:
    """The listener for work that nobody watches."""
