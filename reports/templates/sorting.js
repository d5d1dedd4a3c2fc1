// A click on a heading sorts each group of rows; a second reverses, a third restores the order.
for (const heading of document.querySelectorAll("tr.sortable th")) {
  const numeric = heading.classList.contains("numeric");
  const orders = numeric ? ["descending", "ascending", null] : ["ascending", "descending", null];
  const groups = [...heading.closest("table").tBodies].map((body) => [
    body,
    [...body.querySelectorAll("tr.data")],
  ]);

  heading.addEventListener("click", () => {
    const order = orders[(orders.indexOf(heading.getAttribute("aria-sort")) + 1) % orders.length];
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    if (order) heading.setAttribute("aria-sort", order);
    const sign = order === "ascending" ? 1 : -1;

    const compare = (...rows) => {
      const [a, b] = rows.map((row) => row.cells[heading.cellIndex]);
      if (!numeric) return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
      // Rows without a figure go last, whichever the order.
      const missing = (a.dataset.value === undefined) - (b.dataset.value === undefined);
      return missing || sign * (a.dataset.value - b.dataset.value) || 0;
    };
    for (const [body, rows] of groups) body.append(...(order ? rows.toSorted(compare) : rows));
  });
}
