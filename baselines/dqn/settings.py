"""DQN's settings."""

from pydantic import Field

from harness.models.words.system import WordSettings


class DQNSettings(WordSettings):
    batch: int = Field(32, ge=1)
    rate: float = Field(5e-4, gt=0)
    dropout: float = Field(0.0, ge=0, lt=1)
    filters: int = Field(60, ge=1)
    """The CNN's filters of each width from 1 to 5."""
    units: int = Field(200, ge=1)
    """The size of each direction of the BiLSTM."""
    episodes: int = Field(16, ge=1)
    """The summaries tried for each document."""
    discount: float = Field(0.5, ge=0, le=1)
    """The weight of the next state's value."""
    exploration: float = Field(0.1, ge=0, le=1)
    """The last probability of a random action. It falls from 1 over the first half of training."""
    memory_steps: int = Field(32, ge=1)
    """The replay memory holds the episodes of this many earlier steps."""
    target_every: int = Field(200, ge=1)
    """Steps between copies to the target network."""
