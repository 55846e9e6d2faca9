// What results can be filtered and tabulated by.

/** @typedef {{name: string, labels: string[], bucketOf: (row: number) => number}} Dimension */

const MOST_BUCKETS = 24;

/** Words first, as they came; then numbers, rising. @param {string} a @param {string} b */
function compareValues(a, b) {
  const [x, y] = [Number(a), Number(b)];
  return Number.isNaN(x) || Number.isNaN(y) ? +Number.isNaN(y) - +Number.isNaN(x) : x - y;
}

/** @param {string} name @param {Column} column @returns {Dimension} */
function textDimension(name, column) {
  const labels = column.values.map((value) => value || "(none)");
  return { name, labels, bucketOf: (row) => codeAt(column, row) };
}

/**
 * Too many numbers to show one by one are put in ranges that end at powers of two, or, if they lie
 * close together, in ranges of equally many.
 * @param {Axis} axis @returns {Dimension}
 */
function axisDimension(axis) {
  const codes = [...axis.values.keys()].sort((a, b) => compareValues(axis.values[a], axis.values[b]));
  const numbers = axis.values.map(Number);
  const octaveOf = (/** @type {number} */ code) => Math.ceil(Math.log2(numbers[code]));
  const spreadOut = new Set(codes.map(octaveOf)).size >= 6;
  const rangeSize = Math.ceil(codes.length / MOST_BUCKETS);
  let place = 0;
  const ranges = [...groupRows(codes, (code) => {
    if (rangeSize === 1 || Number.isNaN(numbers[code])) return axis.values[code];
    return spreadOut ? octaveOf(code) : Math.floor(place++ / rangeSize);
  }).values()];

  const buckets = new Int32Array(codes.length);
  ranges.forEach((range, bucket) => range.forEach((code) => (buckets[code] = bucket)));
  const spelled = (/** @type {number} */ code) =>
    axis.integer && !Number.isNaN(numbers[code]) ? shortCount(numbers[code]) : axis.values[code];
  const labels = ranges.map((range) =>
    spelled(range[0]) + (range.length > 1 ? `..${spelled(range[range.length - 1])}` : ""));
  return { name: axis.name, labels, bucketOf: (row) => buckets[codeAt(axis, row)] };
}

const implementationDimension = textDimension("implementation", report.text.implementation);

/** Only those in which results differ. */
const resultDimensions = [
  implementationDimension,
  textDimension("change", report.text.change),
  textDimension("failed check", report.text.failed_check),
].filter((dimension) => dimension.labels.length > 1);
const axisDimensions = report.axes.filter((axis) => axis.values.length > 1).map(axisDimension);
