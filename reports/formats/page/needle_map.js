// For a live server: the needles that came back, by their depth and the prompt's length.

/**
 * @typedef {object} NeedleSide One server's trials at one length
 * @property {number[][]} recalls For each depth: found, corrupted and missing
 * @property {number} first_token_seconds A median; 0 if unknown
 * @property {number} tokens_per_second
 *
 * @typedef {{row: number, tokens: number, server: ?NeedleSide, reference: ?NeedleSide}} NeedleLength
 * @typedef {{depths: number[], lengths: NeedleLength[]}} NeedleMap
 */

/** @param {NeedleLength} length @param {number} depth @param {number[] | undefined} counts */
function needleCell({ row, tokens }, depth, counts) {
  const [found, corrupted, missing] = counts ?? [0, 0, 0];
  const all = found + corrupted + missing;
  const label = `${counted(tokens, "token")}, depth ${depth}%: ` +
    (counts ? `${found} found, ${corrupted} corrupted, ${missing} missing` : "no answer");
  const tone = !counts ? "untested" : found === all ? "good" : 2 * found >= all ? "warn" : "bad";
  return button(counts ? `${found}/${all}${corrupted > 0 ? " ≈" : ""}` : "–", () => showDetail(row),
    { class: `cell ${tone}`, title: label, "aria-label": label });
}

/** @param {NeedleMap} map @param {"server" | "reference"} whose @returns {[string, Child[]][]} */
function needleRows({ depths, lengths }, whose) {
  if (whose === "reference" && lengths.every((length) => !length.reference)) return [];
  const lead = whose === "reference" ? "reference, " : "";
  const timings = (/** @type {"first_token_seconds" | "tokens_per_second"} */ name) =>
    lengths.map((length) => String(length[whose]?.[name] || ""));
  return [
    ...depths.map((depth, i) => [`${lead}depth ${depth}%`,
      lengths.map((length) => needleCell(length, depth, length[whose]?.recalls[i]))]),
    [`${lead}first token, s`, timings("first_token_seconds")],
    [`${lead}tokens/s`, timings("tokens_per_second")],
  ];
}

function showNeedleMap() {
  const map = report.needle_map;
  byId("needles").hidden = !map;
  // A server has no error to plot.
  byId("chart").hidden = Boolean(map);
  if (!map) return;
  byId("needle-table").replaceChildren(matrix("tokens", map.lengths.map(({ tokens }) => withCommas(tokens)), [
    ["verdict", map.lengths.map(({ row }) => verdictLabel(verdictAt(row)))],
    ...needleRows(map, "server"),
    ...needleRows(map, "reference"),
  ]));
}
