// Objects as lines of YAML: whole, as a diff, side by side, or with their authors.

import { button, element, hangingIndent } from "./dom.js";
import { count } from "./words.js";

/** @import { Line } from "./data.js" */

/** More lines than this are drawn only on request, so that a huge object does not stall the page. */
const LINES_AT_ONCE = 1000;
const SIGNS = { added: "+", removed: "−" };

/** @param {Line[]} lines */
export function wholeObject(lines) {
  return element("div", { class: "yaml" }, ...inBatches(lines, drawLine));
}

/**
 * The changed lines, and the keys that lead to them. The rest is folded.
 * @param {Line[]} lines
 */
export function foldedDiff(lines) {
  const isShown = changesAndTheirKeys(lines);
  /** @type {(Line | Line[])[]} */
  const rows = [];
  for (const [index, line] of lines.entries()) {
    const last = rows.at(-1);
    if (isShown[index]) {
      rows.push(line);
    } else if (Array.isArray(last)) {
      last.push(line);
    } else {
      rows.push([line]);
    }
  }
  const drawn = inBatches(rows, (row) => (Array.isArray(row) ? drawFold(row) : drawLine(row)));
  return element("div", { class: "yaml" }, ...drawn);
}

/**
 * A diff in two columns. Each line that a plugin, webhook or policy wrote names it.
 * @param {Line[]} lines
 * @param {string} leftTitle
 * @param {string} rightTitle
 */
export function sideBySide(lines, leftTitle, rightTitle) {
  const rows = inBatches(withNewAuthors(lines), ({ line, isNewAuthor }) => {
    const left = line.operation === "added" ? element("div", { class: "gap" }) : drawLine(line);
    const right = line.operation === "removed" ? element("div", { class: "gap" }) : drawLine(line);
    if (line.operation === "added" && isNewAuthor) right.append(drawAuthor(line));
    return element("div", { class: `pair ${line.operation ?? "same"}` }, left, right);
  });
  const titles = element("div", { class: "titles" }, element("b", {}, leftTitle), element("b", {}, rightTitle));
  return element("div", { class: "yaml" }, titles, ...rows);
}

/**
 * The object that a diff leads to, with the author at the start of each run of lines.
 * @param {Line[]} lines
 */
export function withAuthors(lines) {
  const kept = lines.filter((line) => line.operation !== "removed");
  const rows = inBatches(withNewAuthors(kept), ({ line, isNewAuthor }) => {
    const author = isNewAuthor ? drawAuthor(line) : element("span", {});
    const row = element("div", { class: "credited" }, author, drawText(line));
    row.classList.toggle("begins", isNewAuthor);
    row.classList.toggle("mutated", line.isMutated === true);
    return row;
  });
  return element("div", { class: "yaml" }, ...rows);
}

/** @param {Line[]} lines */
function withNewAuthors(lines) {
  return lines.map((line, index) => ({ line, isNewAuthor: line.by !== lines[index - 1]?.by }));
}

/** @param {Line} line */
function drawAuthor(line) {
  return element("span", { class: line.isMutated ? "author mutator" : "author" }, line.by ?? "");
}

/** @param {Line} line */
function drawLine(line) {
  const sign = element("span", { class: "sign" }, line.operation ? SIGNS[line.operation] : "");
  const text = drawText(line);
  return element("div", { class: `line ${line.operation ?? ""}` }, sign, text);
}

/** @param {Line} line */
function drawText({ text }) {
  return element("span", { class: "text", style: hangingIndent(text) }, text);
}

/** @param {Line[]} lines */
function drawFold(lines) {
  const [only] = lines;
  if (only && lines.length === 1) return drawLine(only);
  return drawMore(`⋯ ${count(lines.length, "unchanged line")}`, () => inBatches(lines, drawLine));
}

/**
 * A button that gives way to more rows.
 * @param {string} label
 * @param {() => HTMLElement[]} drawRows
 */
function drawMore(label, drawRows) {
  const unfold = () => {
    const rows = element("div", { tabindex: -1 }, ...drawRows());
    more.replaceWith(rows);
    rows.focus({ preventScroll: true });
  };
  const more = button({ class: "fold" }, unfold, label);
  return more;
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => HTMLElement} draw
 * @returns {HTMLElement[]}
 */
function inBatches(rows, draw) {
  const drawn = rows.slice(0, LINES_AT_ONCE).map(draw);
  const rest = rows.slice(LINES_AT_ONCE);
  if (rest.length > 0) drawn.push(drawMore(`⋯ ${count(rest.length, "more line")}`, () => inBatches(rest, draw)));
  return drawn;
}

/** @param {Line[]} lines */
function changesAndTheirKeys(lines) {
  const isShown = lines.map(() => false);
  /** @type {{ index: number, indent: number }[]} The lines that enclose the current one. */
  let enclosing = [];
  for (const [index, line] of lines.entries()) {
    // The dash of a list item stands in its key's column, and counts as half a level.
    const indent = line.text.search(/\S|$/) + (line.text.trimStart().startsWith("- ") ? 1 : 0);
    enclosing = enclosing.filter((outer) => outer.indent < indent);
    if (line.operation) {
      isShown[index] = true;
      for (const outer of enclosing) isShown[outer.index] = true;
    }
    enclosing.push({ index, indent });
  }
  return isShown;
}
