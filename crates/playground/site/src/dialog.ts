// A modal dialog, which leaves the page when it is closed.

import { type Child, button, element, icon } from "./viewer.js";

export function openDialog(title: string, ...children: Child[]): HTMLDialogElement {
  const close = button({ class: "square", "aria-label": "Close" }, () => dialog.close(), icon("cross"));
  const heading = element("div", { class: "title" }, element("h2", {}, title), close);
  const dialog = element("dialog", { "aria-label": title, closedby: "any" }, heading, ...children);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
