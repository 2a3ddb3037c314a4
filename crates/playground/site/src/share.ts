// Ways out of the page: a link, and a file.

import { type Address, pack, toFragment } from "./address.js";
import { openDialog } from "./dialog.js";
import { button, element } from "./viewer.js";

/**
 * This goes by words, since a text that does not parse can be shared too. kubectl prints `data` before `kind`, so a
 * Secret that was cut short does not say what it is.
 */
export function mayHoldSecret(text: string): boolean {
  if (/kind["']?\s*:\s*["']?(secret|TokenReview)|stringData/i.test(text)) return true;
  const dataKeys = text.match(/\bdata["']?\s*:/g) ?? [];
  const configMaps = text.match(/ConfigMap/g) ?? [];
  return dataKeys.length > configMaps.length;
}

export async function share(address: Address, text: string): Promise<void> {
  if (!mayHoldSecret(text)) return showLink(address, text);

  const warning =
    "The editor seems to hold a Secret. A link carries the whole text, so anyone who gets it can read the values, " +
    "and it stays in chats and in browsers' histories. Replace the values first, unless they are made up.";
  const goOn = () => {
    dialog.close();
    void showLink(address, text);
  };
  const dialog = openDialog(
    "This link would carry a Secret",
    element("p", {}, warning),
    element(
      "div",
      { class: "actions" },
      button({ class: "primary", autofocus: true }, () => dialog.close(), "Back to the editor"),
      button({}, goOn, "Make the link anyway"),
    ),
  );
}

async function showLink(address: Address, text: string): Promise<void> {
  const link = new URL(toFragment({ ...address, packedText: await pack(text) }), location.href).href;
  const field = element("input", { type: "text", readonly: true, value: link, "aria-label": "Link" });
  const status = element("p", { class: "aside", role: "status" });
  const copy = async () => {
    field.select();
    try {
      await navigator.clipboard.writeText(link);
      status.textContent = "The link is copied.";
    } catch {
      status.textContent = "The browser did not let the page copy. The link is selected, so you can.";
    }
  };
  openDialog(
    "Share",
    element("p", {}, "The link itself holds your text and your place in the trace. Nothing is uploaded."),
    element("div", { class: "actions" }, field, button({ class: "primary", autofocus: true }, copy, "Copy")),
    status,
  );
}

export function download(text: string): void {
  const url = URL.createObjectURL(new Blob([text], { type: "application/yaml" }));
  element("a", { href: url, download: "scenario.yaml" }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
