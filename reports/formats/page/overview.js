// What the page says of the whole run, whatever the filters.

const FINDINGS_OPEN = 4;

/** @param {Finding} finding */
function findingCard({ row, title, details, fails }) {
  const symbol = html("span", { class: toneOf(verdictAt(row)) }, SYMBOLS[verdictAt(row).name]);
  const heading = html("h3", {}, symbol, ` ${textAt(report.text.implementation, row)}: ${title}`);
  const standing = textAt(report.text.change, row);
  if (standing) heading.append(html("span", { class: `tag ${fails ? "bad" : "quiet"}` }, standing));
  const words = html("div", { class: "words" }, heading, ...details.map((text) => html("p", {}, text)));
  const card = html("article", { class: fails ? "finding fails" : "finding" }, words);
  words.append(html("p", {}, html("code", {}, firstLine(textAt(report.text.message, row)))));
  card.append(spanTracks(row), commandLine(commandAt(row), button("Details", () => showDetail(row))));
  return card;
}

/** @param {string} text */
function firstLine(text) {
  const line = text.split("\n", 1)[0].slice(0, 300);
  return line === text ? line : `${line} …`;
}

/** @param {Table} source */
function storedTable({ header, rows, alignment, omitted }) {
  const node = html("div", { class: "scroll", tabindex: 0 }, table(header, rows, alignment));
  if (omitted > 0) node.append(html("p", { class: "note" }, `And ${withCommas(omitted)} more.`));
  return node;
}

function showOverview() {
  document.title = `${report.headline} · ${report.subject}`;
  byId("subject").textContent = report.subject;
  byId("headline").textContent = report.headline;
  byId("headline").className = report.tone;
  byId("notices").append(...report.notices.map((notice) => html("li", {}, notice)));

  const cards = report.findings.map(findingCard);
  const failing = report.findings.filter((finding) => finding.fails).length;
  // Nothing harmless may come between the reader and what failed the run.
  const open = Math.min(FINDINGS_OPEN, report.tone === "bad" ? failing : cards.length);
  const folded = cards.splice(open);
  byId("findings").append(...cards);
  if (folded.length > 0) {
    const label = `${counted(folded.length, "more finding")}, ` +
                  `${failing > open ? failing - open : "none"} failing the run`;
    byId("findings").append(html("details", {}, html("summary", {}, label), ...folded));
  }
  byId("changes").append(...report.changes.map((change) =>
    html("details", change.fails ? { open: "" } : {},
      html("summary", change.fails ? { class: "bad" } : {}, change.title), storedTable(change))));
  for (const part of report.summary) byId("summary").append(html("h2", {}, part.title), storedTable(part));
}
