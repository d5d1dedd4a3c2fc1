"""DQN (Yao et al. 2018): Q-learning, where an action adds a sentence and earns its ROUGE gain."""
