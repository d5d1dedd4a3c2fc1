"""English function words, in a model-written list."""

from functools import cache

from harness.metrics.rouge import tokenize

_DETERMINERS = """
    a an the this that these those all any another both each either every few many more most much
    neither no none other own same several some such
"""
_PRONOUNS = """
    i me my myself we us our ours ourselves you your yours yourself yourselves he him his himself
    she her hers herself it its itself they them their theirs themselves who whom whose which what
    whoever whatever whichever anybody anyone anything everybody everyone everything nobody nothing
    somebody someone something
"""
_PREPOSITIONS = """
    about above across after against along amid among around as at before behind below beneath
    beside besides between beyond by despite down during except for from in inside into near of off
    on onto out outside over per since through throughout till to toward towards under until up upon
    via with within without
"""
_CONJUNCTIONS = """
    although and because but how if nor or so than though unless when whenever where whereas
    wherever whether while whilst why yet
"""
_AUXILIARIES = """
    am are be been being is was were do does did doing done have has had having can cannot could may
    might must ought shall should will would
"""
_ADVERBS = """
    again almost already also always else ever here however indeed instead just never not now often
    once only perhaps quite rather still then there therefore thus too very
"""
# What a tokenizer that splits at the apostrophe leaves of "it's", "didn't" and "did n't".
_CONTRACTION_PARTS = """
    s t d m n ll re ve aren couldn didn doesn don hadn hasn haven isn mustn shouldn wasn weren
    wouldn
"""

STOP_WORDS = frozenset(
    f"{_DETERMINERS}{_PRONOUNS}{_PREPOSITIONS}{_CONJUNCTIONS}{_AUXILIARIES}{_ADVERBS}"
    f"{_CONTRACTION_PARTS}".split()
)


@cache
def stop_ids() -> frozenset[int]:
    """As they stand in `Documents.words`."""
    return frozenset(tokenize([sorted(STOP_WORDS)]).ids.tolist())
