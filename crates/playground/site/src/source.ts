// The left half of the page: the editor, the controls that write into it, and its mistakes.

import { complete } from "./completion.js";
import { Editor } from "./editor.js";
import type { Diagnostic, Engine, Summary } from "./engine.js";
import { drawPlugins } from "./plugins.js";
import { type Edit, setRelease } from "./server-edits.js";
import { button, byId, element, prose, redraw } from "./viewer.js";
import { EditError } from "./yaml-edits.js";

const MOST_DIAGNOSTICS_LISTED = 20;
const LEVELS = {
  error: { word: "Error", tone: "bad" },
  failure: { word: "Fails", tone: "bad" },
  warning: { word: "Warning", tone: "warn" },
};

export class Source {
  readonly editor: Editor;
  #engine: Engine;
  #summary: Summary | undefined;
  #release = byId<HTMLSelectElement>("release");

  constructor(engine: Engine, onEdit: () => void) {
    this.#engine = engine;
    this.editor = new Editor(
      byId("editor"),
      (context) => complete(context, engine, this.#summary?.server?.version),
      onEdit,
    );
    byId("show-editor").addEventListener("click", () => this.showPane("editor"));
    byId("show-plugins").addEventListener("click", () => this.showPane("plugins"));
    this.#release.addEventListener("change", () => {
      const release = this.#release.value;
      void this.apply((text) => setRelease(text, release));
    });
  }

  showPane(pane: "editor" | "plugins"): void {
    for (const name of ["editor", "plugins"]) {
      byId(name).hidden = name !== pane;
      byId(`show-${name}`).setAttribute("aria-pressed", String(name === pane));
    }
    this.#drawPlugins();
  }

  goToLine(line: number): void {
    this.showPane("editor");
    this.editor.goToLine(line);
  }

  say(text: string): void {
    redraw(byId("status"), ...(text ? prose(text) : []));
  }

  /** Makes a control's edit. Plain manifests have no place for it, so they first become a scenario. */
  async apply(edit: (text: string) => Edit): Promise<void> {
    const written = this.editor.text;
    try {
      const scenario = await this.#engine.ask("scenario", { text: written });
      if (scenario === null) throw new EditError("Correct the mistake in the editor first.");
      if (this.editor.text !== written) return;

      const { text, said } = edit(scenario);
      this.editor.replace(text);
      this.say(scenario === written ? said : `${said} For that, your manifests became a scenario. Undo reverts it.`);
    } catch (error) {
      this.say(error instanceof Error ? error.message : String(error));
      if (this.#summary) this.setSummary(this.#summary);
    }
  }

  setSummary(summary: Summary): void {
    this.#summary = summary;
    const chosen = summary.server?.version ?? this.#release.value;
    this.#release.replaceChildren(...summary.releases.map((release) => new Option(`Kubernetes ${release}`, release)));
    if (chosen) this.#release.value = chosen;
    this.#drawPlugins();
    this.setDiagnostics(summary.diagnostics);
  }

  setDiagnostics(diagnostics: Diagnostic[]): void {
    this.editor.mark(diagnostics);
    const listed = diagnostics.slice(0, MOST_DIAGNOSTICS_LISTED);
    redraw(byId("diagnostics"), ...listed.map((diagnostic) => this.#drawDiagnostic(diagnostic)));
  }

  #drawDiagnostic({ level, line, message, hints = [] }: Diagnostic): HTMLElement {
    const { word, tone } = LEVELS[level];
    return element(
      "li",
      {},
      element("span", { class: `badge ${tone}` }, word),
      line === undefined ? null : button({ class: "plain" }, () => this.goToLine(line), `line ${line}`),
      element("span", { class: "said" }, [message, ...hints].join("\n")),
    );
  }

  #drawPlugins(): void {
    if (!this.#summary || byId("plugins").hidden) return;
    redraw(byId("plugins"), ...drawPlugins(this.#summary, (edit) => void this.apply(edit)));
  }
}
