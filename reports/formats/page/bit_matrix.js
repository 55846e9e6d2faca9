// How often two implementations, or two split counts, gave the same bits for the same case.

const MOST_VARIANTS = 32;

/** @param {number} equal @param {number} compared @param {string} what */
function bitCell(equal, compared, what) {
  if (compared === 0) return "";
  const [symbol, tone] = equal === compared ? ["=", "good"] : ["≠", "differs"];
  const share = `${withCommas(equal)}/${withCommas(compared)}`;
  return html("span", { class: `cell ${tone}`, title: `${what}: ${share} bit-equal` }, `${symbol} ${share}`);
}

/** @param {number[]} shown */
function showBitMatrix(shown) {
  const { implementation, hash } = report.text;
  const splits = axisNamed("splits");
  const measured = shown.filter((row) => textAt(hash, row) !== "");
  const variants = [...groupRows(measured, (row) =>
    codeAt(implementation, row) * splits.values.length + codeAt(splits, row)).values()]
    .sort(([a], [b]) => codeAt(implementation, a) - codeAt(implementation, b) ||
                        compareValues(textAt(splits, a), textAt(splits, b)));
  const hidden = variants.splice(MOST_VARIANTS);
  const names = variants.map(([row]) => textAt(implementation, row) +
    (textAt(splits, row) === splits.default ? "" : ` splits=${textAt(splits, row)}`));

  // A case less its split count has a number, which indexes each variant's hashes.
  const unsplit = /** @type {number[]} */ (report.numbers.unsplit_case);
  const hashes = variants.map((rows) => {
    const byCase = new Int32Array(allRows.length).fill(-1);
    for (const row of rows) byCase[unsplit[row]] = codeAt(hash, row);
    return byCase;
  });
  /** @param {number} i @param {number} j */
  const cell = (i, j) => {
    if (j > i) return "";
    let [equal, compared] = [0, 0];
    for (const row of variants[i]) {
      const other = hashes[j][unsplit[row]];
      if (other < 0 || (i === j && Number.isNaN(numberAt("reruns_equal", row)))) continue;
      compared += 1;
      equal += i === j ? numberAt("reruns_equal", row) : +(other === codeAt(hash, row));
    }
    return bitCell(equal, compared, i === j ? `${names[i]}, rerun` : `${names[i]} and ${names[j]}`);
  };
  byId("bits").hidden = variants.length === 0;
  byId("bit-table").replaceChildren(matrix("", names.map((_, i) => `(${i + 1})`),
    names.map((name, i) => [`${name} (${i + 1})`, names.map((_, j) => cell(i, j))])));
  byId("bit-note").textContent =
    "Of the cases that both ran, those with the same output bits. The diagonal compares reruns. " +
    "Different bits are a failure only where the implementation promises the same." +
    (hidden.length > 0 ? ` Filter to see ${withCommas(hidden.length)} more.` : "");
}
