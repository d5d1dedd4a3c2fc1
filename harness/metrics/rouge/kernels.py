"""The compiled core: counts what extracts share with a reference.

A reference's distinct words are numbered from 1, and so are its bigrams. A document is matched
against them once, with 0 for all else, and every extract of it is then counted from those numbers.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe import numbers as bit_counts
from numpy.typing import NDArray

from harness.metrics.rouge.numbering import (
    Ints,
    enter,
    kernel,
    look_up,
    new_table,
    subroutine,
    zeros,
)

# A strip is as much of a reference sentence as one int64 holds, with room for a carry and a sign.
_STRIP = 62
_WHOLE_STRIP = (1 << _STRIP) - 1
# Equal sums of two F1 scores can differ in their last bits.
_LEAST_GAIN = 1e-14

leading_zeros: Any = bit_counts.leading_zeros
trailing_zeros: Any = bit_counts.trailing_zeros

Corpus = tuple[Ints, Ints, Ints]
Floats = NDArray[np.float64]


class _Match(NamedTuple):
    """A document beside its reference."""

    starts: Ints  # (sentences + 1,) into `words` and `bigrams`
    words: Ints
    bigrams: Ints  # the one that ends at each word
    reference_starts: Ints
    reference_words: Ints
    word_counts: Ints  # in the reference, by number
    bigram_counts: Ints
    bigram_table: Ints


@subroutine
def _one_document(corpus: Corpus, document: int) -> tuple[Ints, Ints]:
    ids, sentence_starts, document_starts = corpus
    first = document_starts[document]
    starts = zeros(document_starts[document + 1] - first + 1)
    offset = sentence_starts[first]
    for sentence in range(len(starts)):
        starts[sentence] = sentence_starts[first + sentence] - offset
    return ids[offset : offset + starts[-1]], starts


@subroutine
def _bigram(table: Ints, first: int, second: int) -> int:
    return look_up(table, first << 32 | second) if first and second else 0


@subroutine
def _match(documents: Corpus, document: int, references: Corpus, number: int) -> _Match:
    ids, reference_starts = _one_document(references, number)
    word_table, bigram_table = new_table(len(ids)), new_table(len(ids))
    word_counts, bigram_counts = zeros(len(ids) + 1), zeros(len(ids) + 1)
    reference = zeros(len(ids))
    for at in range(len(ids)):
        reference[at] = enter(word_table, ids[at])
        word_counts[reference[at]] += 1
        if at:
            bigram_counts[enter(bigram_table, reference[at - 1] << 32 | reference[at])] += 1

    ids, starts = _one_document(documents, document)
    words, bigrams = zeros(len(ids)), zeros(len(ids))
    for at in range(len(ids)):
        words[at] = look_up(word_table, ids[at])
    for at in range(1, len(ids)):
        bigrams[at] = _bigram(bigram_table, words[at - 1], words[at])
    return _Match(
        starts,
        words,
        bigrams,
        reference_starts,
        reference,
        word_counts,
        bigram_counts,
        bigram_table,
    )


@subroutine
def _take(left: Ints, numbers: Ints, start: int, end: int) -> int:
    """Takes n-grams from what is left of the reference's, and returns how many were there."""
    hits = 0
    for at in range(start, end):
        if numbers[at]:
            hits += left[numbers[at]] > 0
            left[numbers[at]] -= 1
    return hits


@subroutine
def _put_back(left: Ints, numbers: Ints, start: int, end: int) -> None:
    for at in range(start, end):
        if numbers[at]:
            left[numbers[at]] += 1


@subroutine
def _fill(
    words: Ints, start: int, end: int, places: Ints, columns: Ints, carries: Ints, row: int
) -> None:
    """One strip of the table of common-subsequence lengths, by the bit-parallel recurrence.

    A column is an integer with a 0 bit where the length steps up. `carries` has a bit for each
    strip and word; this strip's begin at `row`, and the next one's a document further on.
    """
    column = _WHOLE_STRIP
    for at in range(start, end):
        same = column & places[words[at]]
        total = column + same
        if len(carries):
            below, above = row + at, row + at + len(words)
            total += carries[below >> 6] >> (below & 63) & 1
            carries[above >> 6] |= total >> _STRIP << (above & 63)
        column = (total | column - same) & _WHOLE_STRIP
        columns[at] = column


