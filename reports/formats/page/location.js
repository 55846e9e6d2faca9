// Where in the output the rows that are over budget lie: of one result, and of all those shown.

/** Each with its index in a span. A row of some gradients is a key, and of other outputs a query. */
const COORDINATES = Object.entries({ sequence: 0, head: 1, query: 2, key: 2 });
const LOCATION_BINS = 64;

/** @param {number} share */
const percent = (share) => `${100 * share}%`;

/** @param {Span} span @param {string} name @param {number} i */
const hasTrack = (span, name, i) => span.size[i] > 1 && (i < 2 || span.position === name);

/** Empty for a result within its budget. @param {number} row */
function spanTracks(row) {
  const span = report.spans[row];
  if (!span) return "";
  const tracks = COORDINATES.flatMap(([name, i]) => {
    const [least, most, size] = [span.least[i], span.most[i], span.size[i]];
    if (!hasTrack(span, name, i)) return [];
    const width = Math.max((most - least + 1) / size, 0.03);
    const worst = percent((span.worst[i] + 0.5) / size);
    const range = withCommas(least) + (most > least ? `..${withCommas(most)}` : "");
    return [
      html("span", { class: "quiet" }, name),
      svg("svg", { "aria-hidden": "true" },
        svg("rect", { x: percent(Math.min(least / size, 1 - width)), width: percent(width), y: 3, height: 8 }),
        svg("line", { x1: worst, x2: worst, y1: -2, y2: 16 })),
      html("span", {}, `${range} of ${withCommas(size)}`),
    ];
  });
  const output = span.output === "out" ? "" : ` of ${span.output}`;
  const caption = `${counted(span.rows, "row")}${output} over budget; the tick is the worst`;
  return tracks.length === 0 ? ""
    : html("div", { class: "tracks" }, ...tracks, html("p", { class: "quiet" }, caption));
}

/** How many spans cover each part of one coordinate. @param {Span[]} spans @param {number} i */
function coverage(spans, i) {
  const bins = new Array(LOCATION_BINS).fill(0);
  for (const { least, most, size } of spans) {
    const end = Math.min(Math.ceil((most[i] + 1) / size[i] * LOCATION_BINS), LOCATION_BINS);
    for (let bin = Math.floor(least[i] / size[i] * LOCATION_BINS); bin < end; bin++) bins[bin] += 1;
  }
  return bins;
}

/** @param {number[]} rows */
function showLocation(rows) {
  const over = rows.map((row) => report.spans[row]).filter(Boolean);
  const tracks = COORDINATES.flatMap(([name, i]) => {
    const spans = over.filter((span) => hasTrack(span, name, i));
    if (spans.length === 0) return [];
    const bars = coverage(spans, i).map((count, bin) => svg("rect", {
      x: percent(bin / LOCATION_BINS), width: percent(0.85 / LOCATION_BINS),
      y: percent(1 - count / spans.length), height: percent(count / spans.length),
    }));
    const first = spans.filter((span) => span.least[i] === 0).length;
    const last = spans.filter((span) => span.most[i] === span.size[i] - 1).length;
    return [
      html("span", { class: "quiet" }, name), svg("svg", { "aria-hidden": "true" }, ...bars),
      html("span", {}, `of ${counted(spans.length, "result")}, ${withCommas(first)} hit the first ` +
                       `and ${withCommas(last)} the last`),
    ];
  });
  byId("location").hidden = tracks.length === 0;
  byId("location-tracks").replaceChildren(html("div", { class: "tracks" }, ...tracks));
}
