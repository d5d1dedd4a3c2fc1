"""The names of systems and metrics. The code behind a name is imported only when it is used."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from harness.core.errors import InputError

if TYPE_CHECKING:
    from harness.core.plugins import Plugin

Kind = Literal["system", "metric"]


class Entry(NamedTuple):
    location: str  # `module:Class` within this package, or a plugin's class
    label: str
    summary: str
    trained: bool = False
    plugin: "Plugin | None" = None

    @contextmanager
    def running(self) -> Iterator[Any]:
        """Its class. Only within the block may the class's code run."""
        if self.plugin is None:
            module, _, name = self.location.partition(":")
            yield getattr(import_module(f"harness.{module}"), name)
            return
        with self.plugin.running() as loaded:
            if not hasattr(loaded, self.location):
                raise InputError(f"{self.plugin.source} has no {self.location}. Correct its name.")
            yield getattr(loaded, self.location)

    @property
    def cls(self) -> Any:
        """For what the class declares."""
        with self.running() as cls:
            return cls

    @property
    def code(self) -> str:
        """What stands for its code in a key: each declared version, and a plugin's own source."""
        versions = [(base.__name__, vars(base).get("version", 1)) for base in self.cls.__mro__]
        raised = [f"{name} {version}" for name, version in versions if version != 1]
        return ", ".join(raised + ([f"source {self.plugin.digest}"] if self.plugin else [])) or "1"


LEAD_3, LEAD = "lead-3", "lead"  # the controls
SUITES = ("paper-tables", "ablations", "plus", "plus-parts", "record", "fast", "claim", "plain")

# In the order that they run: the cheap ones, the paper's own comparison, then the rest.
SYSTEMS = {
    "lead-3": Entry("baselines.lead:LeadThree", "Lead-3", "The first three sentences"),
    "lead": Entry("baselines.lead:Lead", "Lead", "The first sentences, at the length in use"),
    "random": Entry("baselines.random_control:RandomControl", "Random", "A seeded control"),
    "oracle": Entry("baselines.oracle:Oracle", "Oracle", "Greedy, with the reference in view"),
    "lexrank": Entry("baselines.lexrank:LexRank", "LexRank", "Centrality in a similarity graph"),
    "sumbasic": Entry("baselines.sumbasic:SumBasic", "SumBasic", "Frequent words, each once"),
    "klsum": Entry("baselines.klsum:KLSum", "KLSum", "The nearest word distribution"),
    "textrank": Entry("baselines.textrank:TextRank", "TextRank", "Centrality by shared words"),
    "pacsum": Entry("baselines.pacsum:PacSum", "PacSum", "Directed centrality of embeddings"),
    "long-trans-extr": Entry(
        "models.long_trans_extr:LongTransExtr", "Long-Trans-Extr", "Longformer + Transformer", True
    ),
    "bertsumext": Entry(
        "baselines.bertsumext:BertSumExt", "BERTSUMEXT", "BERT + Transformer, with blocking", True
    ),
    "long-trans-plus": Entry(
        "models.plus.system:LongTransPlus", "Long-Trans-Plus", "Our recipe: expected ROUGE", True
    ),
    "nn-se": Entry("baselines.nn_se:NNSE", "NN-SE", "CNN + LSTM, with a recurrent extractor", True),
    "refresh": Entry("baselines.refresh:Refresh", "Refresh", "REINFORCE over good extracts", True),
    "banditsum": Entry("baselines.banditsum:BanditSum", "BanditSum", "A contextual bandit", True),
    "dqn": Entry("baselines.dqn.system:DQN", "DQN", "Q-learning on the gain in ROUGE", True),
    "hssas": Entry("baselines.hssas:HSSAS", "HSSAS", "Self-attentive BiLSTMs, with novelty", True),
    "hsasrl": Entry("baselines.hsasrl:HSASRL", "HSASRL", "HSSAS, then policy gradient", True),
    "bert-extr": Entry(
        "baselines.bert_extr.system:BertExtr", "BERT-Extr", "BERT on pairs, and MMR", True
    ),
    "hibert": Entry("baselines.hibert:HIBERT", "HIBERT", "Two Transformers, pretrained", True),
    "hsg": Entry("baselines.hsg:HSG", "HSG", "A word and sentence graph, with blocking", True),
    "matchsum": Entry(
        "baselines.matchsum:MatchSum", "MatchSum", "Reranks bertsumext's candidates", True
    ),
}
METRICS = {
    name: Entry(f"metrics.{location}", name, summary)
    for name, location, summary in [
        ("bertscore", "bertscore:BertScore", "F1 of the tokens' nearest embeddings"),
        ("redundancy", "ngrams:Redundancy", "The share of trigrams that repeat; lower is better"),
        ("rouge3", "ngrams:Rouge3", "F1 of trigrams"),
        ("rouge4", "ngrams:Rouge4", "F1 of four-grams"),
        ("rougeL-plain", "ngrams:PlainRougeL", "F1 of one longest common subsequence"),
        ("rouge1-at-length", "ngrams:Rouge1AtLength", "ROUGE-1 recall at the reference's length"),
        ("rouge2-at-length", "ngrams:Rouge2AtLength", "ROUGE-2 recall at the reference's length"),
        ("rougeL-at-length", "ngrams:RougeLAtLength", "ROUGE-L recall at the reference's length"),
    ]
}


def known(kind: Kind, plugins: Sequence[Path] = ()) -> dict[str, Entry]:
    """The table's, then those of installed packages, then those of plugin files."""
    entries = dict(SYSTEMS if kind == "system" else METRICS)
    for name, entry in _from_plugins(kind, plugins):
        check_new_name(kind, name, entries)
        entries[name] = entry
    return entries


def check_new_name(kind: Kind, name: str, taken: Collection[str]) -> None:
    if not re.fullmatch(r"\w[\w-]{0,39}", name):
        raise InputError(f"The name {name!r} must be up to 40 letters, digits, - or _. Rename it.")
    if name in taken:
        raise InputError(f"There is already a {kind} named {name!r}. Rename yours.")


def _from_plugins(kind: Kind, files: Sequence[Path]) -> Iterator[tuple[str, Entry]]:
    from harness.core.plugins import Plugin

    for point in entry_points(group=f"harness.{kind}s"):
        plugin = Plugin(point.module)
        yield point.name, Entry(point.attr, point.name, "From an installed package", False, plugin)
    for plugin in dict.fromkeys(map(Plugin.of_file, files)):
        from harness.core.metric import Metric
        from harness.core.system import System

        with plugin.running() as module:
            named = {
                cls: name
                for name, cls in vars(module).items()
                if isinstance(cls, type) and issubclass(cls, System | Metric)
                if vars(cls).get("name")
            }
        if not named:
            raise InputError(
                f"{plugin.source} defines no system or metric. Subclass harness.System or "
                "harness.Metric, and set its `name`."
            )
        for cls, name in named.items():
            if issubclass(cls, System) == (kind == "system"):
                trained = issubclass(cls, System) and cls.is_trained()
                yield cls.name, Entry(name, cls.name, "From a plugin", trained, plugin)
