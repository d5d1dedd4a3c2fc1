"""From summaries to a value for each document, and what follows from those values."""
