"""What the compiled kernels share: their form of input, and a table that numbers token ids.

numba's cache notices changes only to a kernel's own file. After editing a subroutine that another
file calls, delete the `__pycache__` folders.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from harness.core.tokens import Tokens

Ints = NDArray[np.int64]

kernel: Any = njit(cache=True, nogil=True, no_cfunc_wrapper=True)  # type: ignore[call-overload]
# Only kernels call a subroutine, so it needs no wrapper for Python, which is slow to compile.
subroutine: Any = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)  # type: ignore[call-overload]

_GOLDEN_RATIO = 0x61C8864680B583EB


def frozen(array: ArrayLike) -> Ints:
    """Read-only int64, as Arrow's arrays are: numba would compile again for any other type."""
    view = np.ascontiguousarray(array, np.int64).view()
    view.flags.writeable = False
    return view


def arrays_of(tokens: Tokens) -> tuple[Ints, Ints, Ints]:
    return frozen(tokens.ids), frozen(tokens.sentence_starts), frozen(tokens.document_starts)


@subroutine
def zeros(length: int) -> Ints:
    return np.zeros(length, np.int64)


@subroutine
def new_table(keys: int) -> Ints:
    """An open-addressed table with room for so many keys. Its last cell counts them."""
    slots = 4
    while slots < 3 * keys:
        slots *= 2
    return zeros(2 * slots + 1)


@subroutine
def _slot(table: Ints, key: int) -> int:
    """Where `key` is or belongs. The next cell has its number, or 0 if the slot is free."""
    wrap = len(table) - 3
    slot = (key * _GOLDEN_RATIO >> 32) & wrap
    while (table[slot + 1] != 0) & (table[slot] != key):
        slot = (slot + 2) & wrap
    return slot


@subroutine
def enter(table: Ints, key: int) -> int:
    """The number of `key`. Keys are numbered from 1 as they first come."""
    slot = _slot(table, key)
    if table[slot + 1] == 0:
        table[-1] += 1
        table[slot] = key
        table[slot + 1] = table[-1]
    return table[slot + 1]


@subroutine
def look_up(table: Ints, key: int) -> int:
    """The number of `key`, or 0 if it was never entered."""
    return table[_slot(table, key) + 1]
