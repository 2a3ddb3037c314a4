// Joins the parts. The address says which page is open and what is looked at; the editor's text says all the rest.

import manifests from "../examples/manifests.yaml?raw";
import sidecar from "../examples/sidecar.yaml?raw";
import { type Address, readAddress, toFragment, unpack } from "./address.js";
import { Engine } from "./engine.js";
import { drawLesson, drawQuestion, drawSharedWelcome, drawSolution, drawWelcome, openCourse } from "./guide.js";
import { LESSONS, type Lesson, predict, prediction, withoutAnswers } from "./lessons.js";
import { Results } from "./results.js";
import { restoreOrder } from "./server-edits.js";
import { download, mayHoldSecret, share } from "./share.js";
import { Source } from "./source.js";
import { forget, load, save } from "./storage.js";
import { type Place, byId, redraw } from "./viewer.js";

export class Playground {
  #engine = new Engine();
  #source = new Source(this.#engine, () => this.#onEdit());
  #results = new Results({
    onMove: (place) => this.#onMove(place),
    onTool: (tool) => this.#go({ ...this.#address, tool }),
    showLine: (line) => this.#source.editor.showLine(line),
    goToLine: (line) => this.#source.goToLine(line),
    restoreOrder: () => void this.#source.apply(restoreOrder),
  });
  #address = readAddress();
  /** The page's text before any edit. */
  #original = "";
  /** The step of a lesson that is shown unless the address names a request. */
  #lessonStep: number | undefined;
  #work = new AbortController();

  async start(): Promise<void> {
    addEventListener("hashchange", () => void this.#followAddress());
    byId("open-course").addEventListener("click", () => openCourse(this.#address.page));
    byId("share").addEventListener("click", () => void share(this.#shownAddress(), this.#source.editor.text));
    byId("download").addEventListener("click", () => void this.#download());
    byId("reset").addEventListener("click", () => this.#reset());
    await this.#openPage();
  }

  get #lesson(): Lesson | undefined {
    return LESSONS.find((lesson) => String(lesson.number) === this.#address.page);
  }

  get #draftKey(): string {
    return `draft:${this.#address.page}:${this.#address.packedText ?? ""}`;
  }

  async #followAddress(): Promise<void> {
    const old = this.#address;
    this.#address = readAddress();
    if (this.#address.page !== old.page || this.#address.packedText !== old.packedText) return this.#openPage();
    if (!byId("results").hidden) this.#show(old);
  }

  #go(address: Address): void {
    const old = this.#address;
    this.#address = address;
    history.pushState(null, "", toFragment(address));
    this.#show(old);
  }

  #show(old: Address): void {
    this.#results.show(this.#shownAddress());
    if (this.#address.tool === old.tool) return;
    byId("report").replaceChildren();
    void this.#refresh();
  }

  /** The address, with the request that a lesson is about if it names none. */
  #shownAddress(): Address {
    const { place } = this.#address;
    const index = this.#results.data?.requests.findIndex((request) => request.step === this.#lessonStep) ?? -1;
    if (place.request !== undefined || index < 0) return this.#address;
    return { ...this.#address, place: { ...place, request: index } };
  }

  #onMove(place: Place): void {
    this.#address = { ...this.#address, place };
    history.pushState(null, "", toFragment(this.#address));
  }

  async #openPage(): Promise<void> {
    this.#work.abort();
    const address = this.#address;
    const lesson = this.#lesson;
    let original = lesson?.scenario ?? (address.page === "manifests" ? manifests : sidecar);
    let complaint = "";
    if (address.packedText !== undefined) {
      try {
        original = await unpack(address.packedText);
      } catch {
        original = "";
        complaint = "The text in this link is cut short, damaged or too large. Ask for the link again.";
      }
      if (this.#address !== address) return;
    }

    this.#original = original;
    this.#lessonStep = lesson?.step;
    document.title = lesson ? `${lesson.title} · kadmit playground` : "kadmit playground";
    this.#source.showPane("editor");
    this.#source.say(complaint);
    this.#results.clear();
    scrollTo(0, 0);
    if (lesson && address.packedText === undefined && prediction(lesson) === undefined) {
      this.#showQuestion(lesson);
    } else {
      await this.#showWorkspace(lesson);
    }
  }

  #showQuestion(lesson: Lesson): void {
    const onChoice = (choice: number) => {
      predict(lesson, choice);
      void this.#openPage();
      document.querySelector<HTMLElement>(".solution")?.focus();
    };
    this.#setMode("question");
    redraw(byId("guide"), ...drawLesson(lesson));
    redraw(byId("question"), ...drawQuestion(lesson, onChoice));
    this.#source.editor.open(withoutAnswers(lesson), { isReadOnly: true });
    this.#source.setDiagnostics([]);
  }

  async #showWorkspace(lesson: Lesson | undefined): Promise<void> {
    this.#setMode("workspace");
    if (lesson) {
      redraw(byId("guide"), ...drawLesson(lesson, () => this.#try(lesson)));
    } else if (this.#address.packedText !== undefined) {
      redraw(byId("guide"), ...drawSharedWelcome());
    } else {
      redraw(byId("guide"), ...drawWelcome(this.#address.page));
    }
    this.#source.editor.open(load(this.#draftKey) ?? this.#original, { isReadOnly: false });
    this.#showWhetherEdited();
    this.#results.show(this.#address);
    await this.#refresh();
  }

  #setMode(mode: "question" | "workspace"): void {
    byId("question").hidden = mode !== "question";
    for (const id of ["results", "source-bar"]) byId(id).hidden = mode === "question";
    for (const id of ["share", "download"]) byId<HTMLButtonElement>(id).disabled = mode === "question";
  }

  #onEdit(): void {
    const text = this.#source.editor.text;
    this.#source.say("");
    if (text === this.#original) {
      forget(this.#draftKey);
    } else {
      const isLasting = this.#address.packedText === undefined && !mayHoldSecret(text);
      const isSaved = save(this.#draftKey, text, isLasting ? "lasting" : "tab");
      if (!isSaved) this.#source.say("The browser does not store this text. Download it before you leave.");
    }
    this.#showWhetherEdited();
    void this.#refresh();
  }

  /** A lesson's solution is about the lesson as it was written. */
  #showWhetherEdited(): void {
    const text = this.#source.editor.text;
    const lesson = this.#lesson;
    byId("reset").hidden = text === this.#original;
    redraw(byId("solution"), lesson && text === lesson.scenario ? drawSolution(lesson) : null);
  }

  /** Asks the engine about the text as it is now, and gives up on any earlier question. */
  async #refresh(): Promise<void> {
    this.#work.abort();
    this.#work = new AbortController();
    const { signal } = this.#work;
    const text = this.#source.editor.text;
    byId("results").ariaBusy = "true";
    try {
      const { summary, viewer } = await this.#engine.ask("trace", { text }, signal);
      this.#results.setTrace(summary, viewer);
      this.#results.show(this.#shownAddress());
      this.#source.setSummary(summary);

      const command = this.#address.tool;
      if (command !== "trace") {
        this.#results.setReport(command, await this.#engine.ask("report", { text, command }, signal));
      }
      const inExpressions = await this.#engine.ask("expressions", { text }, signal);
      if (inExpressions.length > 0) this.#source.setDiagnostics([...inExpressions, ...summary.diagnostics]);
    } catch (error) {
      if (signal.aborted) return;
      this.#results.setFailure(error instanceof Error ? error.message : String(error));
    }
    byId("results").ariaBusy = "false";
  }

  #try(lesson: Lesson): void {
    const { from, to, step } = lesson.try;
    const text = this.#source.editor.text;
    if (!text.includes(from) || text === lesson.scenario.replace(from, to)) {
      this.#source.say("That part of the lesson has been changed already. Reset brings it back.");
      return;
    }
    this.#lessonStep = step;
    this.#go({ ...this.#address, tool: "trace", place: {} });
    this.#source.showPane("editor");
    this.#source.editor.replace(text.replace(from, to));
    this.#source.say("Done. A step whose `expect` describes the old answer now fails, as a test should.");
  }

  #reset(): void {
    this.#source.editor.replace(this.#original);
    this.#source.goToLine(1);
    this.#source.say("The text is as it was at first. Undo brings yours back.");
  }

  async #download(): Promise<void> {
    const text = this.#source.editor.text;
    const scenario = await this.#engine.ask("scenario", { text }).catch(() => null);
    download(scenario ?? text);
    this.#source.say("`kadmit run scenario.yaml` replays what you have downloaded.");
  }
}
