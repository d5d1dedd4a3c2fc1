import pytest

from harness.core.registry import SUITES
from harness.run.options import RunOptions
from harness.run.specs import specs_of
from harness.run.suite import load_suite
from tests.baselines.trained import make_system


def test_none_unsets_a_setting_unless_it_is_one_of_its_choices():
    changes = {"steps": "none", "decay": "none"}
    settings = make_system("hssas", "small", changes).settings
    assert (settings.steps, settings.decay) == (None, "none")


@pytest.mark.parametrize("scale", ["demo", "small", "paper"])
@pytest.mark.parametrize("name", SUITES)
def test_every_variant_of_a_bundled_suite_runs_at_every_scale(name, scale):
    suite = load_suite(name)
    specs = specs_of(suite, RunOptions(), scale, 3)
    assert [each.variant for each in specs if each.variant] == suite.variants
