// Changes single values in a scenario's text. All the rest stays as it was written, comments included.

import { type Node, type YAMLMap, isMap, isNode, isScalar, parseAllDocuments, stringify } from "yaml";

/** A control cannot do its work on this text. The message is for the reader. */
export class EditError extends Error {}

export interface Replacement {
  from: number;
  to: number;
  insert: string;
}

/** The first scenario of a text. */
export function parseScenario(text: string): YAMLMap {
  const document = parseAllDocuments(text, { uniqueKeys: false }).find((document) => isMap(document.contents));
  if (!document || document.errors.length > 0 || !isMap(document.contents)) {
    throw new EditError("Correct the mistake in the editor first.");
  }
  return document.contents;
}

/** The items of a list under `server`. */
export function serverList<Item>(text: string, key: string): Item[] {
  const list = parseScenario(text).getIn(["server", key], true);
  const items: unknown = isNode(list) ? list.toJSON() : [];
  return Array.isArray(items) ? items : [];
}

/** Sets a key under `server`, or removes it if the value is an empty list. */
export function setServerKey(text: string, key: string, value: string | unknown[]): string {
  const scenario = parseScenario(text);
  const server = scenario.get("server", true);
  const isRemoved = value.length === 0;
  const hasOtherKeys = isMap(server) && server.items.some((pair) => !isKeyed(pair.key, key));
  if (hasOtherKeys) {
    return isRemoved ? removeKey(text, server, key) : setKey(text, server, key, ` ${print(value, server)}`);
  }

  if (isRemoved) return removeKey(text, scenario, "server");
  const written = scenario.flow ? ` ${print({ [key]: value }, scenario)}` : `\n  ${key}: ${print(value, scenario)}`;
  return setKey(text, scenario, "server", written);
}

/** The replacements must not overlap. */
export function applyAll(text: string, replacements: Replacement[]): string {
  let result = text;
  for (const { from, to, insert } of replacements.toSorted((one, other) => other.from - one.from)) {
    result = result.slice(0, from) + insert + result.slice(to);
  }
  return result;
}

/** Where a node is written, without the line break that ends it. */
export function rangeOf(text: string, node: unknown): { from: number; to: number } {
  const [from = 0, end = 0] = (node as Node).range ?? [];
  return { from, to: from + text.slice(from, end).trimEnd().length };
}

/** A map in braces may be JSON, and must then stay JSON. */
function print(value: unknown, parent: YAMLMap): string {
  if (parent.flow) return JSON.stringify(value);
  return stringify(value, { collectionStyle: "flow", flowCollectionPadding: false, lineWidth: 0 }).trimEnd();
}

/** `written` is all that follows the colon. */
function setKey(text: string, map: YAMLMap, key: string, written: string): string {
  const entry = (map.flow ? `"${key}":` : `${key}:`) + written;
  const range = entryRange(text, map, key);
  if (range) return applyAll(text, [{ ...range, insert: entry }]);

  const later = map.items.find((pair) => ["stubs", "given", "steps"].some((name) => isKeyed(pair.key, name)));
  const { from } = rangeOf(text, (later ?? map.items[0])?.key);
  const separator = map.flow ? ", " : `\n${" ".repeat(from - lineStart(text, from))}`;
  return applyAll(text, [{ from, to: from, insert: entry + separator }]);
}

function removeKey(text: string, map: YAMLMap, key: string): string {
  const range = entryRange(text, map, key);
  if (!range) return text;
  // A key whose value is null counts as absent.
  if (map.flow) return setKey(text, map, key, " null");

  const lineEnd = text.indexOf("\n", range.to);
  const to = lineEnd < 0 ? text.length : lineEnd + 1;
  return applyAll(text, [{ from: lineStart(text, range.from), to, insert: "" }]);
}

function entryRange(text: string, map: YAMLMap, key: string): { from: number; to: number } | undefined {
  const pair = map.items.find((pair) => isKeyed(pair.key, key));
  if (!pair) return undefined;
  return { from: rangeOf(text, pair.key).from, to: rangeOf(text, pair.value ?? pair.key).to };
}

function isKeyed(node: unknown, key: string): boolean {
  return isScalar(node) && node.value === key;
}

function lineStart(text: string, position: number): number {
  return text.lastIndexOf("\n", position - 1) + 1;
}
