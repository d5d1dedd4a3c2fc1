import pytest

from harness.options import RunOptions
from harness.registry import SUITES, SYSTEMS
from harness.run.contenders import contenders_of, make_system
from harness.suite import load_suite


def test_none_unsets_a_setting_unless_it_is_one_of_its_choices():
    changes = {"steps": "none", "decay": "none"}
    settings = make_system("hssas", SYSTEMS["hssas"], "small", changes).settings
    assert (settings.steps, settings.decay) == (None, "none")


@pytest.mark.parametrize("scale", ["demo", "small", "paper"])
@pytest.mark.parametrize("name", SUITES)
def test_every_variant_of_a_bundled_suite_runs_at_every_scale(name, scale):
    suite = load_suite(name)
    contenders = contenders_of(suite, RunOptions(), scale)
    assert [each.variant for each in contenders if each.variant] == suite.variants
