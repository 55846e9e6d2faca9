// Error against length: a panel for each implementation, all on the same scales.

const MOST_PANELS = 12;
const LEAST_PANEL_WIDTH = 380;
const NARROWEST_PANEL = 240;
const PANEL_GAP = 16;

/** @type {Record<string, string>} */
const BUDGET_NOTES = {
  rel_l2: "Budgets belong to rows, so the dashed line is a guide: the median of relative L2 ÷ " +
          "budget ratio near each length. For the exact rule, show the worst row ÷ its budget.",
  budget_ratio: "A result above the dashed line is over budget. One below it may fail another check.",
};

function startChart() {
  const searched = report.length_axis;
  const axes = report.axes.filter((axis) =>
    axis.name === searched || (axis.integer && axis.values.filter((value) => Number(value) > 0).length > 1));
  byId("chart-axis").append(...axes.map((axis) => html("option", {}, axis.name)));
  byId("chart-axis").value = searched;
}

/** @param {number[]} shown */
function showChart(shown) {
  const axis = axisNamed(byId("chart-axis").value);
  const measure = byId("chart-measure").value;
  const lengthOf = integersOf(axis);
  const ran = shown.filter((row) => verdictAt(row).name !== "unsupported");
  const rows = ran.filter((row) => lengthOf(row) > 0);
  const hasFailure = (/** @type {number[]} */ group) => +group.some((row) => verdictAt(row).fails);
  const groups = [...groupRows(rows, (row) => textAt(report.text.implementation, row))]
    .sort((a, b) => hasFailure(b[1]) - hasFailure(a[1]));
  const hidden = groups.splice(MOST_PANELS);

  // A page that is hidden or being printed may have no width.
  const room = Math.max(byId("chart-panels").clientWidth - 1, NARROWEST_PANEL) + PANEL_GAP;
  const across = Math.max(1, Math.min(groups.length, Math.floor(room / LEAST_PANEL_WIDTH)));
  const width = Math.floor(room / across) - PANEL_GAP;
  const budgets = measure === "rel_l2" ? rows.map(budgetAt) : [1];
  const errors = extentOf(rows.map((row) => numberAt(measure, row)).concat(budgets)
    .filter((error) => error >= LEAST_ERROR));
  const x = logScale(extentOf(rows.map(lengthOf)), 2, FRAME.left, width - FRAME.right);
  const y = logScale(errors.map((error) => Math.min(error, MOST_ERROR)), 10, FRAME.bottom, FRAME.top);
  const plot = { width, axis, measure, lengthOf, x, y };
  byId("chart-panels").replaceChildren(...groups.map(([name, group]) => chartPanel(plot, name, group)));
  byId("chart-legend").replaceChildren(...legendOf(rows), html("span", {}, "– – budget"));

  const notes = [rows.length > 0 ? `${BUDGET_NOTES[measure]} Choose a mark for details.` : "Nothing to draw."];
  if (rows.length < ran.length) {
    notes.push(`Not drawn: ${counted(ran.length - rows.length, "result")} with no number for ${axis.name}.`);
  }
  if (errors[1] > MOST_ERROR) notes.push("Errors beyond the scale are drawn at its top.");
  if (hidden.length > 0) notes.push(`Filter to see ${counted(hidden.length, "more implementation")}.`);
  byId("chart-note").textContent = notes.join(" ");
}
