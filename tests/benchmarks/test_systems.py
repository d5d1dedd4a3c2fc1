"""Each trained system's rate at the `small` scale, on real articles, collating included.

These have no peers: the methods differ, and their authors' code no longer runs. The encoder has the
small scale's sizes and random weights, which cost the same.
"""

import time
from collections import Counter
from itertools import count

import pytest
from tokenizers.pre_tokenizers import BertPreTokenizer

from harness.core.registry import SYSTEMS
from harness.core.selection import picks_needed
from harness.models.words.policy import Reward
from harness.training.batching import rows_of_step
from harness.training.schedule import Schedule
from harness.training.stepper import Stepper
from tests.baselines.trained import documents_of, make_system

TRAINED = [name for name, entry in SYSTEMS.items() if entry.trained]
REWARDED = ("refresh", "banditsum", "dqn", "hsasrl")
PHASES = [
    *((name, "main") for name in TRAINED),
    ("long-trans-extr", "frozen"),
    ("hsasrl", "supervised"),
    ("hibert", "pretraining"),
]
ARTICLES = 48


@pytest.fixture(scope="module")
def small_encoder(real_articles, tmp_path_factory):
    from transformers import BertConfig, BertModel

    folder, split = tmp_path_factory.mktemp("small-bert"), BertPreTokenizer().pre_tokenize_str
    texts = (" ".join(sentences).lower() for sentences, _ in real_articles)
    words = Counter(word for text in texts for word, _ in split(text))
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    vocabulary = special + [word for word, _ in words.most_common(30_000)]
    (folder / "vocab.txt").write_text("\n".join(vocabulary), encoding="utf-8")
    config = BertConfig(
        hidden_size=128, num_hidden_layers=2, num_attention_heads=2, intermediate_size=512
    )
    BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture
def prepared(name, small_encoder, real_articles):
    system = make_system(name, "small", {"encoder": str(small_encoder)})
    system.create()
    system.network.to(system.hardware.place)
    spread = real_articles[:: len(real_articles) // ARTICLES][:ARTICLES]
    rows = [{"article": article, "highlights": highlights} for article, highlights in spread]
    documents = documents_of(system, rows)
    return system, system.shortlisted(documents) if name == "matchsum" else documents


@pytest.fixture
def reward_seconds(monkeypatch):
    """The time that each call for rewards takes."""
    seconds, rewards = [], Reward.__call__

    def timed(reward, extracts):
        start = time.perf_counter()
        result = rewards(reward, extracts)
        seconds.append(time.perf_counter() - start)
        return result

    monkeypatch.setattr(Reward, "__call__", timed)
    return seconds


@pytest.mark.benchmark(group="training")
@pytest.mark.parametrize(("name", "phase_name"), PHASES)
def test_training(benchmark, prepared, reward_seconds, name, phase_name):
    system, documents = prepared
    schedule = Schedule(system.settings, system.network.opening(), 12_000)
    [phase] = [each for each in schedule.phases if each.name == phase_name]
    stepper, numbers = Stepper(system.network, system.hardware, 0), count(phase.start)

    def step():
        number = next(numbers)
        batch = documents.take(rows_of_step(number, schedule.batch, len(documents), 0))
        return stepper.take(stepper.collate(number, phase, batch)).isfinite().item()

    step()
    reward_seconds.clear()
    assert benchmark.pedantic(step, rounds=6)
    assert bool(reward_seconds) == (name in REWARDED and phase_name == "main")
    if benchmark.stats:
        benchmark.extra_info["documents_per_second"] = schedule.batch / benchmark.stats["mean"]
        if reward_seconds:
            benchmark.extra_info["reward_share"] = sum(reward_seconds) / benchmark.stats["total"]


@pytest.mark.benchmark(group="inference")
@pytest.mark.parametrize("name", TRAINED)
def test_inference(benchmark, prepared):
    system, documents = prepared
    picks = picks_needed(system.settings)
    system.score(documents.take([0]), picks)
    scores = benchmark.pedantic(system.score, (documents, picks), rounds=2)
    assert list(map(len, scores)) == documents.sentence_counts.tolist()
    if benchmark.stats:
        benchmark.extra_info["documents_per_second"] = len(documents) / benchmark.stats["mean"]
