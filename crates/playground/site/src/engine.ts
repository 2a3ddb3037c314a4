// Asks the engine in its worker, one question at a time. `src/question.rs` is the other side.

import moduleUrl from "../generated/engine_bg.wasm?url";
import type { Data } from "./viewer.js";
import type { Reply } from "./worker.js";

export type Command = "check" | "interactions" | "lint";

export interface Cursor {
  release?: string;
  object?: { apiVersion: string; kind: string };
  path: string[];
  isKey: boolean;
}

interface Questions {
  trace: { asked: { text: string }; answer: { summary: Summary; viewer: Data } };
  expressions: { asked: { text: string }; answer: Diagnostic[] };
  report: { asked: { text: string; command: Command }; answer: string };
  scenario: { asked: { text: string }; answer: string | null };
  completions: { asked: Cursor; answer: { label: string; detail: string; info: string }[] };
}

export interface Summary {
  diagnostics: Diagnostic[];
  passed: boolean;
  isManifest: boolean;
  scenarioCount: number;
  startupErrors: string[];
  releases: string[];
  server: Server | null;
}

export interface Diagnostic {
  level: "error" | "failure" | "warning";
  line?: number;
  column?: number;
  message: string;
  hints?: string[];
}

export interface Server {
  version: string;
  whatIf: boolean;
  mutating: { name: string; members?: Member[] }[];
  validating: { name: string; members?: Member[] }[];
  plugins: Plugin[];
  order: string[];
  difference: string | null;
}

export interface Plugin {
  name: string;
  purpose: string;
  isOnByDefault: boolean;
}

/** A webhook, or a policy if it has no configuration. */
export interface Member {
  name: string;
  configuration?: string;
}

interface Job {
  question: string;
  signal: AbortSignal | undefined;
  resolve: (answer: string) => void;
  reject: (error: unknown) => void;
}

const TIME_LIMIT_SECONDS = 30;
/** An answer that is no longer wanted is awaited for this long, since a new worker costs more than most answers. */
const GRACE_MILLISECONDS = 500;

export class Engine {
  #module = WebAssembly.compileStreaming(fetch(moduleUrl));
  #worker: Worker | undefined;
  #waiting: Job[] = [];
  #isBusy = false;

  /** It rejects once `signal` is aborted, or with an error for the reader. */
  async ask<Name extends keyof Questions>(
    name: Name,
    asked: Questions[Name]["asked"],
    signal?: AbortSignal,
  ): Promise<Questions[Name]["answer"]> {
    const answer = await new Promise<string>((resolve, reject) => {
      this.#waiting.push({ question: JSON.stringify({ ask: name, ...asked }), signal, resolve, reject });
      void this.#work();
    });
    signal?.throwIfAborted();
    return JSON.parse(answer);
  }

  async #work(): Promise<void> {
    if (this.#isBusy) return;
    this.#isBusy = true;
    for (let job = this.#waiting.shift(); job; job = this.#waiting.shift()) {
      try {
        job.resolve(await this.#run(job));
      } catch (error) {
        job.reject(error);
      }
    }
    this.#isBusy = false;
  }

  async #run({ question, signal }: Job): Promise<string> {
    const worker = this.#worker ?? (await this.#startWorker());
    signal?.throwIfAborted();
    try {
      return await exchange(worker, question, signal);
    } catch (error) {
      // It is still working, or has stopped in the middle of something.
      worker.terminate();
      this.#worker = undefined;
      throw error;
    }
  }

  async #startWorker(): Promise<Worker> {
    const module = await this.#module.catch((error: unknown) => {
      throw new Error(`The engine could not be loaded (${String(error)}). Load the page again.`);
    });
    this.#worker = new Worker(new URL("worker.ts", import.meta.url), { type: "module" });
    this.#worker.postMessage(module);
    return this.#worker;
  }
}

async function exchange(worker: Worker, question: string, signal: AbortSignal | undefined): Promise<string> {
  const timers: ReturnType<typeof setTimeout>[] = [];
  const listening = new AbortController();
  const answer = new Promise<string>((resolve, reject) => {
    const fail = (why: string) => reject(new Error(`${why} The command line can take more than a browser can.`));
    worker.onmessage = ({ data }: MessageEvent<Reply>) => {
      if ("answer" in data) {
        resolve(data.answer);
      } else {
        fail(`The engine stopped (${data.error}).`);
      }
    };
    worker.onerror = () => reject(new Error("The engine could not be started. Load the page again."));
    timers.push(setTimeout(fail, TIME_LIMIT_SECONDS * 1000, `This takes over ${TIME_LIMIT_SECONDS} seconds.`));

    const giveUpSoon = () => timers.push(setTimeout(reject, GRACE_MILLISECONDS, signal?.reason));
    signal?.addEventListener("abort", giveUpSoon, { signal: listening.signal });
    worker.postMessage(question);
  });
  try {
    return await answer;
  } finally {
    listening.abort();
    for (const timer of timers) clearTimeout(timer);
  }
}
