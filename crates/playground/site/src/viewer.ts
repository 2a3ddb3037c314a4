// The viewer is that of `kadmit explain --output html`, and lives with the other reports.

import "../../../report/src/html/page/theme.css";
import "../../../report/src/html/page/viewer.css";

export { drawWhatIf } from "../../../report/src/html/page/answer.js";
export type { Data, Place } from "../../../report/src/html/page/data.js";
export * from "../../../report/src/html/page/dom.js";
export { Viewer, placeFromText, placeToText } from "../../../report/src/html/page/viewer.js";
export { mark } from "../../../report/src/html/page/words.js";

/** An element of `index.html`. */
export function byId<Element extends HTMLElement = HTMLElement>(id: string): Element {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found as Element;
}
