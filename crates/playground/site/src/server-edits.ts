// What the controls do. Each writes into the scenario what a user could have typed, so the text is the whole state.

import { type YAMLMap, isMap, isSeq, visit } from "yaml";
import type { Member, Plugin, Server } from "./engine.js";
import { EditError, applyAll, parseScenario, rangeOf, serverList, setServerKey } from "./yaml-edits.js";

/** A new text, and what to tell the reader about it. */
export interface Edit {
  text: string;
  said: string;
}

interface Constraint {
  plugin: string;
  after?: string[];
  before?: string[];
}

const ENABLE = "--enable-admission-plugins";
const DISABLE = "--disable-admission-plugins";
const LEGACY = "--admission-control";

export function setRelease(text: string, release: string): Edit {
  return { text: setServerKey(text, "version", release), said: `\`server.version\` is now ${release}.` };
}

export function switchPlugin(text: string, plugin: Plugin, isOn: boolean): Edit {
  const { lists, others } = splitFlags(serverList(text, "flags"));
  for (const [flag, names] of lists) {
    const remaining = names.filter((name) => name !== plugin.name);
    lists.set(flag, remaining);
  }
  if (lists.has(LEGACY)) {
    if (isOn) lists.get(LEGACY)?.push(plugin.name);
  } else if (isOn !== plugin.isOnByDefault) {
    const flag = isOn ? ENABLE : DISABLE;
    lists.set(flag, [...(lists.get(flag) ?? []), plugin.name]);
  }

  const flags = [...others];
  for (const [flag, names] of lists) {
    if (names.length > 0 || flag === LEGACY) flags.push(`${flag}=${names.join(",")}`);
  }
  const said = `${plugin.name} is now ${isOn ? "on" : "off"}, by \`server.flags\`.`;
  return { text: setServerKey(text, "flags", flags), said };
}

/** The plugins that each of the three flags lists, and all other flags. */
function splitFlags(flags: unknown[]): { lists: Map<string, string[]>; others: string[] } {
  const lists = new Map<string, string[]>();
  const others = [];
  const rest = flags.map(String);
  for (let flag = rest.shift(); flag !== undefined; flag = rest.shift()) {
    const [name = "", value] = flag.split("=");
    if ([ENABLE, DISABLE, LEGACY].includes(name)) {
      const names = (value ?? rest.shift() ?? "").split(",").filter((plugin) => plugin !== "");
      lists.set(name, [...(lists.get(name) ?? []), ...names]);
    } else {
      others.push(flag);
    }
  }
  return { lists, others };
}

/** The nearest plugin before (-1) or after (1) this one that runs in a phase of its own. */
export function neighbour(server: Server, order: string[], plugin: string, by: number): string | undefined {
  const peers = order.filter((other) => sharePhase(server, plugin, other));
  return peers[peers.indexOf(plugin) + by];
}

/** Moves a plugin past its neighbour, with as few constraints as give that order. */
export function movePlugin(text: string, server: Server, plugin: string, by: number): Edit {
  const passed = neighbour(server, server.order, plugin, by);
  if (!passed) throw new EditError(`${plugin} cannot move any further.`);
  const order = server.order.filter((name) => name !== plugin);
  order.splice(order.indexOf(passed) + (by > 0 ? 1 : 0), 0, plugin);

  const usual = server.plugins.map(({ name }) => name);
  const areSwapped = (one: string, other: string) =>
    order.indexOf(one) < order.indexOf(other) !== usual.indexOf(one) < usual.indexOf(other);
  const moved = new Set([...serverList<Constraint>(text, "chain").map((entry) => entry.plugin), plugin]);
  for (const name of moved) {
    const unmovedPeers = order.filter((other) => !moved.has(other) && sharePhase(server, name, other));
    if (!unmovedPeers.some((other) => areSwapped(name, other))) moved.delete(name);
  }

  const constraints = [];
  for (const name of moved) {
    const constraint: Constraint = { plugin: name };
    const previous = neighbour(server, order, name, -1);
    const next = neighbour(server, order, name, 1);
    if (previous && (moved.has(previous) || areSwapped(name, previous))) constraint.after = [previous];
    if (next && (moved.has(next) || areSwapped(name, next))) constraint.before = [next];
    constraints.push(constraint);
  }
  const said = `${plugin} now runs ${by > 0 ? "after" : "before"} ${passed}.`;
  return { text: setServerKey(text, "chain", constraints), said };
}

export function restoreOrder(text: string): Edit {
  return { text: setServerKey(text, "chain", []), said: "The plugins run in a real server's order again." };
}

function sharePhase(server: Server, one: string, other: string): boolean {
  const phases = [server.mutating, server.validating].map((phase) => phase.map(({ name }) => name));
  return phases.some((names) => names.includes(one) && names.includes(other));
}

/** Moves a mutating webhook past another, in the ways that a real cluster allows. */
export function moveWebhook(text: string, webhooks: Member[], moved: Member, passed: Member): Edit {
  if (moved.configuration === passed.configuration) return swapInConfiguration(text, moved, passed);

  const order = [...new Set(webhooks.map((webhook) => webhook.configuration))];
  const from = order.indexOf(moved.configuration);
  const to = order.indexOf(passed.configuration);
  order[from] = passed.configuration;
  order[to] = moved.configuration;

  const replacements = [];
  const names = [];
  for (const [index, old = ""] of order.entries()) {
    const number = String((index + 1) * 10).padStart(String(order.length * 10).length, "0");
    const name = `${number}-${old.replace(/^\d+-/, "")}`;
    for (const configuration of findConfigurations(text, old)) {
      replacements.push({ ...rangeOf(text, configuration.getIn(["metadata", "name"], true)), insert: `"${name}"` });
    }
    names.push(`\`${name}\``);
  }
  const said = `Webhook configurations run in the order of their names, which are now ${names.join(", ")}.`;
  return { text: applyAll(text, replacements), said };
}

function swapInConfiguration(text: string, moved: Member, passed: Member): Edit {
  const webhooks = findConfigurations(text, moved.configuration ?? "")[0]?.get("webhooks");
  const items = isSeq(webhooks) ? webhooks.items.filter((item) => isMap(item)) : [];
  const [first, second] = items.filter((item) => item.get("name") === moved.name || item.get("name") === passed.name);
  if (!first || !second) throw new EditError("These two webhooks are not written in one list. Move them by hand.");

  const one = rangeOf(text, first);
  const other = rangeOf(text, second);
  const swapped = applyAll(text, [
    { ...one, insert: text.slice(other.from, other.to) },
    { ...other, insert: text.slice(one.from, one.to) },
  ]);
  return { text: swapped, said: `${moved.name} and ${passed.name} have changed places in their configuration.` };
}

/** Every object of that name, since a step may patch or delete a given one. */
function findConfigurations(text: string, name: string): YAMLMap[] {
  const found: YAMLMap[] = [];
  visit(parseScenario(text), {
    Map(_, map) {
      const isConfiguration = map.get("kind") === "MutatingWebhookConfiguration";
      if (isConfiguration && map.getIn(["metadata", "name"]) === name) found.push(map);
    },
  });
  if (found.length === 0) throw new EditError(`The name \`${name}\` is not written out. Change it by hand.`);
  return found;
}
