"""A training's curves as TensorBoard event files, if that library is installed."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

from harness.core.processes import rank


class Log(Protocol):
    def __call__(self, step: int, values: Mapping[str, float]) -> None: ...


@contextmanager
def event_log(folder: Path, first_step: int) -> Iterator[Log]:
    """What a stopped training wrote from `first_step` on is hidden, as those steps are repeated."""
    if rank() or not find_spec("tensorboard"):
        yield lambda step, values: None
        return
    from torch.utils.tensorboard import SummaryWriter

    def log(step: int, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            writer.add_scalar(name, value, step)

    with closing(SummaryWriter(str(folder), purge_step=first_step, flush_secs=10)) as writer:
        yield log
