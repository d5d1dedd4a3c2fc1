"""What the systems that start from word vectors share."""
