"""HSG (Wang et al. 2020): sentences and words attend to each other along TF-IDF edges."""

from typing import ClassVar, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from harness.core.documents import Documents
from harness.core.tokens import Tokens, places_in
from harness.models.fast_cpu import Dropout, Linear
from harness.models.layers import Classifier, sinusoids
from harness.models.words.encoders import BiLSTM, SentenceCNN
from harness.models.words.layout import Groups, Text
from harness.models.words.system import (
    DEMO,
    SMALL,
    VECTORS_DIFFER,
    WordNetwork,
    WordSettings,
    WordSystem,
)

_SPANS = range(2, 8)
_BINS = 10
_EDGE_WIDTH = 50


class HSGSettings(WordSettings):
    blocking: bool = True
    batch: int = Field(32, ge=1)
    epochs: float = Field(20.0, gt=0)
    rate: float = Field(5e-4, gt=0)
    validate_every: int = Field(2000, ge=1)
    max_sentences: int = Field(50, ge=1, le=5000)
    filters: int = Field(50, ge=1)
    """The CNN's filters of each width from 2 to 7."""
    units: int = Field(128, ge=1)
    """The size of each direction of the BiLSTM, and of the CNN's and the BiLSTM's features."""
    width: int = Field(64, ge=1)
    """The size of a sentence node."""
    ffn: int = Field(512, ge=1)
    """The inner size of the feed-forward networks."""
    rounds: int = Field(1, ge=0, le=10)
    """Updates of the words and then the sentences, after the sentences' first."""
    dropped_words: float = Field(0.1, ge=0, lt=1)
    """The share of an article's content words, lowest in TF-IDF, that get no node."""


class Edges(NamedTuple):
    """In one direction, grouped by the node that they reach."""

    sources: Tensor  # (edges,)
    bins: Tensor  # (edges,)
    targets: Groups


class Graph(NamedTuple):
    text: Text
    word_ids: Tensor  # (word nodes,); documents share none
    to_sentences: Edges
    to_words: Edges


def graph_of(tokens: Tokens, stop_ids: np.ndarray, dropped: float) -> Graph:
    """TF-IDF takes an article's sentences as the collection, and gives each a length of 1."""
    counts, sentences = tokens.sentence_counts, len(tokens.sentence_lengths)
    content = ~np.isin(tokens.ids, stop_ids)
    sentence = np.repeat(np.arange(sentences), tokens.sentence_lengths)[content]
    document = np.repeat(np.arange(len(counts)), tokens.document_lengths)[content]
    nodes, node = np.unique(document << 32 | tokens.ids[content], return_inverse=True)
    edges, frequencies = np.unique(sentence << 32 | node, return_counts=True)
    (sentence, node), (owners, ids) = np.divmod(edges, 1 << 32), np.divmod(nodes, 1 << 32)

    idf = 1 + np.log((1 + counts[owners]) / (1 + np.bincount(node)))
    weights = frequencies * idf[node]
    weights /= np.sqrt(np.bincount(sentence, weights**2))[sentence]

    sizes = np.bincount(owners)
    kept = np.empty(len(nodes), bool)
    ascending = np.lexsort([np.bincount(node, weights), owners])
    kept[ascending] = places_in(sizes) >= (dropped * sizes).astype(int)[owners]
    linked = kept[node]
    sentence, node = sentence[linked], (kept.cumsum() - 1)[node[linked]]
    bins = np.round(weights[linked] * (_BINS - 1)).astype(np.int64)

    def towards(targets: np.ndarray, sources: np.ndarray, count: int) -> Edges:
        order = np.argsort(targets, kind="stable")
        groups = Groups.of(np.bincount(targets, minlength=count))
        return Edges(torch.from_numpy(sources[order]), torch.from_numpy(bins[order]), groups)

    return Graph(
        Text.of(tokens),
        torch.from_numpy(ids[kept]),
        towards(sentence, node, sentences),
        towards(node, sentence, kept.sum()),
    )


