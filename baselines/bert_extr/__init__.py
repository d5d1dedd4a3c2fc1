"""BERT-Extr (Lebanoff et al. 2019): BERT classifies sentences and pairs, and MMR picks."""
