"""The one sentence splitter."""

from importlib.metadata import version

from harness.errors import InputError

MOST_SENTENCES = 5_000


def splitter_name() -> str:
    return f"nupunkt {version('nupunkt')}"


def split_sentences(passages: list[str]) -> list[str]:
    import nupunkt  # slow to load, and not needed to reopen a prepared corpus

    return [str(sentence) for passage in passages for sentence in nupunkt.sent_tokenize(passage)]


def tidy(sentences: list[str], place: str) -> list[str]:
    """Each sentence on one line, and none blank."""
    if len(sentences) > MOST_SENTENCES:
        raise InputError(
            f"{place}: {len(sentences):,} sentences, and the limit is {MOST_SENTENCES:,}. Divide "
            "or remove the document."
        )
    return [line for sentence in sentences if (line := " ".join(sentence.split()))]
