// The stages of one request as a list, with the details of the current one.

import { button, element, icon, prose } from "./dom.js";
import { foldedDiff, wholeObject } from "./objects.js";
import { STAGE_OUTCOMES, aboutPlugin, count, mark, purpose } from "./words.js";

/** @import { Data, Request, Stage } from "./data.js" */

/**
 * @typedef {object} ChainState
 * @property {Data} data
 * @property {Request} request
 * @property {number} current 0 for the request as it was sent, and `index + 1` for `stages[index]`.
 * @property {boolean} showsIdle
 * @property {(stage: number) => void} go
 * @property {(by: number) => void} step
 */

/** The other stages are the server's own routine, and are drawn more lightly. */
const ADMISSION_STAGES = ["mutating", "validating", "webhook", "policy", "binding", "rule"];

/**
 * The details follow the current stage in the document. On a wide screen the style moves them beside the list.
 * @param {ChainState} state
 */
export function drawChain(state) {
  const { request, current } = state;
  /** @type {HTMLElement[]} */
  const rows = [];
  let lastPhase = "";
  for (const number of listedStages(state)) {
    const stage = request.stages[number - 1];
    const phase = stage?.depth === 0 ? phaseOf(stage) : lastPhase;
    if (phase && phase !== lastPhase) rows.push(drawPhase(phase, stage?.round === 2 ? request.secondRound : null));
    lastPhase = phase;

    rows.push(drawStageButton(state, number));
    if (number === current) rows.push(drawDetails(state));
  }
  if (request.outcome === "refused") rows.push(element("p", { class: "end" }, "The request ends here."));

  const chain = element("div", { class: "chain", role: "group", "aria-label": "Stages, in order" }, ...rows);
  chain.style.setProperty("--rows", String(rows.length - 1));
  return chain;
}

/**
 * The numbers of the stages in the list. The current one is always among them.
 * @param {Pick<ChainState, "request" | "current" | "showsIdle">} state
 */
export function listedStages({ request, current, showsIdle }) {
  const numbers = [0];
  for (const [index, stage] of request.stages.entries()) {
    if (showsIdle || !stage.isIdle || index + 1 === current) numbers.push(index + 1);
  }
  return numbers;
}

/**
 * The number of the stage that says most about the answer.
 * @param {Request} request
 */
export function mostTellingStage({ stages }) {
  for (const outcome of ["refused", "notEvaluated", "failedOpen", "warned", "audited"]) {
    let index = stages.findIndex((stage) => stage.outcome === outcome);
    if (index < 0) continue;
    // A plugin has the outcome of its webhook or policy, which is the one to look at.
    for (const [later, stage] of stages.entries()) {
      if (later <= index) continue;
      if (stage.depth === 0) break;
      if (stage.outcome === outcome && stage.depth > (stages[index]?.depth ?? 0)) index = later;
    }
    return index + 1;
  }
  for (const kinds of [["webhook", "rule"], ["mutating"], ["patch"]]) {
    const index = stages.findIndex((stage) => stage.lines && kinds.includes(stage.stage));
    if (index >= 0) return index + 1;
  }
  return 0;
}

/** @param {Stage} stage */
function phaseOf(stage) {
  if (stage.stage === "validating") return "Validating";
  if (stage.stage !== "mutating") return "";
  return stage.round === 1 ? "Mutating" : "Mutating, round two";
}

/**
 * @param {string} name
 * @param {string | null} why
 */
function drawPhase(name, why) {
  return element("p", { class: "phase" }, element("b", {}, name), why ? element("span", {}, `because ${why}`) : null);
}

/**
 * @param {ChainState} state
 * @param {number} number
 */
function drawStageButton({ request, current, go }, number) {
  const stage = request.stages[number - 1];
  const look = stage ? STAGE_OUTCOMES[stage.outcome] : null;
  const isAdmission = ADMISSION_STAGES.includes(stage?.stage ?? "");
  const attributes = {
    class: `stage ${look?.tone ?? "quiet"} ${isAdmission ? "" : "routine"}`,
    "data-key": `stage-${number}`,
    "aria-current": number === current && "step",
    tabindex: number === current ? 0 : -1,
  };
  const node = button(
    attributes,
    () => go(number),
    mark(look ?? { tone: "quiet", icon: "send" }),
    element("span", { class: "name" }, stage?.name ?? "request"),
    look && element("span", { class: "word" }, look.word),
  );
  node.style.setProperty("--depth", String(stage?.depth ?? 0));
  return node;
}

/** @param {ChainState} state */
function drawDetails(state) {
  const { request, current } = state;
  const stage = request.stages[current - 1];
  const listed = listedStages(state);
  const position = listed.indexOf(current);
  const look = stage ? STAGE_OUTCOMES[stage.outcome] : null;

  const header = element(
    "div",
    { class: "title" },
    element("h3", {}, stage?.name ?? "The request"),
    look && element("span", { class: `badge ${look.tone}` }, look.word),
    element(
      "span",
      { class: "stepper" },
      element("span", {}, `${position + 1} of ${listed.length}`),
      drawArrow(state, -1, position === 0),
      drawArrow(state, 1, position === listed.length - 1),
    ),
  );
  const body = stage ? describeStage(state, stage) : describeRequest(request);
  return element("section", { class: "details", "aria-label": "This stage" }, header, ...body);
}