@subroutine
def _backtrack(words: Ints, start: int, end: int, places: Ints, columns: Ints) -> tuple[int, int]:
    """The strip's words that are in the subsequence, as bits, and where the next strip goes on.

    Like both scorers, it takes a match at once, and on a tie gives up a word of the reference.
    """
    marks, ahead = 0, _WHOLE_STRIP
    while end > start:
        same = places[words[end - 1]]
        stops = (same | ~columns[end - 1]) & ahead
        if stops == 0:
            break
        stop = 1 << 63 - leading_zeros(stops)
        marks |= stop & same
        ahead = stop - 1 | stop & ~same
        end -= 1
    return marks, end


@subroutine
def _toggle_strip(places: Ints, reference: Ints, start: int, end: int) -> None:
    for at in range(start, min(start + _STRIP, end)):
        places[reference[at]] ^= 1 << at - start


@subroutine
def _union_subsequences(match: _Match, picks: Ints, bounds: Ints) -> tuple[Ints, Ints]:
    """Where each strip starts, and each extract's union of longest common subsequences in it."""
    starts, words, reference = match.starts, match.words, match.reference_words
    sentences, extracts = len(starts) - 1, len(bounds) - 1
    strip_starts = zeros(len(match.reference_starts) + len(reference) // _STRIP)
    unions = zeros(extracts * len(strip_starts))
    places, columns = zeros(len(match.word_counts)), zeros(len(words))
    ends, marks = zeros(sentences), zeros(sentences)
    done = 0
    for line in range(len(match.reference_starts) - 1):
        first, last = match.reference_starts[line], match.reference_starts[line + 1]
        strips = (last - first + _STRIP - 1) // _STRIP
        carries = zeros((strips + 1) * len(words) // 64 + 1 if strips > 1 else 0)
        for pick in range(bounds[0], bounds[-1]):  # A sentence in no extract stays empty.
            ends[picks[pick]] = starts[picks[pick] + 1]
        # Up the strips for their carries, then down with the backtrack, filling each again.
        for step in range(1 - strips, strips):
            strip = strips - 1 - abs(step)
            _toggle_strip(places, reference, first + strip * _STRIP, last)
            for sentence in range(sentences):
                start, end = starts[sentence], ends[sentence]
                _fill(words, start, end, places, columns, carries, strip * len(words))
                if step >= 0:
                    marks[sentence], ends[sentence] = _backtrack(words, start, end, places, columns)
            _toggle_strip(places, reference, first + strip * _STRIP, last)
            if step >= 0:
                strip_starts[done] = first + strip * _STRIP
                for extract in range(extracts):
                    for pick in range(bounds[extract], bounds[extract + 1]):
                        unions[extract * len(strip_starts) + done] |= marks[picks[pick]]
                done += 1
    return strip_starts, unions


@kernel
def count_hits(
    documents: Corpus,
    references: Corpus,
    owners: Ints,
    picks: Ints,
    bounds: Ints,
    each: int,
    counts: Ints,
) -> None:
    """Fills a row of `counts` for each reference and extract: ROUGE-1, 2 and L's hits, and length.

    `owners` has each reference's document. A document has `each` extracts, and extract `e` is the
    sentences `picks[bounds[e]:bounds[e+1]]`.
    """
    for alternative in range(len(owners)):
        document = owners[alternative]
        match = _match(documents, document, references, alternative)
        starts, words, reference = match.starts, match.words, match.reference_words
        own = bounds[document * each : (document + 1) * each + 1]
        strip_starts, unions = _union_subsequences(match, picks, own)
        words_left, bigrams_left = zeros(len(reference) + 1), zeros(len(reference) + 1)
        for extract in range(each):
            for number in range(len(words_left)):
                words_left[number] = match.word_counts[number]
                bigrams_left[number] = match.bigram_counts[number]
            word_hits = bigram_hits = subsequence_hits = length = last_word = 0
            for pick in range(own[extract], own[extract + 1]):
                start, end = starts[picks[pick]], starts[picks[pick] + 1]
                if start < end:
                    # Bigrams run across sentences.
                    match.bigrams[start] = _bigram(match.bigram_table, last_word, words[start])
                    word_hits += _take(words_left, words, start, end)
                    bigram_hits += _take(bigrams_left, match.bigrams, start, end)
                    length += end - start
                    last_word = words[end - 1]
            for strip in range(len(strip_starts)):
                union = unions[extract * len(strip_starts) + strip]
                while union:
                    # A word counts no more often than the extract has it.
                    word = reference[strip_starts[strip] + trailing_zeros(union)]
                    subsequence_hits += words_left[word] < match.word_counts[word]
                    words_left[word] += 1
                    union &= union - 1
            row = alternative * each + extract
            counts[row, 0], counts[row, 1] = word_hits, bigram_hits
            counts[row, 2], counts[row, 3] = subsequence_hits, length


@subroutine
def _try_each(match: _Match, extract: Ints, size: int, best: Floats) -> None:
    """Raises `best` to half of ROUGE-1's and ROUGE-2's F1 with each sentence in the extract.

    `extract[1 : size + 1]` has the sentences chosen so far, in document order.
    """
    starts, words, bigrams, table = match.starts, match.words, match.bigrams, match.bigram_table
    words_left, bigrams_left = match.word_counts, match.bigram_counts
    word_hits = bigram_hits = 0  # of the chosen sentences, without the seams between them
    length = len(match.reference_words)
    trial, seams = zeros(size + 1), zeros(size)
    for at in range(1, size + 1):
        trial[at] = extract[at]
        start, end = starts[extract[at]], starts[extract[at] + 1]
        word_hits += _take(words_left, words, start, end)
        bigram_hits += _take(bigrams_left, bigrams, start + 1, end)
        length += end - start
    place = 0  # of the sentence on trial, among the chosen ones
    for sentence in range(len(starts) - 1):
        start, end = starts[sentence], starts[sentence + 1]
        trial[place] = sentence
        if place < size and trial[place + 1] == sentence:
            place += 1
        elif start < end:
            for at in range(size):
                last, first = starts[trial[at] + 1] - 1, starts[trial[at + 1]]
                seams[at] = _bigram(table, words[last], words[first])
            ones = word_hits + _take(words_left, words, start, end)
            twos = bigram_hits + _take(bigrams_left, bigrams, start + 1, end)
            twos += _take(bigrams_left, seams, np.int64(0), size)
            _put_back(bigrams_left, seams, np.int64(0), size)
            _put_back(words_left, words, start, end)
            _put_back(bigrams_left, bigrams, start + 1, end)
            both = length + end - start  # F1 is twice the hits over both lengths.
            best[sentence, 0] = max(best[sentence, 0], ones / both)
            best[sentence, 1] = max(best[sentence, 1], twos / max(both - 2, 1))
    for at in range(1, size + 1):
        start, end = starts[extract[at]], starts[extract[at] + 1]
        _put_back(words_left, words, start, end)
        _put_back(bigrams_left, bigrams, start + 1, end)


@kernel
def choose_greedily(documents: Corpus, references: Corpus, firsts: Ints, chosen: Ints) -> None:
    """Fills each row of `chosen` with sentences, for as long as ROUGE-1 + ROUGE-2 F1 rises.

    A document's references begin at its place in `firsts`, and each metric takes their best.
    """
    for document in range(len(chosen)):
        own = range(firsts[document], firsts[document + 1])
        matches = [_match(documents, document, references, number) for number in own]
        extract, best_score = zeros(chosen.shape[1] + 1), 0.0
        for size in range(chosen.shape[1]):
            scores = np.zeros((len(matches[0].starts) - 1, 2))
            for match in matches:
                _try_each(match, extract, size, scores)
            best = -1
            for sentence in range(len(scores)):
                score = scores[sentence, 0] + scores[sentence, 1]
                if score > best_score + _LEAST_GAIN:
                    best, best_score = sentence, score
            if best < 0:
                break
            chosen[document, size] = best
            at = size + 1
            while at > 1 and extract[at - 1] > best:
                extract[at] = extract[at - 1]
                at -= 1
            extract[at] = best
