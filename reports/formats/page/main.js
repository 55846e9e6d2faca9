// Connects the views to the filters and to their own controls.

let shownRows = allRows;

showOverview();
showGrid();
startChart();
startHeatMap();
startResultList();
startFilters((rows) => {
  shownRows = rows;
  for (const show of [showChart, showHeatMap, showLocation, showBitMatrix, showResultList]) show(rows);
});
byId("chart").addEventListener("input", () => showChart(shownRows));
byId("heat-map").addEventListener("input", () => showHeatMap(shownRows));
byId("results").addEventListener("input", () => showResultList(shownRows));
addEventListener("resize", () => showChart(shownRows));
