"""What the sentence splitter takes for an abbreviation, in model-written lists.

None is also an everyday word, as the splitter cannot tell "Sat." from "sat.".
"""

_TITLES = """
    mr mrs ms mx messrs mme mlle dr drs prof hon rev revd fr msgr sr jr snr jnr st ste pres gov govs
    sen sens rep reps atty supt insp det gen brig maj col lt lieut capt cmdr cdr adm sgt cpl pvt pfc
    spc ofc asst dep
"""
_DATES = "jan feb apr jun jul aug sep sept oct nov dec tue tues thu thur thurs fri"
_PLACES = """
    ave blvd rd ln hwy pkwy rte mt ft sq bldg ala ariz calif colo conn fla ga kan kans ky md mich
    minn mo mont neb nev okla tenn tex va vt wis wyo
"""
_FIRMS = "inc corp co cos ltd bros plc llc dept govt univ assn assoc intl natl"
_SCHOLARLY = """
    al approx avg ca cf ch chap eds eq eqn eqs esp etc excl ibid incl misc pp resp sp spp ssp subsp
    subsec suppl viz vol vols vs wt
"""
_LEGAL = "cir ct cl stat supp subd subpar subch amdt const"
_OTHER_LANGUAGES = "bzw usw vgl ggf evtl inkl sog nr abs bspw mio mrd sra srta dra dott dhr mevr"

ABBREVIATIONS = frozenset(
    f"{_TITLES} {_DATES} {_PLACES} {_FIRMS} {_SCHOLARLY} {_LEGAL} {_OTHER_LANGUAGES}".split()
)

# Everyday words that are abbreviations only before a number: "No. 1", "Fig. 2".
_NUMBERED = "no nos fig figs art sec secs para ref refs tab mar prop apt op est max min rs pt ver"
BEFORE_A_NUMBER = frozenset(_NUMBERED.split())

# Besides function words, these show that an abbreviation has also ended a sentence.
_OPENERS = """
    according additionally asked earlier finally furthermore last later meanwhile moreover
    nevertheless today
"""
OPENERS = frozenset(_OPENERS.split())
