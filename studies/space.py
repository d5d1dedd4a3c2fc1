"""What a study searches: its settings' ranges and choices, its method and its objectives."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, Self

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from pydantic import Field, field_validator, model_validator

from harness.core.errors import InputError, unknown
from harness.core.settings import SELECTION, Settings, SystemSettings, checked, read_toml
from harness.run.options import spelled

Point = dict[str, Any]  # a value for each searched setting

MEAN_ROUGE = "rouge"
COSTS = ("time", "memory")

_RATE_FACTOR = 10  # a default range runs from the rate over this to the rate times this
_DEEPEST = 6


class SpaceFile(Settings):
    system: str | None = None
    """The system to study, unless --system names it."""
    grid: bool = False
    """Try every combination in order, instead of sampling."""
    objectives: list[str] = Field([MEAN_ROUGE])
    """The mean of ROUGE-1, 2 and L, or any one metric; alone, or against one cost."""
    space: dict[str, Any] = Field(min_length=1)
    """For each setting, a list of choices or a range."""

    @field_validator("objectives")
    @classmethod
    def _a_metric_and_a_cost(cls, objectives: list[str]) -> list[str]:
        if sum(name not in COSTS for name in objectives) != 1 or len(objectives) > 2:
            raise ValueError('give one metric and at most one cost, as in ["rouge", "time"]')
        return objectives

    @property
    def quality(self) -> str:
        return next(name for name in self.objectives if name not in COSTS)


class Range(Settings):
    low: float
    high: float
    log: bool = False
    step: int | None = Field(None, ge=1)

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be below high")
        if self.log and (self.low <= 0 or self.step):
            raise ValueError("log needs a low above 0 and no step")
        return self


class Space:
    def __init__(self, file: SpaceFile, defaults: SystemSettings, where: str) -> None:
        """`defaults` are the system's settings before the search changes any."""
        self.grid = file.grid
        self.cost: Any = next((name for name in file.objectives if name in COSTS), None)
        self.distributions = {
            name: _distribution(name, given, defaults, where) for name, given in file.space.items()
        }
        self.first: Point = {name: getattr(defaults, name) for name in self.distributions}
        if self.grid and (endless := [name for name in self.first if not self.values(name)]):
            raise InputError(
                f"{where}: a grid needs a list of values for {endless[0]}, not a range."
            )

    def values(self, name: str) -> Sequence[Any]:
        """All that a setting can take; none for a range of real numbers."""
        match self.distributions[name]:
            case CategoricalDistribution(choices=choices):
                return choices
            case IntDistribution(low=low, high=high, step=step):
                return range(low, high + 1, step)
        return ()

    def points(self) -> Iterator[Point]:
        """Every combination; none where a setting is a range of real numbers."""
        values = [self.values(name) for name in self.first]
        combinations = product(*values) if all(values) else ()
        return (dict(zip(self.first, each, strict=True)) for each in combinations)

    def size(self) -> int | None:
        """How many distinct trials there can be, the first included."""
        inside = math.prod(len(self.values(name)) for name in self.first)
        return inside + (self.inside(self.first) != self.first) if inside else None

    def extremes(self) -> Iterator[Point]:
        """Each choice and each end of a range, one setting at a time."""
        for name, distribution in self.distributions.items():
            values = self.values(name)
            if isinstance(distribution, FloatDistribution):
                values = distribution.low, distribution.high
            elif isinstance(distribution, IntDistribution):
                values = *values[:2], values[-1]
            yield from ({name: value} for value in values)

    def inside(self, point: Point) -> Point:
        """The values that Optuna can hold. The first trial may have others."""

        def holds(name: str, value: Any) -> bool:
            distribution = self.distributions[name]
            if isinstance(distribution, FloatDistribution):
                return value is not None and distribution.low <= value <= distribution.high
            return isinstance(value, int | float | str | None) and value in self.values(name)

        return {name: value for name, value in point.items() if holds(name, value)}

    def rounded(self, point: Point) -> Point:
        """To about three digits, so that the table shows the very values that were tried."""
        result = dict(point)
        for name, each in self.distributions.items():
            if isinstance(each, FloatDistribution) and point[name]:
                scale = min(abs(point[name]), each.high - each.low)
                value = round(point[name], 2 - math.floor(math.log10(scale)))
                result[name] = min(max(value, each.low), each.high)
        return result

    def repeats_trainings(self) -> bool:
        """Whether two trials may differ in selection alone."""
        training = self.first.keys() - SELECTION
        return len(training) < len(self.first) and all(map(self.values, training))

    def logarithmic(self) -> list[str]:
        return [name for name, each in self.distributions.items() if getattr(each, "log", False)]

    def description(self) -> dict[str, str]:
        def describe(each: Any) -> str:
            if isinstance(each, CategoricalDistribution):
                return ", ".join(map(spelled, each.choices))
            step = f" by {each.step}" if (each.step or 1) > 1 else ""
            return f"{each.low} to {each.high}{step}{' (log)' * each.log}"

        return {name: describe(each) for name, each in self.distributions.items()}


def read_space(path: Path) -> SpaceFile:
    return read_toml(SpaceFile, path)


def default_space(system: str, defaults: SystemSettings, fixed: Mapping[str, Any]) -> SpaceFile:
    """The rate; and where the encoder is frozen at first, that rate and the depth too."""
    values = dict(defaults)
    space: dict[str, Any] = {
        name: {
            "low": float(f"{values[name] / _RATE_FACTOR:.6g}"),
            "high": float(f"{values[name] * _RATE_FACTOR:.6g}"),
            "log": True,
        }
        for name in ("frozen_rate", "rate")
        if name in values
    }
    if "frozen_rate" in values and "depth" in values:
        space["depth"] = {"low": 0, "high": _DEEPEST}
    if values.get("frozen_steps") == 0:
        del space["frozen_rate"]
    space = {name: given for name, given in space.items() if name not in fixed}
    if not space:
        raise InputError(
            f"There is no learning rate of {system} left to search. Give --space a TOML file with "
            f"a [space] table, such as `sentences = [2, 3, 4]`; `harness list {system}` shows "
            "its settings."
        )
    return SpaceFile(space=space)


def _distribution(name: str, given: Any, defaults: SystemSettings, where: str) -> BaseDistribution:
    fields = type(defaults).model_fields
    if name not in fields:
        raise InputError(f"{where}: {unknown('setting', name, fields)}")

    def typed(value: Any) -> Any:
        values = dict(defaults) | {name: value}
        return getattr(checked(type(defaults), values, where), name)

    if isinstance(given, list) and given:
        choices = [typed(value) for value in given]
        if not all(isinstance(value, int | float | str | None) for value in choices):
            raise InputError(f"{where}: the choices of {name} must be numbers, text or booleans.")
        return CategoricalDistribution(list(dict.fromkeys(choices)))
    if not isinstance(given, dict):
        raise InputError(
            f"{where}: {name} is {given!r}. Give a list of choices, or a range such as "
            "{ low = 1, high = 4 }; --set fixes a setting."
        )
    span = checked(Range, given, f"{where}: the range of {name}")
    low, high = typed(span.low), typed(span.high)
    if type(low) is float and not span.step:
        return FloatDistribution(low, high, span.log)
    if type(low) is not int:
        raise InputError(f"{where}: {name} cannot take this range. Give a list of choices.")
    step = span.step or 1
    typed(min(low + step, high))
    return IntDistribution(low, high - (high - low) % step, span.log, step)
