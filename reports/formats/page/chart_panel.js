// One implementation's panel of the chart.

/**
 * @typedef {object} Plot What the panels share.
 * @property {number} width
 * @property {Axis} axis
 * @property {string} measure
 * @property {(row: number) => number} lengthOf
 * @property {Scale} x
 * @property {Scale} y
 */

/** In pixels. Errors that no logarithmic scale can hold have lanes above and below it. */
const FRAME = {
  left: 72, right: 52, noOutput: 24, notFinite: 40, top: 58, bottom: 238, tiny: 256, height: 298,
};
/** Marks of one verdict that fall in a square of this size are drawn once. */
const MARK_CELL = 4;
const THRESHOLDS_LABELLED = 3;
/** The scale stays within these, so that one wild result cannot flatten all the others. */
const [LEAST_ERROR, MOST_ERROR] = [1e-9, 1e9];

/** The shapes of SYMBOLS, as paths from a mark's centre. @type {Record<string, string>} */
const SHAPES = {
  pass: "m-2.2 0a2.2 2.2 0 1 0 4.4 0a2.2 2.2 0 1 0-4.4 0",
  drift: "m0-4l4 7h-8z",
  slow: "m0 4l4-7h-8z",
  inconclusive: "m-2.5-2c0-4 8-2 2.5 2v1.5m0 1.5v1.5",
  unsupported: "m-3 0h6",
  wrong: "m-3.5-3.5l7 7m0-7l-7 7",
  error: "m-3.5-3.5h7v7h-7z",
  crash: "m0-4.5l4.5 4.5l-4.5 4.5l-4.5-4.5z",
  hang: "m-4.5 0h9m-4.5-4.5v9",
};

/** @param {Plot} plot */
function panelFrame({ width, axis, x, y }) {
  const [left, right] = [FRAME.left - 8, width - FRAME.right + 8];
  /** @param {number} at @param {string} text */
  const side = (at, text) => svg("text", { x: left - 4, y: at + 4, "text-anchor": "end" }, text);
  /** @param {number} at @param {string} text */
  const below = (at, text, drop = 22) =>
    svg("text", { x: at, y: FRAME.tiny + drop, "text-anchor": "middle" }, text);
  /** @type {[number, string][]} */
  const lanes = [
    [FRAME.noOutput, "no output"], [FRAME.notFinite, "NaN, ∞"], [FRAME.tiny, `< ${LEAST_ERROR}`],
  ];
  const grid = x.ticks.map(([at]) => `M${at} ${FRAME.top}V${FRAME.bottom}`).join("") +
               y.ticks.map(([at]) => `M${left} ${at}H${right}`).join("");
  return [
    ...lanes.map(([at]) => svg("rect", { class: "lane", x: left, y: at - 7, width: right - left, height: 14 })),
    svg("path", { class: "grid", d: grid }),
    ...[...lanes, ...y.ticks].map(([at, text]) => side(at, text)),
    ...x.ticks.map(([at, text]) => below(at, text)),
    below((left + right) / 2, axis.name, 37),
  ];
}

/** The relative L2 at which a result's worst row would just meet its budget. @param {number} row */
const budgetAt = (row) => numberAt("rel_l2", row) / numberAt("budget_ratio", row);

/** One for each dtype. @param {Plot} plot @param {number[]} rows */
function budgetCurves({ width, measure, lengthOf, x, y }, rows) {
  if (measure === "budget_ratio") {
    return [{ name: "budget", points: [[FRAME.left, y.at(1)], [width - FRAME.right, y.at(1)]] }];
  }
  const dtype = axisNamed("dtype");
  const known = rows.filter((row) => budgetAt(row) > 0 && budgetAt(row) < Infinity);
  return [...groupRows(known, (row) => textAt(dtype, row))].map(([name, ofDtype]) => {
    const octaves = groupRows(ofDtype, (row) => Math.round(Math.log2(lengthOf(row))));
    const points = [...octaves.values()].map((octave) =>
      [x.at(median(octave, lengthOf)), y.at(median(octave, budgetAt))]);
    return { name, points: points.sort((a, b) => a[0] - b[0]) };
  });
}

