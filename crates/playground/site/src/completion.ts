// Finds where in a scenario or an object the cursor is, and offers what the engine's schemas have there.

import type { CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import { isMap, isPair, isScalar, parseAllDocuments, visit } from "yaml";
import type { Cursor, Engine } from "./engine.js";

/** It takes the place of the word that is being typed, so that the text parses. */
const MARKER = "kadmit-cursor";
/** A longer text would take too long to parse at each key. */
const SIZE_LIMIT = 200_000;
const OBJECT_KEYS = ["given", "create", "update", "patch", "apply", "delete", "get", "connect"];

export async function complete(
  context: CompletionContext,
  engine: Engine,
  release: string | undefined,
): Promise<CompletionResult | null> {
  const word = context.matchBefore(/"?[\w./-]*/);
  const { doc } = context.state;
  if (!word || (word.text === "" && !context.explicit) || word.text === "-" || doc.length > SIZE_LIMIT) return null;

  const before = doc.sliceString(0, word.from);
  const after = doc.sliceString(word.to).replace(/^[\w./-]*/, "");
  const isKey = !/:[ \t]+$/.test(before);
  const colon = isKey && !after.startsWith(":") ? ": " : "";
  const cursor = findMarker(before + MARKER + colon + after, isKey);
  if (!cursor) return null;

  const found = await engine.ask("completions", { ...cursor, release }).catch(() => []);
  const options = found.map(({ label, detail, info }) => ({
    label,
    detail,
    info: info || undefined,
    apply: label + colon,
  }));
  return { from: word.from, options, validFor: /^"?[\w./-]*$/ };
}

function findMarker(text: string, isKey: boolean): Cursor | undefined {
  let cursor: Cursor | undefined;
  for (const document of parseAllDocuments(text)) {
    visit(document, {
      Scalar(_, scalar, ancestors) {
        if (scalar.value === MARKER) cursor = describe(ancestors, isKey);
      },
    });
  }
  return cursor;
}

/** `ancestors` lead from the document to the marker. */
function describe(ancestors: readonly unknown[], isKey: boolean): Cursor {
  const cursor: Cursor = { path: [], isKey };
  for (const node of ancestors) {
    if (isPair(node) && isScalar(node.key) && node.key.value !== MARKER) cursor.path.push(String(node.key.value));
    if (!isMap(node) || cursor.object) continue;

    const object = { apiVersion: written(node.get("apiVersion")), kind: written(node.get("kind")) };
    const isScenario = object.kind === "Scenario" || object.apiVersion.startsWith("kadmit");
    const isUnderObjectKey = cursor.path[0] !== "stubs" && OBJECT_KEYS.includes(cursor.path.at(-1) ?? "");
    if (cursor.path.length === 0 ? !isScenario : isUnderObjectKey) {
      cursor.object = object;
      cursor.path = [];
    }
  }
  return cursor;
}

function written(value: unknown): string {
  return typeof value === "string" && value !== MARKER ? value : "";
}
