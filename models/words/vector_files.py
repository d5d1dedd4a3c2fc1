"""A GloVe or word2vec text file, converted once into a table and a tokenizer of whole words."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from harness.core.digest import digest, file_digest
from harness.core.errors import InputError
from harness.core.files import build_once, cache_folder
from harness.data.vocabulary import Vocabulary

TABLE = "vectors.npy"
_SPECIAL = ("[UNK]", "[CLS]", "[SEP]")  # no text gives these, as brackets are words of their own
_FORM = "Give a UTF-8 text file with a word and its numbers on each line, as GloVe's are."


def converted(path: Path, words: int) -> Path:
    """A `Vocabulary` folder that also holds the `TABLE`."""
    if not path.is_file():
        raise InputError(f"There is no file of word vectors {path}. Check the `vectors` setting.")
    key = digest(file_digest(path), words, file_digest(Path(__file__)))
    return build_once(cache_folder() / "vectors" / key, lambda to: _convert(path, words, to))


def _convert(path: Path, words: int, folder: Path) -> None:
    found: dict[str, np.ndarray] = {}
    for word, vector in islice(_entries(path), words):
        if word not in _SPECIAL:
            found.setdefault(word, vector)
    if len(found) < 2:
        raise InputError(f"{path} has fewer than two word vectors. {_FORM}")
    table = np.stack(list(found.values()))
    special = np.random.default_rng(0).normal(table.mean(0), table.std(0), (3, table.shape[1]))
    np.save(folder / TABLE, np.concatenate([special, table], dtype=np.float32))

    ids = {word: index for index, word in enumerate([*_SPECIAL, *found])}
    tokenizer = Tokenizer(models.WordLevel(ids, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    if not any(word.istitle() for word in found):
        tokenizer.normalizer = normalizers.Lowercase()
    Vocabulary.write(folder, tokenizer, ids["[CLS]"], ids["[SEP]"])


def _entries(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    width = 0
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            fields = line.split()
            is_header = number == 1 and len(fields) == 2 and all(map(bytes.isdigit, fields))
            if is_header or not fields:
                continue
            width = width or max(len(fields) - 1, 2)
            try:
                word = b" ".join(fields[:-width]).decode()  # a few of GloVe's words have spaces
                vector = np.array(fields[-width:], np.float32)
                if not word or not np.isfinite(vector).all():
                    raise ValueError
            except ValueError:
                raise InputError(
                    f"Line {number} of {path} is not a word and {width} finite numbers. {_FORM}"
                ) from None
            yield word, vector
