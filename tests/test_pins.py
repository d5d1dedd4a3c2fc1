import json

from tests.pins import PINS, agree, measure


def test_no_result_changes_without_a_new_version(tmp_path):
    pinned, found = json.loads(PINS.read_text()), measure(tmp_path)
    assert found.keys() == pinned.keys()
    assert [name for name in found if not agree(pinned[name], found[name])] == []
    assert {n: pin["code"] for n, pin in found.items()} == {
        n: pin["code"] for n, pin in pinned.items()
    }
