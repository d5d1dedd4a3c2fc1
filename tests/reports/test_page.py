"""The HTML report, driven in headless Chromium."""

import html
import json
import re
import shutil
import subprocess

import pytest

from harness.reports.render import as_text
from harness.reports.text import printable
from tests.reports.runs import MARKUP, cells_of

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

DRIVER = """<script>
const errors = [];
addEventListener("error", (event) => errors.push(event.message));
addEventListener("load", () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((node) => node.textContent);
  const found = {};
  STEPS
  found.errors = errors;
  document.body.textContent = "FOUND" + JSON.stringify(found);
});
</script>"""


def drive(report, steps, folder):
    """Runs the steps once the page has loaded, and returns what they put in `found`."""
    page = folder / "report.html"
    driver = DRIVER.replace("STEPS", steps)
    page.write_text(as_text(report, "html").replace("<body>", f"<body>{driver}", 1), "utf-8")
    options = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={folder / 'profile'}",
    ]
    command = [CHROMIUM, *options, "--dump-dom", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    found = json.loads(html.unescape(re.search(r"<body>FOUND(.*)</body>", dom)[1]))
    assert found.pop("errors") == []
    return found


def test_tables_sort_plots_load_and_documents_can_be_browsed(typical, tmp_path):
    steps = """
      found.orders = [1, 2, 3].map(() => {
        all("#table-2 tr.sortable button")[1].click();
        return texts("#table-2 td:first-child");
      });
      found.plots = all("img").map((image) => image.naturalWidth > 0);
      found.outside = all("[src], [href]:not([href^='#'])")
        .filter((node) => !(node.src ?? node.href).startsWith("data:")).length;
      all("#next")[0].click();
      all("#extracts label").find((label) => label.textContent === " lead-3").click();
      found.marked = texts("#article mark");
      found.reference = texts("#reference p");
      found.matches = ["story-17", "no such words"].map((query) => {
        all("#search")[0].value = query;
        all("#search")[0].dispatchEvent(new Event("input"));
        return all("#document option").map((option) => option.value);
      });
    """
    found = drive(typical, steps, tmp_path)
    rows = cells_of(typical, "table-2").items()
    scores = {name + row["System"].marks: row["Measured R-1"].value for name, row in rows}
    ranked = sorted((name for name in scores if scores[name]), key=scores.get)
    unranked = [name for name in scores if not scores[name]]
    assert found["orders"] == [ranked[::-1] + unranked, ranked + unranked, list(scores)]
    assert found["plots"] == [True] * 4
    assert found["outside"] == 0
    second = typical.browser.documents[1]
    assert (found["marked"], found["reference"]) == (second.sentences[:3], second.reference)
    assert found["matches"] == [["17"], ["-1"]]


def test_text_stays_text(marked_up, tmp_path):
    steps = """
      found.title = document.title;
      found.images = all("img").map((image) => image.src.slice(0, 5));
      found.texts = [
        texts("#table-2 td:first-child"),
        texts("pre"),
        texts("#article mark"),
        texts("#extracts label").map((text) => text.trim()),
      ];
    """
    found = drive(marked_up, steps, tmp_path)
    assert found["title"] == printable(marked_up.title)
    assert set(found["images"]) == {"data:"}
    assert all(printable(MARKUP) in texts for texts in found["texts"])
