// The list of plugins, in which they are turned on and off, and moved.

import type { Member, Plugin, Server, Summary } from "./engine.js";
import { type Edit, movePlugin, moveWebhook, neighbour, switchPlugin } from "./server-edits.js";
import { type Child, button, element, icon, prose } from "./viewer.js";

/** Applies a control's edit to the scenario in the editor. */
export type Apply = (edit: (text: string) => Edit) => void;

export function drawPlugins({ server, scenarioCount }: Summary, apply: Apply): Child[] {
  if (!server) return [element("p", { class: "aside" }, "There is no server until the text in the editor starts one.")];

  const rows = [];
  for (const name of server.order) {
    const plugin = server.plugins.find((plugin) => plugin.name === name);
    if (plugin) rows.push(drawPlugin(server, plugin, apply));
  }
  const scope = scenarioCount > 1 ? " These controls change the first scenario." : "";
  const introduction = `The server goes down this list twice: first to mutate, and then to validate.${scope}`;
  return [element("p", { class: "aside" }, introduction), element("ol", {}, ...rows)];
}

function drawPlugin(server: Server, plugin: Plugin, apply: Apply): HTMLElement {
  const { name } = plugin;
  const mutating = server.mutating.find((place) => place.name === name);
  const validating = server.validating.find((place) => place.name === name);
  const isOn = mutating !== undefined || validating !== undefined;

  const box = element("input", { type: "checkbox", checked: isOn, "data-key": `switch-${name}` });
  box.addEventListener("change", () => apply((text) => switchPlugin(text, plugin, box.checked)));
  const row = element(
    "div",
    { class: "row" },
    element("label", {}, box, name),
    mutating ? element("span", { class: "badge change" }, "mutates") : null,
    validating ? element("span", { class: "badge quiet" }, "validates") : null,
  );
  if (isOn) {
    const canMove = (by: number) => neighbour(server, server.order, name, by) !== undefined;
    row.append(drawArrows(name, canMove, (by) => apply((text) => movePlugin(text, server, name, by))));
  }

  const purpose = element("p", { class: "aside" }, ...prose(plugin.purpose));
  const item = element("li", { class: isOn ? "on" : "off" }, row, purpose);
  const members = (mutating ?? validating)?.members ?? [];
  for (const [index, member] of members.entries()) {
    const memberRow = drawMember(member);
    // Validating webhooks are called at once, and a real server leaves the order of policies to chance.
    if (name === "MutatingAdmissionWebhook") memberRow.append(drawWebhookArrows(members, index, apply));
    item.append(memberRow);
  }
  return item;
}

function drawMember({ name, configuration }: Member): HTMLElement {
  const where = configuration ? element("span", { class: "aside" }, ...prose(` in \`${configuration}\``)) : null;
  return element("div", { class: "row member" }, element("span", {}, name, where));
}

function drawWebhookArrows(webhooks: Member[], index: number, apply: Apply): HTMLElement {
  const moved = webhooks[index];
  const move = (by: number) => {
    const passed = webhooks[index + by];
    if (moved && passed) apply((text) => moveWebhook(text, webhooks, moved, passed));
  };
  return drawArrows(moved?.name ?? "", (by) => webhooks[index + by] !== undefined, move);
}

function drawArrows(name: string, canMove: (by: number) => boolean, move: (by: number) => void): HTMLElement {
  const arrows = [-1, 1].map((by) => {
    const label = `Run ${name} ${by < 0 ? "earlier" : "later"}`;
    const attributes = { class: "square", "data-key": label, "aria-label": label, "aria-disabled": !canMove(by) };
    const onClick = () => {
      if (canMove(by)) move(by);
    };
    return button({ ...attributes, title: label }, onClick, icon(by < 0 ? "up" : "down"));
  });
  return element("span", { class: "arrows" }, ...arrows);
}
