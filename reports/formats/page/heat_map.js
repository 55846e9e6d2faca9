// The worst verdict for each pair of values of two dimensions.

const heatDimensions = [...new Set([implementationDimension, ...axisDimensions, ...resultDimensions])];

function startHeatMap() {
  for (const id of ["heat-rows", "heat-columns"]) {
    byId(id).append(...heatDimensions.map((dimension) => html("option", {}, dimension.name)));
  }
  const length = heatDimensions.findIndex((dimension) => dimension.name === report.length_axis);
  byId("heat-columns").selectedIndex = length >= 0 ? length : Math.min(1, axisDimensions.length);
}

/** @param {number[]} rows @param {[Dimension, number][]} place */
function heatCell(rows, place) {
  const counts = report.verdicts.map(() => 0);
  for (const row of rows) counts[verdictCodes[row]] += 1;
  const present = [...counts.keys()].filter((code) => counts[code] > 0)
    .sort((a, b) => severities[b] - severities[a]);
  // Some results declined among many that passed are no reason to call the cell untested.
  const shown = present.find((code) => report.verdicts[code].name !== "unsupported" ||
                                       report.verdicts[code].fails) ?? present[0];
  const verdict = report.verdicts[shown];
  const where = place.map(([dimension, bucket]) => `${dimension.name} ${dimension.labels[bucket]}`);
  const tally = present.map((code) => `${withCommas(counts[code])} ${report.verdicts[code].name}`);
  const label = `${where.join(", ")}: ${tally.join(", ")}`;
  const choose = () => {
    filterBy(place);
    byId("heat-table").querySelector("button").focus();
  };
  return button(`${SYMBOLS[verdict.name]} ${withCommas(counts[shown])}`, choose,
    { class: `cell ${toneOf(verdict)}`, title: label, "aria-label": label });
}

/** @param {number[]} rows */
function showHeatMap(rows) {
  const down = heatDimensions[byId("heat-rows").selectedIndex];
  const across = heatDimensions[byId("heat-columns").selectedIndex];
  const lines = [...groupRows(rows, down.bucketOf)].sort((a, b) => a[0] - b[0]);
  const columns = [...new Set(rows.map(across.bucketOf))].sort((a, b) => a - b);
  byId("heat-table").replaceChildren(matrix(across.name, columns.map((column) => across.labels[column]),
    lines.map(([line, ofLine]) => {
      const cells = groupRows(ofLine, across.bucketOf);
      return [down.labels[line], columns.map((column) => {
        const cell = cells.get(column);
        return cell ? heatCell(cell, [[down, line], [across, column]]) : "";
      })];
    })));
  byId("heat-legend").replaceChildren(...legendOf(rows));
}
