// The results shown, a page at a time, and everything about one of them.

const PAGE_SIZE = 25;
const listing = { rows: allRows, page: 0 };

/** @param {number} row */
function showDetail(row) {
  const text = (/** @type {string} */ name) => textAt(report.text[name], row);
  const checked = numberAt("rows_checked", row);
  const facts = [
    ["case", caseText(row) || "every axis at its default"],
    ["id", text("id")],
    ["change", text("change")],
    ["waiver", text("waiver")],
    ["checks", text("checks")],
    ["relative L2", errorText(numberAt("rel_l2", row))],
    ["worst row ÷ its budget", errorText(numberAt("budget_ratio", row))],
    ["rows checked", checked >= 0 ? `${withCommas(checked)} of ${withCommas(numberAt("rows_total", row))}` : ""],
    ["output hash", text("hash")],
    ["path", text("path")],
    ...text("kernels").split("\n").map((name) => ["kernel", name]),
  ].filter(([, value]) => value);
  byId("detail-title").replaceChildren(verdictLabel(verdictAt(row)), ` ${text("implementation")}`);
  byId("detail-body").replaceChildren(
    html("pre", {}, text("message")), spanTracks(row), table([], facts), commandLine(commandAt(row)));
  byId("detail").showModal();
}

/** @param {number} row */
function resultCells(row) {
  const message = firstLine(textAt(report.text.message, row));
  const change = textAt(report.text.change, row);
  return [
    html("span", {}, verdictLabel(verdictAt(row)), html("div", { class: "note" }, change)),
    textAt(report.text.implementation, row),
    html("span", {}, html("code", {}, caseText(row) || "(defaults)"), html("div", { class: "note" }, message)),
    errorText(numberAt("rel_l2", row)),
    errorText(numberAt("budget_ratio", row)),
    html("span", {}, copyButton(commandAt(row)), button("Details", () => showDetail(row))),
  ];
}

/** @param {number} page */
function turnTo(page) {
  const pages = Math.max(1, Math.ceil(listing.rows.length / PAGE_SIZE));
  listing.page = page;
  byId("previous").disabled = page === 0;
  byId("next").disabled = page === pages - 1;
  byId("page-number").value = `page ${withCommas(page + 1)} of ${withCommas(pages)}`;
  byId("result-table").replaceChildren(table(
    ["verdict", "implementation", "case", "relative L2", "budget ratio", "command"],
    listing.rows.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE).map(resultCells), "lllrrl"));
}

function startResultList() {
  byId("previous").addEventListener("click", () => turnTo(listing.page - 1));
  byId("next").addEventListener("click", () => turnTo(listing.page + 1));
  byId("close").addEventListener("click", () => byId("detail").close());
}

/** @param {number[]} rows */
function showResultList(rows) {
  const lengthOf = integersOf(axisNamed("kv_len"));
  const isNew = (/** @type {number} */ row) =>
    ["new failure", "too slow"].includes(textAt(report.text.change, row));
  /** Least first. @type {Record<string, (row: number) => number>} */
  const ranks = {
    verdict: (row) => lengthOf(row) - severities[verdictCodes[row]] * 2 ** 32 - +isNew(row) * 2 ** 48,
    budget_ratio: (row) => -Math.min(numberAt("budget_ratio", row), Number.MAX_VALUE) || 0,
    run: (row) => row,
  };
  const rank = allRows.map(ranks[byId("order").value]);
  listing.rows = rows.slice().sort((a, b) => rank[a] - rank[b]);
  turnTo(0);
}
