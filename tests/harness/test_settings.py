from harness.registry import SYSTEMS
from harness.run.contenders import make_system


def test_none_unsets_a_setting_unless_it_is_one_of_its_choices():
    changes = {"steps": "none", "decay": "none"}
    settings = make_system("hssas", SYSTEMS["hssas"], "small", changes).settings
    assert (settings.steps, settings.decay) == (None, "none")
