// The viewer: it keeps the reader's place, and draws what is there.

import { drawAnswer, drawScenario, drawSteps } from "./answer.js";
import { drawChain, drawIdleSwitch, drawLegend, listedStages, mostTellingStage } from "./chain.js";
import { button, element, findByKey, redraw } from "./dom.js";
import { sideBySide, wholeObject, withAuthors } from "./objects.js";

/** @import { Data, Place, Request, View } from "./data.js" */

/**
 * @typedef {object} ViewerOptions
 * @property {boolean} hasTitle Whether it shows the scenario's name, release and description.
 * @property {(place: Place) => void} onMove Is told where the reader has gone.
 * @property {(request: Request) => void} [onRequest] Is told of each request that the reader chooses.
 */

/** @type {Record<string, number | undefined>} */
const STEP_KEYS = { ArrowLeft: -1, ArrowRight: 1 };
/** @type {Record<string, number | undefined>} Outside the list of stages, these scroll the page. */
const LIST_KEYS = { ArrowUp: -1, ArrowDown: 1, Home: -Infinity, End: Infinity };

export class Viewer {
  #root;
  #options;
  /** @type {Data} */
  #data = { scenarios: [], requests: [], plugins: {}, opensOnBlame: false };
  /** @type {Place} */
  #place = {};
  #showsIdle = false;
  #legend = drawLegend();

