"""The Q-function and its training.

Shapes: d documents of at most s sentences; e episodes on each, of m actions; states of width w.
"""

from copy import deepcopy
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.baselines.dqn.memory import Experience, ReplayMemory
from harness.baselines.dqn.settings import DQNSettings
from harness.core.documents import Documents
from harness.models.words.encoders import BiLSTM, SentenceCNN, in_fp32
from harness.models.words.layout import Text
from harness.models.words.policy import Reward, draw, marked
from harness.models.words.system import DEMO, SMALL, VECTORS_DIFFER, WordNetwork, WordSystem
from harness.training.schedule import Phase

_SPANS = range(1, 6)
_REWARD_SCALE = 10  # so that values are near 1


class Encoded(NamedTuple):
    sentences: Tensor  # (d, s, w)
    merits: Tensor  # (d, s): the part of Q that no summary changes; -inf for padding


class QFunction(nn.Module):
    def __init__(self, width: int, settings: DQNSettings) -> None:
        super().__init__()
        wide = 2 * settings.units
        self.cnn = SentenceCNN(width, _SPANS, settings.filters)
        self.lstm = BiLSTM(len(_SPANS) * settings.filters, settings.units)
        self.content = nn.Linear(wide, 1)
        self.salience = nn.Linear(wide, wide, bias=False)
        self.redundancy = nn.Linear(wide, wide)
        # What any action is worth in a state: by the summary, for each size that it may have.
        self.prospects = nn.Linear(wide, settings.label_sentences)

    def encode(self, words: Tensor, text: Text) -> Encoded:
        states = self.lstm(self.cnn(words, text.words).relu().flatten(1), text.sentences)
        groups = text.sentences.groups
        with in_fp32(states):
            document = groups.spread(self.salience(groups.reduce(states, "mean")))
            merits = self.content(states) + (states * document).sum(1, keepdim=True)
        merits = text.by_document(merits)[..., 0].masked_fill(text.padding, -torch.inf)
        return Encoded(text.by_document(states), merits)

    def forward(self, encoded: Encoded, chosen: Tensor) -> Tensor:
        """Q of each sentence in (d, states, s) partial summaries; -inf where it is not free."""
        sentences, merits = encoded
        with in_fp32(sentences):
            summaries = (chosen.float() @ sentences).tanh()  # (d, states, w)
            redundancy = self.redundancy(summaries) @ sentences.mT
            sizes = chosen.sum(-1, keepdim=True).clamp(max=self.prospects.out_features - 1)
            prospects = self.prospects(summaries).gather(-1, sizes)
        return (merits[:, None] - redundancy + prospects).masked_fill(chosen, -torch.inf)


class Lesson(NamedTuple):
    text: Text
    reward: Reward
    names: list[str]
    draws: np.ndarray  # (d,) which remembered document each is to replay


class DQNNetwork(WordNetwork):
    def build(self, width: int) -> None:
        self.online = QFunction(width, self.settings)
        self.target = deepcopy(self.online).requires_grad_(False)
        self.memory = ReplayMemory(self.settings)
        self.epsilon = 1.0

    def before_step(self, phase: Phase, step: int) -> None:
        self.epsilon = max(self.settings.exploration, 1 - 2 * step / phase.steps)
        self.memory.open_shelf(step)
        if step % self.settings.target_every == 0:
            self.target.load_state_dict(self.online.state_dict())

    @torch.no_grad()
    def act(self, text: Text, episodes: int, length: int, epsilon: float) -> Tensor:
        """(d, e, m) epsilon-greedy actions, all episodes at once."""
        encoded = self.online.encode(self.pretrained(text.ids), text)
        chosen = torch.zeros_like(text.padding)[:, None].repeat(1, episodes, 1)
        actions = []
        for _ in range(length):
            values = self.online(encoded, chosen)
            free = values != -torch.inf
            action = values.argmax(-1).masked_fill(~free.any(-1), -1)
            if epsilon:
                exploring = torch.rand_like(values[..., 0]) < epsilon
                action = torch.where(exploring, draw(free.float()), action)
            actions.append(action)
            chosen = chosen | marked(action, chosen.shape[2])
        return torch.stack(actions, -1)

    def scores(self, batch: Text, picks: int) -> Tensor:
        sentences = max(batch.counts)
        taken = marked(self.act(batch, 1, min(picks, sentences), 0)[:, 0], sentences)  # (d, m, s)
        return (-taken.int().argmax(1)).float().masked_fill(~taken.any(1), -torch.inf)

    def collate_training(
        self, documents: Documents, phase: str, rng: np.random.Generator
    ) -> Lesson:
        draws = rng.random(len(documents))
        return Lesson(self.collate(documents), Reward.of(documents), documents.ids, draws)

    def loss(self, batch: Lesson) -> Tensor:
        """Play the new documents, remember them, and learn from as many remembered ones."""
        settings = self.settings
        actions = self.act(batch.text, settings.episodes, settings.label_sentences, self.epsilon)
        gains = torch.from_numpy(gains_of(actions.cpu().numpy(), batch.reward)).to(actions.device)
        played = Experience(batch.text, actions, gains)
        self.memory.store(batch.names, played)
        values, targets = self.values_and_targets(self.memory.recall(batch.draws) or played)
        return F.smooth_l1_loss(values, targets, reduction="sum") / settings.episodes

    def values_and_targets(self, experience: Experience) -> tuple[Tensor, Tensor]:
        """(d, e, m): each action's Q, and its gain plus the target network's best next Q."""
        text, actions, gains = experience
        taken = marked(actions, max(text.counts))  # (d, e, m, s)
        after = taken.cumsum(2) > 0
        before = after & ~taken
        values = self.online(self.online.encode(self.embed(text.ids), text), before.flatten(1, 2))
        with torch.no_grad():
            encoded = self.target.encode(self.pretrained(text.ids), text)
            best = self.target(encoded, after.flatten(1, 2)).amax(-1).view_as(gains)
            goes_on = F.pad(actions[..., 1:] >= 0, (0, 1))
            targets = gains + self.settings.discount * best.masked_fill(~goes_on, 0)
        return values.view_as(taken).masked_fill(~taken, 0).sum(-1), targets


def gains_of(actions: np.ndarray, reward: Reward) -> np.ndarray:
    """(d, e, m): what each action adds to the reward of the summary before it."""
    documents, _, length = actions.shape
    prefixes = np.where(np.tri(length, dtype=bool), actions[:, :, None], -1)  # (d, e, m, m)
    rewards = reward(prefixes.reshape(documents, -1, length)).reshape(actions.shape)
    return _REWARD_SCALE * np.diff(rewards, prepend=np.float32(0))


class DQN(WordSystem):
    Settings = DQNSettings
    Network = DQNNetwork
    needs = ("subwords",)
    greedy = True
    sentence_encoder = "CNN"
    document_encoder = "Bi-LSTM"
    fidelity = "from description"
    differences = (
        f"{VECTORS_DIFFER}; built from the abstract: the form of Q, the sizes, the discount and "
        "the replay of whole documents are of our choosing"
    )
    scales: ClassVar = {
        "small": SMALL | {"filters": 16, "units": 32, "steps": 900, "target_every": 50},
        "demo": DEMO | {"filters": 8, "units": 16, "memory_steps": 4, "target_every": 4},
    }
