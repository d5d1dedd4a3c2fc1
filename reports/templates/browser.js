// Text enters the page only as text nodes, never as HTML.
const byId = (id) => document.getElementById(id);
const documents = JSON.parse(byId("document-data").textContent);
const picker = byId("document");
let system = documents[0].extracts.length - 1;

function element(tag, children, properties = {}) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function showArticle(shown) {
  const extract = shown.extracts[system];
  const lines = shown.sentences.map((sentence, index) =>
    element("p", [
      element("small", [index + 1]),
      extract.indices.includes(index) ? element("mark", [sentence]) : sentence,
    ]),
  );
  if (shown.left_out) {
    lines.push(element("p", [`${shown.left_out} more sentences are left out.`], { className: "note" }));
  }
  const summary = extract.sentences.map((sentence) => element("p", [element("mark", [sentence])]));
  if (summary.length) summary.unshift(element("h4", ["Summary"]));
  const title = element("h4", [`Article ${shown.id}${shown.source ? ` (${shown.source})` : ""}`]);
  byId("article").replaceChildren(...summary, title, ...lines);
}

function showDocument() {
  const shown = documents[picker.value];
  byId("browser").style.visibility = shown ? "" : "hidden";
  if (!shown) return;
  byId("reference").replaceChildren(...shown.reference.map((line) => element("p", [line])));
  const rows = shown.extracts.map((extract, index) => {
    const choice = element("input", [], { type: "radio", name: "system", checked: index === system });
    choice.addEventListener("change", () => {
      system = index;
      showArticle(shown);
    });
    return element("tr", [
      element("td", [element("label", [choice, " ", extract.system])]),
      element("td", [extract.indices.map((place) => place + 1).join(", ")]),
      ...extract.scores.map((score) => element("td", [score.toFixed(2)], { className: "numeric" })),
    ]);
  });
  byId("extracts").replaceChildren(...rows);
  showArticle(shown);
}

function listDocuments() {
  const query = byId("search").value.toLowerCase();
  const holds = (text) => text.toLowerCase().includes(query);
  const options = documents.flatMap((each, index) =>
    [each.id, ...each.reference, ...each.sentences].some(holds)
      ? [new Option(each.reference[0].slice(0, 90), index)]
      : [],
  );
  picker.replaceChildren(...(options.length ? options : [new Option("No document matches", -1)]));
  showDocument();
}

function step(by) {
  picker.selectedIndex = (picker.selectedIndex + by + picker.length) % picker.length;
  showDocument();
}

picker.addEventListener("change", showDocument);
byId("search").addEventListener("input", listDocuments);
byId("previous").addEventListener("click", () => step(-1));
byId("next").addEventListener("click", () => step(1));
listDocuments();
