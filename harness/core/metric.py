"""The interface of a metric: summaries in, a value for each document out."""

from collections.abc import Sequence
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from harness.core.settings import Settings

Sentences = Sequence[str]

# Every result has these, which are computed together, and kept as fields of its own.
STANDARD = {"rouge1": "ROUGE-1", "rouge2": "ROUGE-2", "rougeL": "ROUGE-L"}


class Metric:
    """Subclass this and write `score`."""

    name: str = ""
    """What it is called on the command line and in tables."""
    version: ClassVar[int] = 1
    """Raised whenever a value changes. A plugin's source is watched instead."""
    Settings: ClassVar[type[Settings]] = Settings
    """Filled by `--set NAME.SETTING=VALUE`."""
    lower_is_better: ClassVar[bool] = False

    def __init__(self, settings: Any, profile: str) -> None:
        self.settings = settings
        self.profile = profile  # of ROUGE, which also says what a word is

    def signature(self) -> dict[str, Any]:
        """What is printed beside its values."""
        return self.settings.model_dump(mode="json")

    def identity(self) -> dict[str, str]:
        """Whatever else decides its values, such as a model's weights. It may download them."""
        return {}

    def score(
        self,
        summaries: Sequence[Sentences],
        references: Sequence[Sequence[Sentences]],
        articles: Sequence[Sentences],
    ) -> ArrayLike:
        """A number for each summary, which may not depend on the others.

        A document has one or more references, and comes once for each system's summary of it.
        """
        raise NotImplementedError
