"""A system's tokenizer, stored so that using it needs neither the Hub nor transformers."""

import json
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
from tokenizers import Tokenizer

from harness.data.documents import Documents
from harness.digest import digest, file_digest
from harness.errors import InputError
from harness.files import build_once, cache_folder
from harness.hub import TOKENIZER_FILES, failure_of
from harness.tokens import Tokens, offsets_of

_TOKENIZER = "tokenizer.json"
_SPECIAL = "special_ids.json"


@dataclass(frozen=True)
class Vocabulary:
    folder: Path

    @classmethod
    def of_encoder(cls, encoder: Path) -> Self:
        def convert(folder: Path) -> None:
            from transformers import AutoTokenizer

            try:
                loaded = AutoTokenizer.from_pretrained(encoder, trust_remote_code=False)
                # Given no files, transformers makes up a tokenizer of special tokens alone.
                if len(loaded) <= len(loaded.all_special_ids):
                    raise ValueError("it has no vocabulary file")
            except (OSError, ValueError) as error:
                raise InputError(
                    f"Cannot load a tokenizer from {encoder} ({failure_of(error)}). Save the "
                    "encoder's tokenizer into the same folder."
                ) from None
            cls.write(folder, loaded.backend_tokenizer, loaded.cls_token_id, loaded.sep_token_id)

        files = sorted(file for pattern in TOKENIZER_FILES for file in encoder.glob(pattern))
        key = digest([file_digest(file) for file in files])
        return cls(build_once(cache_folder() / "vocabularies" / key, convert))

    @staticmethod
    def write(folder: Path, tokenizer: Tokenizer, cls_id: int, sep_id: int) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.save(str(folder / _TOKENIZER), pretty=False)
        (folder / _SPECIAL).write_text(json.dumps({"cls": cls_id, "sep": sep_id}))

    def copy_to(self, folder: Path) -> None:
        for name in (_TOKENIZER, _SPECIAL):
            shutil.copyfile(self.folder / name, folder / name)

    @cached_property
    def key(self) -> str:
        return file_digest(self.folder / _TOKENIZER)

    @cached_property
    def special_ids(self) -> dict[str, int]:
        """Those of "cls" and "sep"."""
        return json.loads((self.folder / _SPECIAL).read_bytes())

    @cached_property
    def tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_file(str(self.folder / _TOKENIZER))
        tokenizer.encode_special_tokens = True  # an article's "<s>" or "[CLS]" is just text
        return tokenizer

    def encode(self, documents: Documents) -> pa.Array:
        # Byte-level tokenizers read a word after a space differently, and sentences follow one.
        texts = [" " + sentence for article in documents.sentences for sentence in article]
        encoded = [e.ids for e in self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)]
        sentences = pa.array(encoded, pa.large_list(pa.int32()))
        return Tokens(
            sentences.values.to_numpy(),
            np.asarray(sentences.offsets),
            offsets_of(documents.sentence_counts),
        ).to_arrow()