/** Each is named in the margin, clear of the one above. @param {Plot} plot @param {number[]} rows */
function budgetLines(plot, rows) {
  const curves = budgetCurves(plot, rows)
    .map((curve) => ({ ...curve, last: curve.points[curve.points.length - 1] }))
    .sort((a, b) => a.last[1] - b.last[1]);
  let labelAt = 0;
  return curves.flatMap(({ name, points, last }) => {
    labelAt = Math.max(labelAt + 11, last[1] + 4);
    const padded = [[points[0][0] - 8, points[0][1]], ...points, [last[0] + 8, last[1]]];
    return [
      svg("polyline", { class: "budget", points: padded.join(" ") }),
      svg("text", { class: "label", x: plot.width - FRAME.right + 11, y: labelAt }, name),
    ];
  });
}

/** @param {number[]} rows @param {(row: number) => number} valueOf */
const median = (rows, valueOf) => new Float64Array(rows.map(valueOf)).sort()[rows.length >> 1];

/** Those that a search found, or else the shortest failure. @param {Plot} plot @param {number[]} rows */
function thresholdLines({ width, axis, lengthOf, x }, rows) {
  const failing = new Set(rows.filter((row) => verdictAt(row).fails));
  if (failing.size === 0) return [];
  const found = report.thresholds.filter((each) => each.axis === axis.name && failing.has(each.row));
  const values = found.length > 0 ? found.map((each) => each.value)
                                  : [extentOf([...failing].map(lengthOf))[0]];
  const distinct = [...new Set(values)].sort((a, b) => a - b);
  const named = distinct.slice(0, THRESHOLDS_LABELLED).map(withCommas).join("; ");
  const start = x.at(distinct[0]);
  const atLeft = start < width / 2;
  return [
    svg("path", { class: "threshold", d: distinct.map((value) => `M${x.at(value)} 2V${FRAME.tiny + 7}`).join("") }),
    svg("text", { class: "label bad", x: start + (atLeft ? 5 : -5), y: 11, "text-anchor": atLeft ? "start" : "end" },
      `${found.length > 0 ? "first bad" : "shortest failure"} ${named}` +
      (distinct.length > THRESHOLDS_LABELLED ? " …" : "")),
  ];
}

/** The least severe first, so that failures are drawn on top. @param {Plot} plot @param {number[]} rows */
function placeMarks({ measure, lengthOf, x, y }, rows) {
  /** @type {Map<number, {row: number, x: number, y: number}>} */
  const marks = new Map();
  for (const row of rows) {
    const error = numberAt(measure, row);
    const across = Math.round(x.at(lengthOf(row)));
    const down = Number.isNaN(error) ? FRAME.noOutput
      : error === Infinity ? FRAME.notFinite
      : error < LEAST_ERROR ? FRAME.tiny : Math.round(y.at(error));
    const cell = Math.floor(across / MARK_CELL) * FRAME.height + Math.floor(down / MARK_CELL);
    const key = cell * report.verdicts.length + verdictCodes[row];
    if (!marks.has(key)) marks.set(key, { row, x: across, y: down });
  }
  return [...marks.values()].sort((a, b) => severities[verdictCodes[a.row]] - severities[verdictCodes[b.row]]);
}

/** @param {Plot} plot @param {string} name @param {number[]} rows */
function chartPanel(plot, name, rows) {
  const marks = placeMarks(plot, rows);
  const paths = [...groupRows([...marks.keys()], (i) => verdictAt(marks[i].row))].map(([verdict, group]) =>
    svg("path", { class: `marks ${toneOf(verdict)}`, "data-verdict": verdict.name,
                  d: group.map((i) => `M${marks[i].x} ${marks[i].y}${SHAPES[verdict.name]}`).join("") }));
  const failed = rows.filter((row) => verdictAt(row).fails).length;
  const tally = `${failed > 0 ? withCommas(failed) : "none"} of ${withCommas(rows.length)} failed`;
  const drawing = svg("svg", { width: plot.width, height: FRAME.height, role: "img", "aria-label": `${name}: ${tally}` },
    ...panelFrame(plot), ...paths, ...budgetLines(plot, rows), ...thresholdLines(plot, rows));
  drawing.addEventListener("click", (event) => {
    const box = drawing.getBoundingClientRect();
    let [nearest, distance] = [-1, 10];
    for (const mark of marks) {
      const gap = Math.hypot(box.left + mark.x - event.clientX, box.top + mark.y - event.clientY);
      if (gap <= distance) [nearest, distance] = [mark.row, gap];
    }
    if (nearest >= 0) showDetail(nearest);
  });
  const figure = html("figure", {},
    html("figcaption", { title: name }, name, html("span", { class: "note" }, ` · ${tally}`)), drawing);
  figure.style.width = `${plot.width}px`;
  return figure;
}
