// Sorts, filters and folds a table that the page already holds.

function enliven(table) {
  const section = table.closest("section");
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const foldedRows = rows.filter((row) => !row.hidden).length;
  const filter = element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter" });
  const more = element("button", { className: "more" });
  let isFolded = true;

  function show() {
    const wanted = filter.value.trim().toLowerCase();
    let matches = 0;
    for (const row of rows) {
      const names = [...row.querySelectorAll(".name")].map((cell) => cell.textContent).join("\n");
      const fits = names.toLowerCase().includes(wanted);
      row.hidden = !fits || (++matches > foldedRows && isFolded);
    }
    more.hidden = matches <= foldedRows;
    more.textContent = isFolded ? `Show all ${matches}` : "Show fewer";
  }

  function sortBy(heading) {
    const isName = heading.classList.contains("name");
    const ascends = heading.ariaSort ? heading.ariaSort === "descending" : isName;
    const cell = (row) => row.cells[heading.cellIndex];
    const number = (row) => Number(cell(row).dataset.value ?? -Number.MAX_VALUE);
    const collator = new Intl.Collator("en", { numeric: true });
    const compare = isName
      ? (a, b) => collator.compare(cell(a).textContent, cell(b).textContent)
      : (a, b) => number(a) - number(b);
    rows.sort(ascends ? compare : (a, b) => compare(b, a));
    for (const other of heading.parentNode.cells) other.ariaSort = null;
    heading.ariaSort = ascends ? "ascending" : "descending";
    body.append(...rows);
    show();
  }

  for (const heading of table.tHead.rows[0].cells) {
    heading.replaceChildren(element("button", {}, heading.textContent));
    heading.onclick = () => sortBy(heading);
  }
  filter.oninput = show;
  more.onclick = () => {
    isFolded = !isFolded;
    show();
  };
  if (rows.length > foldedRows) {
    section.querySelector("header").append(element("div", { className: "controls" }, filter));
  }
  section.append(more);
  show();
}
