"""A system's tokenizer, stored so that using it needs neither the Hub nor transformers."""

import json
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tokenizers import Tokenizer, normalizers, pre_tokenizers

from harness.core.digest import digest, file_digest
from harness.core.documents import Documents
from harness.core.errors import InputError
from harness.core.files import build_once, cache_folder
from harness.core.hub import TOKENIZER_FILES, failure_of
from harness.core.tokens import Tokens, offsets_of

_TOKENIZER = "tokenizer.json"
_SPECIAL = "special_ids.json"
_MOST_KNOWN = 100_000  # words whose tokens are kept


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
                backend = loaded.backend_tokenizer
            except (OSError, ValueError, AttributeError, ImportError) as error:
                raise InputError(
                    f"Cannot load a tokenizer from {encoder} ({failure_of(error)}). Save the "
                    "encoder's tokenizer into the same folder."
                ) from None
            # T5's and its kin have neither mark, and end a text with another.
            marks = (getattr(loaded, f"{name}_token_id") for name in ("cls", "sep"))
            first, last = (loaded.eos_token_id or 0 if mark is None else mark for mark in marks)
            cls.write(folder, backend, first, last)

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

    @cached_property
    def _reads_words_alone(self) -> bool:
        """Whether a word's tokens cannot depend on its neighbours, as in BERT's and RoBERTa's."""
        normalizer, splitter = self.tokenizer.normalizer, self.tokenizer.pre_tokenizer
        splits = isinstance(splitter, pre_tokenizers.BertPreTokenizer) or (
            isinstance(splitter, pre_tokenizers.ByteLevel) and splitter.use_regex
        )
        return (
            splits
            and isinstance(normalizer, normalizers.BertNormalizer | None)
            and all(token.special for token in self.tokenizer.get_added_tokens_decoder().values())
        )

    def attached(self, documents: Documents) -> Documents:
        """The same documents, with this tokenizer's `subwords`."""
        table = documents.table.drop_columns([*{"subwords"} & {*documents.table.column_names}])
        return Documents(table.append_column("subwords", self.encode(documents)))

    def encode(self, documents: Documents) -> pa.Array:
        """Each distinct word is tokenized once, or where that could differ, each sentence."""
        sentences = documents.table["sentences"].combine_chunks().flatten()
        units = pc.split_pattern(sentences, " ", max_splits=None if self._reads_words_alone else 0)
        distinct = units.flatten().dictionary_encode()
        encoded = self._ids_of(distinct.dictionary.to_pylist())
        by_unit = pa.array(encoded, pa.large_list(pa.int32())).take(distinct.indices)
        return Tokens(
            by_unit.values.to_numpy(),
            np.asarray(by_unit.offsets)[np.asarray(units.offsets)],
            offsets_of(documents.sentence_counts),
        ).to_arrow()

    def _ids_of(self, units: list[str]) -> list[list[int]]:
        """Most of a batch's words came in earlier batches too."""
        if len(self._known) > _MOST_KNOWN:
            del self.__dict__["_known"]
        known = self._known if self._reads_words_alone else {}
        fresh = [unit for unit in units if unit not in known]
        # Byte-level tokenizers read a word after a space differently, and sentences follow one.
        texts = [" " + unit for unit in fresh]
        encoded = self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        known.update(zip(fresh, (each.ids for each in encoded), strict=True))
        return [known[unit] for unit in units]

    @cached_property
    def _known(self) -> dict[str, list[int]]:
        return {}
