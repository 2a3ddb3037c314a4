// The fragment of the page's address, which a browser never sends anywhere.

import type { Command } from "./engine.js";
import { type Place, placeFromText, placeToText } from "./viewer.js";

export type Tool = "trace" | Command;
export const TOOLS: Tool[] = ["trace", "check", "interactions", "lint"];

export interface Address {
  /** A lesson's number, `manifests`, or empty for the first page. */
  page: string;
  tool: Tool;
  place: Place;
  /** The text of a shared link. The address never gets one by itself, since a browser keeps its history. */
  packedText?: string;
}

/** A link could otherwise unpack to a thousand times its size. */
const UNPACKED_LIMIT = 2 << 20;

export function readAddress(): Address {
  const parts = new URLSearchParams(location.hash.slice(1));
  return {
    page: parts.get("page") ?? "",
    tool: TOOLS.find((tool) => tool === parts.get("tool")) ?? "trace",
    place: placeFromText(parts.get("at") ?? ""),
    packedText: parts.get("text") ?? undefined,
  };
}

export function toFragment({ page, tool, place, packedText }: Address): string {
  const parts = new URLSearchParams();
  if (page) parts.set("page", page);
  if (tool !== "trace") parts.set("tool", tool);
  if (Object.values(place).some((part) => part !== undefined)) parts.set("at", placeToText(place));
  if (packedText !== undefined) parts.set("text", packedText);
  return `#${parts.toString().replaceAll("%2F", "/")}`;
}

export async function pack(text: string): Promise<string> {
  const compressed = new Blob([text]).stream().pipeThrough(new CompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(compressed).arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** It rejects for a text that is cut short, damaged or too large. */
export async function unpack(packed: string): Promise<string> {
  const binary = atob(packed.replaceAll("-", "+").replaceAll("_", "/"));
  const bytes = Uint8Array.from(binary, (character) => character.charCodeAt(0));
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      size += chunk.length;
      if (size > UNPACKED_LIMIT) throw new Error("the text is too large");
      controller.enqueue(chunk);
    },
  });
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")).pipeThrough(limit);
  return new Response(unpacked).text();
}
