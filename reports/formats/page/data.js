// The run, as html_report.cpp writes it: one column for each field, and a result is a row number.

/**
 * @typedef {object} Column Each distinct value is stored once.
 * @property {string[]} values
 * @property {number[]} codes For each row, an index into `values`; empty if there is one value
 *
 * @typedef {Column & {name: string, default: string, integer: boolean}} Axis
 * @typedef {{name: string, fails: boolean, tested: boolean}} Verdict
 * @typedef {{title: string, header: string[], alignment: string, rows: string[][],
 *            omitted: number, fails: boolean}} Table
 * @typedef {{row: number, title: string, details: string[], fails: boolean}} Finding
 * @typedef {{axis: string, value: number, row: number}} Threshold
 * @typedef {{output: string, position: string, rows: number, least: number[], most: number[], worst: number[], size: number[]}} Span
 *
 * @typedef {object} Report
 * @property {string} subject
 * @property {string} headline
 * @property {"good" | "warn" | "bad"} tone
 * @property {string[]} notices
 * @property {Finding[]} findings
 * @property {Table[]} changes
 * @property {Table[]} summary
 * @property {string} length_axis The one searched, or else kv_len
 * @property {Threshold[]} thresholds
 * @property {?Grid} grid
 * @property {Verdict[]} verdicts From best to worst
 * @property {Axis[]} axes
 * @property {Record<string, Column>} text
 * @property {Record<string, (number | null)[]>} numbers Null without an output; -1 if not finite
 * @property {Record<number, Span>} spans Of the rows that are over budget
 */

/** @type {Report} */
const report = JSON.parse(byId("data").textContent);
const allRows = Array.from(report.numbers.verdict.keys());
const verdictCodes = /** @type {number[]} */ (report.numbers.verdict);

/** @param {Column} column @param {number} row */
const codeAt = (column, row) => (column.codes.length > 0 ? column.codes[row] : 0);
/** @param {Column} column @param {number} row */
const textAt = (column, row) => column.values[codeAt(column, row)];
/** @param {number} row */
const verdictAt = (row) => report.verdicts[verdictCodes[row]];
/** @param {string} name */
const axisNamed = (name) => /** @type {Axis} */ (report.axes.find((axis) => axis.name === name));

/** NaN where there was no output. @param {string} name @param {number} row */
function numberAt(name, row) {
  const number = report.numbers[name][row] ?? NaN;
  return number < 0 ? Infinity : number;
}

/** Reads an integer axis; NaN for a word such as `none`. @param {Axis} axis */
function integersOf(axis) {
  const numbers = axis.values.map(Number);
  return (/** @type {number} */ row) => numbers[codeAt(axis, row)];
}

/** The axes that are not at their default. @param {number} row */
function caseText(row) {
  return report.axes.filter((axis) => textAt(axis, row) !== axis.default)
    .map((axis) => `${axis.name}=${textAt(axis, row)}`).join(" ");
}

/** Commands are stored with a line feed in place of the case's text. @param {number} row */
const commandAt = (row) => textAt(report.text.command, row).replace("\n", () => caseText(row));

/** @type {Record<string, string>} */
const SYMBOLS = {
  pass: "○", drift: "△", slow: "▽", inconclusive: "?", unsupported: "–",
  wrong: "✕", error: "□", crash: "◇", hang: "+",
};

/** @param {Verdict} verdict */
function toneOf(verdict) {
  if (verdict.fails) return "bad";
  if (!verdict.tested) return "untested";
  return verdict.name === "pass" ? "good" : "warn";
}

/** Higher is worse. What was not tested never hides a drift, and no failure is ever hidden. */
const severities = report.verdicts.map((verdict, code) =>
  code + 100 * ["good", "untested", "warn", "bad"].indexOf(toneOf(verdict)));

/** @param {Verdict} verdict */
const verdictLabel = (verdict) =>
  html("span", { class: toneOf(verdict) }, `${SYMBOLS[verdict.name]} ${verdict.name}`);

/** @param {number[]} rows */
function legendOf(rows) {
  const present = new Set(rows.map((row) => verdictCodes[row]));
  return report.verdicts.filter((_, code) => present.has(code)).map(verdictLabel);
}

/** @template K @param {number[]} rows @param {(row: number) => K} keyOf */
function groupRows(rows, keyOf) {
  /** @type {Map<K, number[]>} */
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    const group = groups.get(key);
    if (group) group.push(row);
    else groups.set(key, [row]);
  }
  return groups;
}
