"""The table of names. A system's code is imported only when it is used."""

from typing import NamedTuple


class Entry(NamedTuple):
    location: str  # `module:Class`, or `FILE.py:Class`
    label: str
    summary: str
    trained: bool = False


SUITES = ("paper-tables", "ablations", "plus", "plus-parts", "plain")

# In the order that they run: the cheap ones, the paper's own comparison, then the rest.
SYSTEMS = {
    "lead-3": Entry("baselines.lead:LeadThree", "Lead-3", "The first three sentences"),
    "lead": Entry("baselines.lead:Lead", "Lead", "The first sentences, at the length in use"),
    "random": Entry("baselines.random_control:RandomControl", "Random", "A seeded control"),
    "oracle": Entry("baselines.oracle:Oracle", "Oracle", "Greedy, with the reference in view"),
    "lexrank": Entry("baselines.lexrank:LexRank", "LexRank", "Centrality in a similarity graph"),
    "sumbasic": Entry("baselines.sumbasic:SumBasic", "SumBasic", "Frequent words, each once"),
    "klsum": Entry("baselines.klsum:KLSum", "KLSum", "The nearest word distribution"),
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
}
