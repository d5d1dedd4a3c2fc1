"""What a scale means for the data."""

from collections.abc import Collection

from harness.data.corpus import Corpus
from harness.data.sentences import splitter_name
from harness.data.sources import CNN_DAILYMAIL, SAMPLE, SPLITS, SplitName
from harness.digest import digest
from harness.measure.machine import usable_gpus
from harness.options import RunOptions, Scale
from harness.progress import Listener
from harness.results import Data

_SMALL_LIMIT = 5_000


def scale_of(options: RunOptions, listener: Listener) -> Scale:
    if options.scale:
        return options.scale
    gpu = bool(usable_gpus())
    scale: Scale = "paper" if gpu else "small"
    listener(
        f"No --scale was given and there is {'a' if gpu else 'no'} CUDA GPU: the scale is {scale}."
    )
    return scale


def open_corpus(
    options: RunOptions,
    scale: Scale,
    listener: Listener,
    scored: Collection[SplitName] = SPLITS[1:],
) -> Corpus:
    data = options.data or (str(SAMPLE) if scale == "demo" else CNN_DAILYMAIL)
    limit = options.limit or (_SMALL_LIMIT if scale == "small" and not options.data else None)
    return Corpus(data, options.url_lists, limit, options.columns, options.rouge, listener, scored)


def describe_data(corpus: Corpus) -> Data:
    """As far as it has been prepared, the test split included."""
    test, length = corpus.split("test"), corpus.summary_length
    full = corpus.source.cnn_dailymail and corpus.limit is None
    whole = [name for name in SPLITS if corpus.is_whole(name)]
    if corpus.bundled:
        note = "fictional, model-written articles from two made-up publishers"
    elif corpus.limit:
        note = f"a seeded sample of at most {corpus.limit:,} for each split and publisher"
    elif "test" in whole and not full:
        note = "CNN/DailyMail's complete test set"
    else:
        note = "not the whole of CNN/DailyMail" * (corpus.is_cnn_dailymail and not full)
    return Data(
        name=corpus.source.name,
        digest=digest(corpus.contents),
        full=full or len(whole) == len(SPLITS),
        cnn_dailymail=corpus.is_cnn_dailymail,
        complete_test="test" in whole,
        summary_length=length.sentences,
        length_reason=length.reason,
        most_references=corpus.survey("test").most_references,
        note=note,
        limit=corpus.limit,
        splitter=splitter_name(),
        splits=corpus.summaries(),
        leaked=corpus.leaked(),
        test=f"cells/test-{digest(test.key, length.sentences)}/documents.parquet",
    )
