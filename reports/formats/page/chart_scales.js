// The two logarithmic scales that the chart's panels share.

/** @typedef {{at: (value: number) => number, ticks: [number, string][]}} Scale */

/** The least and greatest of the finite, positive values. @param {number[]} values */
function extentOf(values) {
  let [least, most] = [Infinity, 0];
  for (const value of values) {
    if (!(value > 0 && value < Infinity)) continue;
    least = Math.min(least, value);
    most = Math.max(most, value);
  }
  return most > 0 ? [least, most] : [1, 1];
}

/**
 * Runs between whole powers of `base`, from pixel `from` to pixel `to`.
 * @param {number[]} extent @param {2 | 10} base @param {number} from @param {number} to
 * @returns {Scale}
 */
function logScale([least, most], base, from, to) {
  const log = base === 2 ? Math.log2 : Math.log10;
  const low = Math.floor(log(least));
  const high = Math.max(Math.ceil(log(most)), low + 1);
  const pixelsPerPower = (to - from) / (high - low);
  const step = Math.ceil((base === 2 ? 38 : 20) / Math.abs(pixelsPerPower));
  /** @type {[number, string][]} */
  const ticks = [];
  for (let power = Math.ceil(low / step) * step; power <= high; power += step) {
    const label = base === 2 ? shortCount(2 ** power) : power === 0 ? "1" : `1e${power}`;
    ticks.push([from + (power - low) * pixelsPerPower, label]);
  }
  // Values beyond the extent are drawn at its edge.
  const at = (/** @type {number} */ value) =>
    from + (Math.min(Math.max(log(value), low), high) - low) * pixelsPerPower;
  return { at, ticks };
}
