"""Progress on stderr: bars with the time left on a terminal, and a line now and then in a log."""

import threading
import time
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TaskID,
    TextColumn,
    TimeRemainingColumn,
)

from harness.core.metric import STANDARD
from harness.core.progress import Advance
from harness.reports.text import printable
from harness.store.records import Result

_LOG_SECONDS = 30


class Display:
    """A `Listener`."""

    def __init__(self) -> None:
        self.console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            TextColumn("{task.fields[note]}", style="dim", markup=False),
            console=self.console,
            transient=True,
            refresh_per_second=2,
            speed_estimate_period=120,
            redirect_stdout=False,
            disable=not self.console.is_terminal,
        )
        self._bars: dict[str, TaskID] = {}
        self._logged_at = time.monotonic()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if self.console.is_terminal:
            self._progress.stop()
        if kind is KeyboardInterrupt:
            self("Stopped. The same command goes on from here.")

    def __call__(self, event: object) -> None:
        with self._lock:
            if isinstance(event, Advance):
                self._advance(event)
            elif isinstance(event, str):
                self._say(event)
            elif isinstance(event, list):
                self._finished(event)

    def _say(self, text: str, style: str = "") -> None:
        self.console.print(printable(text), style=style, soft_wrap=True)

    def _advance(self, event: Advance) -> None:
        if event.task not in self._bars:
            self._bars[event.task] = self._progress.add_task(
                printable(event.task), total=event.total, completed=event.done, note=""
            )
        self._progress.update(self._bars[event.task], completed=event.done, note=event.note)
        if event.done >= event.total:
            self._progress.remove_task(self._bars.pop(event.task))
        elif not self.console.is_terminal and time.monotonic() - self._logged_at > _LOG_SECONDS:
            self._logged_at = time.monotonic()
            bar = next(bar for bar in self._progress.tasks if bar.id == self._bars[event.task])
            left = f", {timedelta(seconds=bar.time_remaining)} left" if bar.time_remaining else ""
            self._say(
                f"{event.task} {event.done:,}/{event.total:,}{left}"
                + f" ({event.note})" * bool(event.note)
            )

    def _finished(self, results: list[Result]) -> None:
        for task in [task for task in self._bars if task.startswith(f"{results[0].system}:")]:
            self._progress.remove_task(self._bars.pop(task))  # it failed or stopped early
        for result in results:
            name = f"{result.system} on {result.corpus}" + (
                f", seed {result.seed}" if result.seed else ""
            )
            if result.status == "failed":
                self._say(f"{name} failed: {result.reason}", "red")
            elif result.corpus == results[-1].corpus:
                scores = " / ".join(f"{getattr(result, metric):.2f}" for metric in STANDARD)
                self._say(f"{name}: {scores}")
