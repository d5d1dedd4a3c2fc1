import random
import re
from itertools import chain

import pytest
from nltk.stem.porter import PorterStemmer

from harness.metrics.rouge import tokenize
from harness.metrics.rouge.words import hash_of
from tests.harness.rouge.references import RELEASE, run_perl

SUFFIXES = """
    s es ies sses ss ed ied eed ing y e ll at bl iz ational tional enci ancy izer bly ally ently ely
    ously ization ation ator alism iveness fulness ousness ality ivity bility fully logy icate ative
    alize icity ical ful ness al ance ence er ic able ible ant ement ment ent sion tion ion ou ism
    ate ity ous ive ize
"""
IRREGULAR = "skies dying lying tying news howe proceed exceed succeed innings outing cannings"


@pytest.fixture(params=["invented", "real"])
def vocabulary(request):
    if request.param == "real":
        articles = request.getfixturevalue("real_articles")
        text = " ".join(chain.from_iterable(sentences for sentences, _ in articles))
    else:
        draw, suffixes = random.Random(0), SUFFIXES.split()
        text = IRREGULAR + "".join(
            " "
            + "".join(draw.choices("aeoyybtlswz1", k=draw.randrange(6)))
            + "".join(draw.choices(suffixes, k=draw.randrange(1, 4)))
            for _ in range(40_000)
        )
    words = sorted(set(re.findall("[a-z0-9]{4,}", text.lower())))
    assert len(words) > 20_000
    return words


def differences(words, profile, stems):
    rows = zip(words, tokenize([words], profile).ids.tolist(), stems, strict=True)
    return [(word, stem) for word, token, stem in rows if token != hash_of(stem)]


def test_equals_nltk(vocabulary):
    assert not differences(vocabulary, "rouge-score", map(PorterStemmer().stem, vocabulary))


def test_equals_the_perl_script(vocabulary, perl):
    lists = " ".join(path.read_text() for path in RELEASE.rglob("*.exc"))
    vocabulary = sorted(set(vocabulary) - set(lists.split()))  # WordNet overrules the stemmer.
    script = (RELEASE / "ROUGE-1.5.5.pl").read_text("latin-1")
    stemmer = script[script.index("local %step2list") :]
    loop = 'initialise(); while (<STDIN>) { chomp; print stem($_), "\\n" }'
    stems = run_perl("-e", stemmer + loop, input="\n".join(vocabulary)).splitlines()
    assert not differences(vocabulary, "perl", stems)
