// Runs the engine away from the page. The first message is the compiled module, and each later one a question.

import { answer, initSync } from "../generated/engine.js";

export type Reply = { answer: string } | { error: string };

function reply(question: string): Reply {
  try {
    return { answer: answer(question) };
  } catch (error) {
    return { error: String(error) };
  }
}

addEventListener("message", ({ data }: MessageEvent<WebAssembly.Module | string>) => {
  if (typeof data === "string") {
    postMessage(reply(data));
  } else {
    initSync({ module: data });
  }
});
