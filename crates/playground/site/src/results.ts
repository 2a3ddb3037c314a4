// The right half of the page: the trace, or a command's report, and what qualifies them.

import { type Address, TOOLS, type Tool } from "./address.js";
import type { Command, Diagnostic, Summary } from "./engine.js";
import { drawTerminal } from "./terminal.js";
import { type Data, type Place, Viewer, button, byId, drawWhatIf, element, prose, redraw } from "./viewer.js";

export interface ResultsListener {
  onMove: (place: Place) => void;
  onTool: (tool: Tool) => void;
  showLine: (line: number) => void;
  goToLine: (line: number) => void;
  restoreOrder: () => void;
}

const QUESTIONS: Record<Command, string> = {
  check:
    "Will these objects install, and will their pods be admitted? In a scenario, `given` is the cluster, and the " +
    "objects that the steps send are the release.",
  interactions: "Which results depend on the order of two plugins or webhooks, and is each webhook idempotent?",
  lint: "Are the policies and webhook configurations sound, before they meet a request?",
};

export class Results {
  #listener: ResultsListener;
  #viewer: Viewer;
  /** The last trace of this page. It stays while the text has a mistake, as it does between two keys. */
  data: Data | undefined;

  constructor(listener: ResultsListener) {
    this.#listener = listener;
    this.#viewer = new Viewer(byId("viewer"), {
      hasTitle: false,
      onMove: listener.onMove,
      onRequest: ({ line }) => {
        if (line) listener.showLine(line);
      },
    });
  }

  /** Forgets the last page's results. */
  clear(): void {
    this.data = undefined;
    byId("notices").replaceChildren(element("p", { class: "aside" }, "Starting the server…"));
    byId("viewer").replaceChildren();
    byId("report").replaceChildren();
    byId("output").scrollTop = 0;
  }

  show({ tool, place }: Address): void {
    const tabs = TOOLS.map((name) => {
      const attributes = { class: "tab", "data-key": name, "aria-pressed": String(name === tool) };
      return button(attributes, () => this.#listener.onTool(name), name === "trace" ? "Trace" : name);
    });
    redraw(byId("tools"), ...tabs, element("span", { class: "working" }, "Working…"));
    byId("viewer").hidden = tool !== "trace" || !this.data;
    byId("report").hidden = tool === "trace";
    if (this.data) this.#viewer.show(this.data, place);
  }

  setTrace(summary: Summary, data: Data): void {
    const error = summary.diagnostics.find((diagnostic) => diagnostic.level === "error");
    const isStale = error !== undefined && data.requests.length === 0;
    if (!isStale) this.data = data.scenarios.length > 0 ? data : undefined;

    const notices = [];
    if (error) notices.push(this.#drawError(error, isStale && this.data !== undefined));
    for (const refusal of summary.startupErrors) notices.push(notice("warn", "The server refuses to start", refusal));
    if (data.scenarios.some((scenario) => scenario.isWhatIf)) notices.push(this.#drawWhatIf(summary));
    redraw(byId("notices"), ...notices);
  }

  setReport(command: Command, report: string): void {
    const question = element("p", { class: "aside" }, ...prose(`\`kadmit ${command}\` asks: ${QUESTIONS[command]}`));
    byId("report").replaceChildren(question, drawTerminal(report, this.#listener.goToLine));
  }

  /** The engine has given no answer. */
  setFailure(message: string): void {
    this.clear();
    byId("notices").replaceChildren(notice("bad", "There is no answer", message));
  }

  #drawError({ line, message }: Diagnostic, showsOldTrace: boolean): HTMLElement {
    const title = line === undefined ? "This text cannot be run" : `Line ${line} has a mistake`;
    const box = notice("bad", title, message);
    if (showsOldTrace) box.append(element("p", { class: "aside" }, "The trace below is from before that."));
    return box;
  }

  #drawWhatIf({ server }: Summary): HTMLElement {
    const box = element("div", { class: "answer change" }, drawWhatIf());
    if (server?.difference) {
      box.append(
        element("p", { class: "aside" }, "From the real order to this one:"),
        drawTerminal(server.difference, this.#listener.goToLine),
        element("p", {}, button({ class: "plain" }, this.#listener.restoreOrder, "Restore the real order")),
      );
    }
    return box;
  }
}

function notice(tone: string, title: string, message: string): HTMLElement {
  const text = element("p", { class: "said" }, message);
  return element("div", { class: `answer ${tone}` }, element("h2", {}, title), text);
}
