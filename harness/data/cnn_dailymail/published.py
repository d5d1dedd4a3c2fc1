"""Figures as published. They are shown beside measured ones, never in their place.

The source is "A Hierarchical Representation Model Based on Longformer and Transformer for
Extractive Summarization", misprints included, except where a comment names another.
"""

from harness.core.documents import COMBINED as COMBINED_CORPUS
from harness.core.registry import LEAD, LEAD_3
from harness.data.cnn_dailymail import PUBLISHERS, STORIES

Rouge = tuple[float, float, float]

PROPOSED = "long-trans-extr"
RIVAL = "bertsumext"
ORACLE = "oracle"
CONTROLS = ("random", LEAD_3, LEAD)
OMITTED = ("textrank", "pacsum", "matchsum")  # baselines that the paper does not compare

# Table 1: training, validation and test documents.
SPLITS = {
    **{name: tuple(counts[n] for counts in STORIES.values()) for n, name in enumerate(PUBLISHERS)},
    COMBINED_CORPUS: (287_277, 13_368, 11_490),
}

# Table 2, in its order.
COMBINED: dict[str, Rouge] = {
    "sumbasic": (34.11, 11.13, 31.14),
    "lexrank": (35.34, 13.31, 31.93),
    "klsum": (29.92, 10.50, 27.37),
    LEAD_3: (40.0, 17.5, 36.2),
    "nn-se": (35.5, 14.7, 32.2),  # from Table 3
    "dqn": (39.4, 16.1, 35.6),
    "banditsum": (41.5, 18.7, 37.6),
    "hsasrl": (41.5, 19.5, 37.9),
    "hssas": (42.3, 17.8, 37.6),
    "refresh": (40.0, 18.2, 36.6),
    "bert-extr": (41.13, 18.68, 37.75),
    "hibert": (42.37, 19.95, 38.83),
    "hsg": (42.95, 19.76, 39.23),
    RIVAL: (43.25, 20.24, 39.63),
    PROPOSED: (43.78, 19.83, 39.71),
    "matchsum": (44.41, 20.86, 40.55),  # from Zhong et al. (2020)
    ORACLE: (52.59, 31.24, 48.87),  # from Liu and Lapata (2019)
}

CITATION = (
    'Yang, Zhang, Fang, Yang and Liu (2022), "A Hierarchical Representation Model Based on '
    'Longformer and Transformer for Extractive Summarization", Electronics 11(11), 1706.'
)

# Table 3.
SAME_DECODER: dict[str, Rouge] = {
    "nn-se": COMBINED["nn-se"],
    "hssas": COMBINED["hssas"],
    "bert-extr": (41.13, 18.68, 37.5),
    RIVAL: COMBINED[RIVAL],
    PROPOSED: COMBINED[PROPOSED],
}

# Table 4.
BY_PUBLISHER: dict[str, dict[str, Rouge]] = {
    "cnn": {
        "nn-se": (28.4, 10.0, 25.0),
        "refresh": (30.4, 11.7, 26.9),
        "banditsum": (30.7, 11.6, 27.4),
        "hsasrl": (30.92, 12.2, 27.4),
        PROPOSED: (33.75, 13.11, 30.44),
    },
    "dailymail": {
        "nn-se": (36.2, 15.2, 32.9),
        "refresh": (41.0, 18.8, 37.7),
        "banditsum": (42.1, 18.9, 38.3),
        "dqn": (41.9, 16.5, 33.8),
        "hsasrl": (42.88, 20.48, 39.71),
        PROPOSED: (44.89, 20.02, 40.82),
    },
}

# Table 5: mean words and sentences of a document.
LENGTHS = {"cnn": (760.50, 33.98), "dailymail": (653.33, 29.33)}

# Table 6: GPU memory in MB and hours an epoch. Its "Global" is read here as every token global.
ATTENTION = {"global+local": (4881, 55.48), "all-global": (7014, 80.8)}

SPLITS_NOTE = (
    "The published combined training count is not the sum of its parts, 287,227. "
    "The Hub's copy has 287,113, as 114 stories have no text."
)
COMBINED_NOTES = (
    "The paper quotes its rivals from work with other preprocessing and scorers. "
    "Published hsg and bertsumext use trigram blocking, and hssas anonymized text. "
    "The published nn-se is from Table 3, and the oracle from Liu and Lapata (2019).",
    "The paper omits textrank, pacsum and matchsum. The published matchsum, which is above the "
    "paper's model, is from Zhong et al. (2020).",
)
SAME_DECODER_NOTES = ("The paper gives bert-extr's ROUGE-L as 37.5 here and 37.75 in Table 2.",)
BY_PUBLISHER_NOTES = {
    "cnn": (),
    "dailymail": (
        "Published refresh takes four sentences on DailyMail.",
        "Weighted by test size, the paper's Table 4 gives long-trans-extr a ROUGE-2 of 19.36, "
        "against 19.83 in its Table 2.",
    ),
}
