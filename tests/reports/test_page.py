"""The HTML report, driven in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from harness.reports.render import as_text
from harness.reports.text import printable
from tests.reports.runs import MARKUP, cells_of

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

# The page lies in a frame, which can be narrower than Chromium's narrowest window.
DRIVER = """<iframe src="report.html" width="1280" height="700" frameborder="0"></iframe><script>
const frame = document.querySelector("iframe"), found = {errors: []};
const loaded = () => new Promise((done) => frame.addEventListener("load", done, {once: true}));
const all = (selector) => [...frame.contentDocument.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((node) => node.textContent);
const box = (selector) => all(selector)[0].getBoundingClientRect();
const choose = (selector, text) => {
  const [control] = all(selector);
  control.value = [...control.options ?? []].find((each) => each.text === text)?.value ?? text;
  for (const kind of ["input", "change"]) control.dispatchEvent(new Event(kind));
};
loaded().then(async () => {
  frame.contentWindow.addEventListener("error", (event) => found.errors.push(event.message));
  STEPS
}).catch((error) => found.errors.push(`${error}`))
  .then(() => (document.body.textContent = "FOUND" + JSON.stringify(found)));
</script>"""


def drive(report, steps, folder):
    """Runs the steps once the page has loaded, and returns what they put in `found`."""
    (folder / "report.html").write_text(as_text(report, "html"), "utf-8")
    (folder / "elsewhere.html").write_text("elsewhere")
    (folder / "driver.html").write_text(DRIVER.replace("STEPS", steps), "utf-8")
    options = [
        "--headless",
        *["--no-sandbox"] * (os.geteuid() == 0),
        "--disable-gpu",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--allow-file-access-from-files",
        "--virtual-time-budget=20000",
        f"--user-data-dir={folder / 'profile'}",
    ]
    command = [CHROMIUM, *options, "--dump-dom", (folder / "driver.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    found = json.loads(html.unescape(re.search(r"<body>FOUND(.*)</body>", dom)[1]))
    assert found.pop("errors") == []
    return found


def test_it_fits_a_phone_a_tablet_and_a_desk(typical, tmp_path):
    steps = """
      for (const width of [390, 900, 1280]) {
        frame.width = width;
        const page = frame.contentDocument.documentElement;
        const scroller = all("#table-2")[0].parentElement;
        scroller.scrollLeft = 10000;
        const [systems, article] = [all("#extracts")[0].closest(".scroll"), all("#article")[0]]
          .map((node) => node.getBoundingClientRect());
        found[width] = {
          sideways: page.scrollWidth - page.clientWidth,
          hidden: scroller.getBoundingClientRect().left - box("#table-2 td").left,
          names: box("#table-2 td").width / width,
          evidence: box("#claims td:last-child").width,
          apart: systems.right <= article.left || systems.bottom <= article.top,
        };
      }
    """
    for width, found in drive(typical, steps, tmp_path).items():
        assert found["sideways"] == 0, width
        assert abs(found["hidden"]) < 1 and found["names"] < 0.5, width
        assert found["evidence"] > 200 and found["apart"], width


def test_two_systems_are_shown_and_back_returns_to_them(typical, tmp_path):
    steps = """
      const shown = () => ({
        controls: ["#system-a", "#system-b", "#document"].map((id) => all(id)[0].value),
        panes: texts("#summary-a h4, #summary-b h4, #article h4"),
      });
      found.opening = texts("#system-a :checked, #system-b :checked");
      choose("#system-a", "bertsumext");
      choose("#order", "where A leads most");
      found.order = all("#document option").map((option) => Number(option.value));
      frame.height = 200;
      all("#article")[0].scrollTop = 40;
      found.tops = [all("#article")[0].scrollTop];
      all("#next")[0].click();
      found.tops.push(all("#article")[0].scrollTop);
      found.summaries = ["a", "b"].map((side) => texts(`#summary-${side} p`));
      found.shades = all("#article .tag.a").map((tag) => tag.style.getPropertyValue("--shade"));
      found.before = shown();
      await new Promise((done) => setTimeout(done));
      frame.contentWindow.location.assign("elsewhere.html");
      await loaded();
      frame.contentWindow.history.back();
      await loaded();
      await new Promise((done) => setTimeout(done, 100));
      found.after = shown();
    """
    found, documents = drive(typical, steps, tmp_path), typical.browser.documents
    scores = [{each.system: each.scores[0] for each in doc.extracts} for doc in documents]
    gaps = [scores[row]["bertsumext"] - scores[row]["lead-3"] for row in found["order"]]
    second = documents[found["order"][1]]
    assert found["opening"][0].startswith("long-trans-extr") and found["opening"][1] == "lead-3"
    assert (gaps, found["tops"]) == (sorted(gaps, reverse=True), [40, 0])
    assert found["summaries"] == [[second.sentences[i] for i in (0, 1, 3)], second.sentences[:3]]
    shades = [*map(float, found["shades"])]
    assert (shades[0], shades[-1], shades) == (0.99, 0.1, sorted(shades, reverse=True))
    assert second.id in found["after"]["panes"][2]
    assert found["after"] == found["before"]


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
      choose("#system-a", "lead-3");
      found.hint = frame.contentWindow.getComputedStyle(all("th button")[0], "::after").content;
      found.marked = texts("#article mark");
      found.reference = texts("#reference p");
      found.matches = ["story-17", "no such words"].map((query) => {
        choose("#search", query);
        return all("#document option").map((option) => option.value);
      });
    """
    found = drive(typical, steps, tmp_path)
    rows = cells_of(typical, "table-2").items()
    scores = {name + row["System"].marks: row["Measured R-1"].value for name, row in rows}
    ranked = sorted((name for name in scores if scores[name]), key=scores.get)
    unranked = [name for name in scores if not scores[name]]
    assert found["orders"] == [ranked[::-1] + unranked, ranked + unranked, list(scores)]
    assert found["plots"] == [True] * 5
    assert "↕" in found["hint"]
    assert found["outside"] == 0
    second = typical.browser.documents[1]
    assert (found["marked"], found["reference"]) == (second.sentences[:3], second.reference)
    assert found["matches"] == [["17"], ["-1"]]


def test_text_stays_text(marked_up, tmp_path):
    steps = """
      found.title = frame.contentDocument.title;
      found.images = all("img").map((image) => image.src.slice(0, 5));
      found.texts = [
        texts("#table-2 td:first-child"),
        texts("pre"),
        texts("#article mark"),
        texts("#system-a option"),
      ];
    """
    found = drive(marked_up, steps, tmp_path)
    assert found["title"] == printable(marked_up.title)
    assert set(found["images"]) == {"data:"}
    assert all(printable(MARKUP) in texts for texts in found["texts"])
