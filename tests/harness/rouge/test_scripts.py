import pyarrow as pa
import pytest

from harness.core.errors import InputError
from harness.metrics.rouge import check_script

ENGLISH = ["The council met on Monday and agreed to mend the harbour wall before winter."]


@pytest.mark.parametrize("form", [list, pa.array])
@pytest.mark.parametrize("profile", ["rouge-score", "perl"])
@pytest.mark.parametrize(
    ("documents", "script"),
    [
        ([["Совет решил починить стену."]], "Cyrillic"),
        ([["市议会周一开会。"]], "Han"),
        ([["Hội đồng đã họp và đồng ý sửa bức tường."]] * 10, "accented Latin"),
        ([["Die Reederei will den Reisenden das Geld für alle Fahrten zahlen."]] * 9, "Latin"),
        ([ENGLISH] * 50 + [["市议会开会。"]], "Han"),
        ([ENGLISH] * 5_000 + [["Совет решил починить стену."]] * 500, "Cyrillic"),
    ],
)
def test_other_scripts_are_refused_by_name(documents, script, profile, form):
    with pytest.raises(InputError, match=f"{script} script.*--rouge unicode"):
        check_script(form(documents), profile)
    check_script(form(documents), "unicode")


def test_names_and_symbols_in_english_pass():
    names = ["José Müller met Сергей Иванов and 李明 in São Paulo “for £5” 🙂."]
    for documents in ([names], [ENGLISH * 30 + names] * 100, [], [[]], [["1 + 2 € …"]]):
        check_script(documents, "rouge-score")


def test_each_real_article_passes_alone(real_articles):
    for sentences, highlights in real_articles:
        check_script([sentences], "rouge-score")
        check_script([highlights], "rouge-score")