/**
 * @param {ChainState} state
 * @param {number} by
 * @param {boolean} isAtEnd
 */
function drawArrow({ step }, by, isAtEnd) {
  const label = by < 0 ? "Previous stage" : "Next stage";
  const attributes = { class: "square", "data-key": label, "aria-label": label, "aria-disabled": isAtEnd };
  return button(attributes, () => step(by), icon(by < 0 ? "left" : "right"));
}

/** @param {Request} request */
function describeRequest(request) {
  const body = request.patch ?? request.input;
  if (body.length === 0) return [element("p", { class: "purpose" }, "This request carries no object.")];
  const what = request.patch ? "The patch" : "The object";
  return [element("p", { class: "purpose" }, `${what}, as the client sent it.`), wholeObject(body)];
}

/**
 * @param {ChainState} state
 * @param {Stage} stage
 */
function describeStage(state, stage) {
  const look = STAGE_OUTCOMES[stage.outcome];
  /** @type {HTMLElement[]} */
  const parts = [element("p", { class: "purpose" }, ...prose(purpose(stage, state.data)))];
  if (stage.expression) parts.push(element("pre", { class: "expression" }, stage.expression));
  for (const reason of stage.reasons ?? []) parts.push(element("p", { class: "reason" }, ...prose(reason)));
  // The warning about a false validation has its message already.
  if (stage.refusal && stage.outcome !== "warned") {
    parts.push(element("p", { class: `message ${look.tone}` }, stage.refusal));
  }
  for (const warning of stage.warnings ?? []) parts.push(element("p", { class: "message warn" }, warning));
  if (look.tone === "warn") parts.push(element("p", { class: "aside" }, look.meaning));
  if (stage.overwrites) {
    parts.push(element("p", { class: "message warn" }, `It overwrites what ${stage.overwrites.join(" and ")} wrote.`));
  }

  parts.push(...describeChanges(state, stage));
  const about = aboutPlugin(stage, state.data);
  if (about) parts.push(describePlugin(about));
  const seen = objectAt(state.request, state.current);
  if (seen.length > 0) parts.push(lazyDetails("The whole object after this stage", () => wholeObject(seen)));
  return parts;
}

/**
 * A plugin that runs webhooks or policies changes nothing itself, so it shows their changes.
 * @param {ChainState} state
 * @param {Stage} stage
 */
function describeChanges({ request, current }, stage) {
  if (stage.lines) return [foldedDiff(stage.lines)];
  const parts = [];
  for (const inner of request.stages.slice(current)) {
    if (inner.depth <= stage.depth) break;
    if (inner.lines) parts.push(element("p", { class: "aside" }, `By ${inner.name}:`), foldedDiff(inner.lines));
  }
  return parts;
}

/** @param {import("./data.js").About} about */
function describePlugin(about) {
  const list = element("dl", { class: "facts about" });
  for (const [label, text] of Object.entries({ Reads: about.reads, Changes: about.changes, Refuses: about.refuses })) {
    list.append(element("dt", {}, label), element("dd", {}, ...prose(text || "Nothing.")));
  }
  return list;
}

/**
 * @param {Request} request
 * @param {number} number
 */
function objectAt(request, number) {
  const lines = request.stages.slice(0, number).findLast((stage) => stage.lines)?.lines ?? request.input;
  return lines.filter((line) => line.operation !== "removed").map((line) => ({ text: line.text }));
}

/**
 * @param {string} summary
 * @param {() => HTMLElement} draw
 */
function lazyDetails(summary, draw) {
  const details = element("details", {}, element("summary", {}, summary));
  details.addEventListener("toggle", () => details.append(draw()), { once: true });
  return details;
}

/**
 * @param {Request} request
 * @param {boolean} showsIdle
 * @param {(showsIdle: boolean) => void} onChange
 */
export function drawIdleSwitch(request, showsIdle, onChange) {
  const idle = request.stages.filter((stage) => stage.isIdle).length;
  const box = element("input", { type: "checkbox", checked: showsIdle, "data-key": "idle" });
  box.addEventListener("change", () => onChange(box.checked));
  return element("label", { class: "idle" }, box, `Show ${count(idle, "idle stage")}`);
}

export function drawLegend() {
  const list = element("dl", { class: "facts" });
  for (const look of Object.values(STAGE_OUTCOMES)) {
    list.append(element("dt", {}, mark(look), look.word), element("dd", {}, look.meaning));
  }
  const keys = "The left and right arrow keys step through the stages. In the list, so do up, down, Home and End.";
  const summary = element("summary", {}, "Legend and keys");
  return element("details", { class: "legend" }, summary, list, element("p", { class: "aside" }, keys));
}
