// Builds the page from nodes and text alone. Nothing is ever parsed as markup, so no name or
// message can become any.

/** @typedef {Node | string} Child */
/** @typedef {Record<string, string | number>} Attributes */

/** @param {string} id @returns {any} */
const byId = (id) => document.getElementById(id);

/** @template {Element} T @param {T} node @param {Attributes} attributes @param {Child[]} children */
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} text @param {() => void} action @param {Attributes} attributes */
function button(text, action, attributes = {}) {
  const node = html("button", { type: "button", ...attributes }, text);
  node.addEventListener("click", action);
  return node;
}

/** @param {string[]} header @param {Child[][]} rows @param {string} alignment An l or r a column */
function table(header, rows, alignment = "") {
  /** @param {string} tag @param {Child[]} cells */
  const line = (tag, cells) =>
    html("tr", {}, ...cells.map((cell, i) =>
      html(tag, alignment[i] === "r" ? { class: "number" } : {}, cell)));
  return html("table", {},
    html("thead", {}, line("th", header)), html("tbody", {}, ...rows.map((row) => line("td", row))));
}

/** @param {string} corner @param {string[]} columns @param {[string, Child[]][]} rows */
function matrix(corner, columns, rows) {
  const header = [corner, ...columns].map((name) => html("th", { scope: "col" }, name));
  return html("table", { class: "matrix" }, html("tr", {}, ...header),
    ...rows.map(([name, cells]) => html("tr", {},
      html("th", { scope: "row", title: name }, name), ...cells.map((cell) => html("td", {}, cell)))));
}

/** @param {string} command */
function copyButton(command) {
  const node = button("Copy", async () => {
    try {
      await navigator.clipboard.writeText(command);
      node.textContent = "Copied";
      setTimeout(() => (node.textContent = "Copy"), 1500);
    } catch {
      // Browsers keep the clipboard from pages served over plain HTTP, as CI artifacts often are.
      prompt("Copy this command:", command);
    }
  }, { title: "Copy the command that runs this again", "aria-live": "polite" });
  return node;
}

/** @param {string} command @param {Child[]} more */
function commandLine(command, ...more) {
  return html("div", { class: "command" }, html("code", {}, command), copyButton(command), ...more);
}

const commaFormat = new Intl.NumberFormat("en-US");
/** @param {number} number */
const withCommas = (number) => commaFormat.format(number);

/** @param {number} number @param {string} noun */
const counted = (number, noun) => `${withCommas(number)} ${noun}${number === 1 ? "" : "s"}`;

/** As suites spell it: 4096 is "4k". @param {number} number */
function shortCount(number) {
  if (number > 0 && number % 2 ** 20 === 0) return `${number / 2 ** 20}M`;
  return number > 0 && number % 1024 === 0 ? `${number / 1024}k` : withCommas(number);
}

/** @param {number} error */
function errorText(error) {
  if (Number.isNaN(error)) return "–";
  if (error === Infinity) return "not finite";
  return error === 0 || (error >= 0.01 && error < 1000) ? String(+error.toPrecision(3))
                                                        : error.toExponential(1);
}
