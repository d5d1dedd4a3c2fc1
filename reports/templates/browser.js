// Text enters the page only as text nodes, never as HTML.
const byId = (id) => document.getElementById(id);
const documents = JSON.parse(byId("document-data").textContent);
const picker = byId("document");
const sides = ["a", "b"];
const controls = ["system-a", "system-b", "order", "search", "document"].map(byId);

function element(tag, children, properties = {}) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const extractOf = (shown, side) => shown.extracts[byId(`system-${side}`).value];
const gapIn = (shown) => extractOf(shown, "a").scores[0] - extractOf(shown, "b").scores[0];

function showSummary(shown, side) {
  const extract = extractOf(shown, side);
  const sentences = extract.sentences.length
    ? extract.sentences
    : extract.indices.map((index) => shown.sentences[index]);
  const scores = extract.scores.map((score) => score.toFixed(2)).join(" / ");
  byId(`summary-${side}`).replaceChildren(
    element("h4", [`${side.toUpperCase()}: ${extract.system}, ${scores}`]),
    ...sentences.map((sentence) => element("p", [sentence])),
  );
}

function articleLine(shown, sentence, index) {
  const extracts = sides.map((side) => extractOf(shown, side));
  const chosen = extracts.map((extract) => extract.indices.includes(index));
  const tags = sides.map((side, place) => {
    const tag = element("span", [chosen[place] ? side.toUpperCase() : ""], { className: `tag ${side}` });
    tag.style.setProperty("--shade", (extracts[place].shades[index] ?? 0) / 100);
    return tag;
  });
  const text = element(chosen.includes(true) ? "mark" : "span", [sentence]);
  return element("p", [element("small", [index + 1]), ...tags, element("span", [text])]);
}

function showDocument() {
  history.replaceState(controls.map((control) => control.value), "");
  const shown = documents[picker.value];
  byId("browser").style.visibility = shown ? "" : "hidden";
  if (!shown) return;
  byId("reference").replaceChildren(...shown.reference.map((line) => element("p", [line])));
  for (const side of sides) showSummary(shown, side);
  const rows = shown.extracts.map((extract) =>
    element("tr", [
      element("td", [extract.system]),
      element("td", [extract.indices.map((place) => place + 1).join(", ")]),
      ...extract.scores.map((score) => element("td", [score.toFixed(2)], { className: "numeric" })),
    ]),
  );
  byId("extracts").replaceChildren(...rows);

  const article = byId("article");
  const lines = shown.sentences.map((sentence, index) => articleLine(shown, sentence, index));
  if (shown.left_out) {
    lines.push(element("div", [`${shown.left_out} more sentences are left out.`], { className: "note" }));
  }
  const top = article.dataset.shown === picker.value ? article.scrollTop : 0;
  const title = element("h4", [`Article ${shown.id}${shown.source ? ` (${shown.source})` : ""}`]);
  article.replaceChildren(title, ...lines);
  article.dataset.shown = picker.value;
  article.scrollTop = top;
}

function listDocuments(kept) {
  const query = byId("search").value.toLowerCase();
  const holds = (text) => text.toLowerCase().includes(query);
  const sign = Number(byId("order").value);
  const options = [...documents.entries()]
    .filter(([, each]) => [each.id, ...each.reference, ...each.sentences].some(holds))
    .sort(([, first], [, second]) => sign * (gapIn(second) - gapIn(first)))
    .map(([index, each]) => {
      const gap = sign ? `${gapIn(each).toFixed(1)}: ` : "";
      return new Option(gap + each.reference[0].slice(0, 90), index, false, `${index}` === kept);
    });
  picker.replaceChildren(...(options.length ? options : [new Option("No document matches", -1)]));
  showDocument();
}

function step(by) {
  picker.selectedIndex = (picker.selectedIndex + by + picker.length) % picker.length;
  showDocument();
}

// The browser's own memory of the controls is off, as it would restore them and not the panes.
function restore() {
  const values = history.state ?? controls.map((control) => control.value);
  controls.forEach((control, place) => (control.value = values[place]));
  listDocuments(values.at(-1));
}

for (const side of sides) byId(`system-${side}`).addEventListener("change", () => listDocuments(picker.value));
picker.addEventListener("change", showDocument);
byId("order").addEventListener("change", () => listDocuments());
byId("search").addEventListener("input", () => listDocuments());
byId("previous").addEventListener("click", () => step(-1));
byId("next").addEventListener("click", () => step(1));
addEventListener("popstate", restore);
restore();