  /**
   * @param {HTMLElement} root
   * @param {ViewerOptions} options
   */
  constructor(root, options) {
    this.#root = root;
    this.#options = options;
    root.classList.add("viewer");
    document.addEventListener("keydown", (event) => this.#onKey(event));
  }

  /**
   * @param {Data} data
   * @param {Place} place
   */
  show(data, place) {
    this.#data = data;
    this.#place = place;
    this.#draw();
  }

  /** The place with all its gaps filled; none if there is no request. */
  #resolve() {
    const { request: wanted = -1, stage, view } = this.#place;
    const index = this.#data.requests[wanted] ? wanted : mostTellingRequest(this.#data.requests);
    const request = this.#data.requests[index];
    if (!request) return null;

    const hasStage = stage !== undefined && (stage === 0 || request.stages[stage - 1] !== undefined);
    const views = viewsOf(request);
    const wantedView = view ?? (this.#data.opensOnBlame ? "blame" : "chain");
    return {
      index,
      request,
      current: hasStage ? stage : mostTellingStage(request),
      views,
      view: views.find((known) => known.id === wantedView)?.id ?? "chain",
    };
  }

  #draw() {
    const resolved = this.#resolve();
    const scenario = this.#data.scenarios[resolved?.request.scenario ?? 0];
    const heading = scenario ? drawScenario(scenario, this.#options.hasTitle) : null;
    if (!resolved) {
      redraw(this.#root, heading, element("p", { class: "aside" }, "There is no request to show."));
      return;
    }

    const { index, request, current, views, view } = resolved;
    const bar = element("div", { class: "views", role: "group", "aria-label": "What to show" });
    for (const { id, label } of views) {
      const attributes = { class: "tab", "data-key": `view-${id}`, "aria-pressed": String(id === view) };
      bar.append(button(attributes, () => this.#go({ ...this.#place, request: index, view: id }), label));
    }
    if (view === "chain") bar.append(drawIdleSwitch(request, this.#showsIdle, (shows) => this.#showIdle(shows)));

    redraw(
      this.#root,
      heading,
      drawSteps(this.#data, index, (chosen) => this.#goToRequest(chosen)),
      drawAnswer(request),
      bar,
      view === "chain" ? this.#drawChain(request, current) : drawObjectView(request, view),
      view === "chain" ? this.#legend : null,
    );
  }

  /**
   * @param {Request} request
   * @param {number} current
   */
  #drawChain(request, current) {
    return drawChain({
      data: this.#data,
      request,
      current,
      showsIdle: this.#showsIdle,
      go: (stage) => this.#goToStage(stage),
      step: (by) => this.#step(by),
    });
  }

  /** @param {boolean} showsIdle */
  #showIdle(showsIdle) {
    this.#showsIdle = showsIdle;
    this.#draw();
  }

  /** @param {Place} place */
  #go(place) {
    this.#place = place;
    this.#draw();
    this.#options.onMove(place);
  }

  /** @param {number} index */
  #goToRequest(index) {
    this.#go({ request: index, view: this.#place.view });
    const request = this.#data.requests[index];
    if (request) this.#options.onRequest?.(request);
  }

  /** @param {number} stage */
  #goToStage(stage) {
    const wasInList = document.activeElement?.matches(".stage");
    this.#go({ ...this.#place, request: this.#resolve()?.index, stage });
    const row = findByKey(this.#root, `stage-${stage}`);
    if (wasInList) row?.focus({ preventScroll: true });
    this.#root.querySelector(".details")?.scrollIntoView({ block: "nearest" });
    row?.scrollIntoView({ block: "nearest" });
  }

  /** @param {number} by How many of the listed stages to move on, or back if it is negative. */
  #step(by) {
    const resolved = this.#resolve();
    if (!resolved) return;
    const listed = listedStages({ ...resolved, showsIdle: this.#showsIdle });
    const position = Math.min(Math.max(listed.indexOf(resolved.current) + by, 0), listed.length - 1);
    const stage = listed[position];
    if (stage !== undefined && stage !== resolved.current) this.#goToStage(stage);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const target = event.target;
    const hasModifier = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
    if (hasModifier || !(target instanceof HTMLElement) || target.matches("select")) return;
    const isOurs = target === document.body || this.#root.contains(target);
    if (!isOurs || !this.#root.querySelector(".chain")?.checkVisibility()) return;

    const by = STEP_KEYS[event.key] ?? (target.matches(".stage") ? LIST_KEYS[event.key] : undefined);
    if (by === undefined) return;
    event.preventDefault();
    this.#step(by);
  }
}

/**
 * A place as part of an address, such as `1/14` or `1//blame`.
 * @param {Place} place
 */
export function placeToText({ request, stage, view }) {
  return `${request ?? ""}/${stage ?? ""}/${view ?? ""}`.replace(/\/+$/, "");
}

/**
 * @param {string} text
 * @returns {Place}
 */
export function placeFromText(text) {
  const [request, stage, view] = text.split("/");
  const number = (digits = "") => (/^\d+$/.test(digits) ? Number(digits) : undefined);
  return { request: number(request), stage: number(stage), view };
}

/**
 * The index of the first that fails its `expect`, or else of the first that is refused.
 * @param {Request[]} requests
 */
function mostTellingRequest(requests) {
  const failed = requests.findIndex((request) => request.failures.length > 0);
  if (failed >= 0) return failed;
  const refused = requests.findIndex(({ outcome }) => outcome === "refused" || outcome === "podsRefused");
  return Math.max(refused, 0);
}

/** @param {Request} request */
function viewsOf(request) {
  /** @type {{ id: View, label: string }[]} */
  const views = [{ id: "chain", label: "Chain" }];
  if (request.output.length > 0) {
    views.push({ id: "compare", label: request.patch ? "Before and after" : "Sent and final" });
    views.push({ id: "blame", label: "Authors" });
  }
  if (request.patch) views.push({ id: "patch", label: "Patch" });
  if (request.oldObject) views.push({ id: "old", label: "Old object" });
  return views;
}

/**
 * @param {Request} request
 * @param {View} view
 */
function drawObjectView(request, view) {
  if (view === "patch") return wholeObject(request.patch ?? []);
  if (view === "old") return wholeObject(request.oldObject ?? []);
  if (view === "blame") return withAuthors(request.output);
  const last = request.outcome === "refused" ? "When it was refused" : "Final";
  return sideBySide(request.output, request.patch ? "Before the patch" : "As sent", last);
}
