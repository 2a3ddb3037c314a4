// A report of the command line, with its colours. The engine has spelt out the control characters in users' text.

import { type Child, button, element, hangingIndent } from "./viewer.js";

const ESCAPE = "\u001b[";
const CLASSES: Record<string, string> = {
  "1m": "strong",
  "2m": "quiet",
  "4m": "strong",
  "31m": "bad",
  "32m": "good",
  "33m": "warn",
  "36m": "hint",
};

/** A place in the editor becomes a link to it. */
export function drawTerminal(report: string, goToLine: (line: number) => void): HTMLElement {
  const lines = report.trimEnd().replace(/^\n+/, "").split("\n");
  return element("div", { class: "terminal" }, ...lines.map((line) => drawLine(line, goToLine)));
}

function drawLine(line: string, goToLine: (line: number) => void): HTMLElement {
  const [first = "", ...styled] = line.split(ESCAPE);
  const drawn = element("div", { style: hangingIndent(line) }, ...withLinks(first, goToLine));
  let classes: string[] = [];
  for (const part of styled) {
    const code = part.slice(0, part.indexOf("m") + 1);
    classes = code === "0m" ? [] : [...classes, CLASSES[code] ?? ""];
    const text = part.slice(code.length);
    if (text) drawn.append(element("span", { class: classes.join(" ") }, ...withLinks(text, goToLine)));
  }
  return drawn;
}

function withLinks(text: string, goToLine: (line: number) => void): Child[] {
  return text.split(/scenario\.yaml:(\d+)(?::\d+)?/).map((part, index) => {
    const isLine = index % 2 === 1;
    return isLine ? button({ class: "plain" }, () => goToLine(Number(part)), `line ${part}`) : part;
  });
}