class GraphAttention(nn.Module):
    """A score is linear in its source, target and edge, so each part is worked out once."""

    def __init__(self, source: int, target: int, heads: int, ffn: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.message = Linear(source, heads * -(-target // heads), bias=False)
        self.from_source = Linear(source, heads, bias=False)
        self.from_target = Linear(target, heads, bias=False)
        self.from_edge = Linear(_EDGE_WIDTH, heads, bias=False)
        self.ffn = nn.Sequential(
            Linear(target, ffn), nn.ReLU(), Linear(ffn, target), Dropout(dropout)
        )
        self.norm = nn.LayerNorm(target)

    def forward(self, targets: Tensor, sources: Tensor, edges: Edges, bins: Tensor) -> Tensor:
        """(targets, target), (sources, source), (bins, edge width) -> (targets, target)"""
        scores = (
            F.embedding(edges.sources, self.from_source(sources))
            + edges.targets.spread(self.from_target(targets))
            + F.embedding(edges.bins, self.from_edge(bins))
        )
        weights = edges.targets.softmax(F.leaky_relu(scores))  # (edges, heads)
        messages = F.embedding(edges.sources, self.message(sources)).unflatten(1, (self.heads, -1))
        heard = edges.targets.reduce((weights[..., None] * messages).flatten(1), "sum")
        x = targets + F.elu(heard[:, : targets.shape[1]])
        return self.norm(x + self.ffn(x))


class HSGNetwork(WordNetwork):
    def build(self, width: int) -> None:
        settings = self.settings
        units, ngrams = settings.units, len(_SPANS) * settings.filters
        self.stop_ids = np.array([*self.pretrained.stop_ids, self.special_ids["sep"]])
        self.cnn = SentenceCNN(width, _SPANS, settings.filters)
        self.lstm = BiLSTM(ngrams, units, 2, settings.dropout)
        self.from_cnn, self.from_lstm = Linear(ngrams, units), Linear(2 * units, units)
        self.sentence_node = Linear(2 * units, settings.width, bias=False)
        self.bins = nn.Parameter(torch.randn(_BINS, _EDGE_WIDTH))
        self.to_sentences = GraphAttention(width, settings.width, 8, settings.ffn, settings.dropout)
        self.to_words = GraphAttention(settings.width, width, 6, settings.ffn, settings.dropout)
        self.classifier = Classifier(settings.width)

    def collate(self, documents: Documents) -> Graph:
        return graph_of(self.read(documents), self.stop_ids, self.settings.dropped_words)

    def forward(self, batch: Graph) -> Tensor:
        text, settings = batch.text, self.settings
        x = _placed(self.embed(text.ids), text.words.places, settings.max_words + 1)
        ngrams = self.cnn(x, text.words).relu().flatten(1)  # (sentences, spans x filters)
        local = self.from_cnn(_placed(ngrams, text.sentences.places, max(text.counts)))
        in_context = self.from_lstm(self.lstm(ngrams, text.sentences))
        sentences = self.sentence_node(torch.cat([local, in_context], 1))  # (sentences, width)

        words = self.embed(batch.word_ids)  # (word nodes, vector width)
        sentences = self.to_sentences(sentences, words, batch.to_sentences, self.bins)
        for _ in range(settings.rounds):
            words = self.to_words(words, sentences, batch.to_words, self.bins)
            sentences = self.to_sentences(sentences, words, batch.to_sentences, self.bins)
        return self.classifier(text.by_document(sentences), text.padding)


def _placed(x: Tensor, places: Tensor, length: int) -> Tensor:
    return x + F.embedding(places, sinusoids(length, x.shape[1], x.device))


class HSG(WordSystem):
    Settings = HSGSettings
    Network = HSGNetwork
    sentence_encoder = "CNN + Bi-LSTM"
    document_encoder = "Graph attention"
    fidelity = "adapted"
    differences = (
        f"{VECTORS_DIFFER}; low TF-IDF words are found in each article, not in the corpus; "
        "trigrams are of stemmed words"
    )
    scales: ClassVar = {
        "small": SMALL | {"filters": 16, "units": 32, "ffn": 64, "steps": 750},
        "demo": DEMO | {"filters": 8, "units": 16, "width": 32, "ffn": 32},
    }
