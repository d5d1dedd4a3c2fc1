"""What a scale means for the data."""

from collections.abc import Collection

from harness.core.digest import digest
from harness.core.documents import COMBINED
from harness.core.progress import Listener
from harness.data.corpus import Corpus
from harness.data.sentences import splitter_name
from harness.data.sources import CNN_DAILYMAIL, SAMPLE, SPLITS, SplitName
from harness.measure.gpus import gpu_warnings, usable_gpus
from harness.run.options import RunOptions, Scale
from harness.store.records import Data, SplitSummary

_SMALL_LIMIT = 5_000


def scale_of(options: RunOptions, listener: Listener) -> Scale:
    for warning in gpu_warnings():
        listener(warning)
    if options.scale:
        return options.scale
    gpu = bool(usable_gpus())
    scale: Scale = "paper" if gpu else "small"
    listener(f"No --scale was given and there is {'a' if gpu else 'no'} usable GPU: it is {scale}.")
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
        digest=corpus.digest,
        full=full or len(whole) == len(SPLITS),
        cnn_dailymail=corpus.is_cnn_dailymail,
        complete_test="test" in whole,
        summary_length=length.sentences,
        length_reason=length.reason,
        most_references=corpus.survey("test").most_references,
        note=note,
        limit=corpus.limit,
        splitter=splitter_name(),
        splits=split_summaries(corpus),
        leaked=corpus.leaked(),
        test=f"cells/test-{digest(test.key, length.sentences)}/documents.parquet",
        test_digest=test.open().digest,
    )


def split_summaries(corpus: Corpus) -> list[SplitSummary]:
    """Of the splits prepared so far."""
    summaries = []
    for name in filter(corpus.prepared.__contains__, SPLITS):
        survey = corpus.survey(name)
        for subset in corpus.corpora(name):
            documents = corpus.prepared[name].of_corpus(subset).open()
            rows = zip(survey.sources, survey.usable, strict=True)
            usable = [usable for source, usable in rows if subset in (COMBINED, source)]
            summary = SplitSummary(
                corpus=subset,
                split=name,
                available=len(usable),
                documents=len(documents),
                empty=usable.count(False),
                mean_words=documents.table["length"].to_numpy().mean(),
                mean_sentences=documents.sentence_counts.mean(),
                reading=survey.reading if subset == COMBINED else {},
            )
            summaries.append(summary)
    return summaries
