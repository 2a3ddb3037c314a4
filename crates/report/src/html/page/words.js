// What the viewer calls things. Each outcome has a word and a sign of its own, besides its colour.

import { element, icon } from "./dom.js";

/** @import { Data, Request, RequestOutcome, Stage, StageOutcome } from "./data.js" */
/** @typedef {{ word: string, tone: string, icon: import("./dom.js").Icon }} Look */

/** @type {Record<StageOutcome, Look & { meaning: string }>} */
export const STAGE_OUTCOMES = {
  passed: { word: "passed", tone: "quiet", icon: "check", meaning: "It ran, and left the object as it was." },
  changed: { word: "changed", tone: "change", icon: "wave", meaning: "It changed the object." },
  skipped: { word: "skipped", tone: "skip", icon: "dash", meaning: "It did not apply to this request." },
  warned: { word: "warned", tone: "warn", icon: "bang", meaning: "It sent a warning, and let the request go on." },
  audited: { word: "audited", tone: "warn", icon: "bang", meaning: "It is false, and only the audit log is told." },
  failedOpen: {
    word: "failed, ignored",
    tone: "warn",
    icon: "bypass",
    meaning: "It ended in an error, and its failurePolicy is Ignore.",
  },
  notEvaluated: {
    word: "not evaluated",
    tone: "warn",
    icon: "question",
    meaning: "It matches, but there is nothing to ask in its place.",
  },
  refused: { word: "refused", tone: "bad", icon: "cross", meaning: "It refused the request." },
};

/** @type {Record<RequestOutcome, Look>} */
export const REQUEST_OUTCOMES = {
  allowed: { word: "Allowed", tone: "good", icon: "check" },
  warned: { word: "Allowed, with a warning", tone: "warn", icon: "bang" },
  failedOpen: { word: "Allowed, but a check failed and was ignored", tone: "warn", icon: "bypass" },
  noted: { word: "Allowed, but a real server may differ: see the note", tone: "warn", icon: "question" },
  notEvaluated: { word: "Not known: a webhook was not evaluated", tone: "warn", icon: "question" },
  podsRefused: { word: "Stored, but its controller is refused", tone: "bad", icon: "bang" },
  refused: { word: "Refused", tone: "bad", icon: "cross" },
};

/** @type {Record<string, string | undefined>} By the `stage` of an entry. A plugin says for itself what it is for. */
const PURPOSES = {
  authorization: "Decides whether this user may do that.",
  patch: "Applies the sender's patch to the stored object. Admission sees only the result.",
  decoding: "Reads the JSON as its kind. Unknown fields are dropped, and values are spelt as the server spells them.",
  defaulting: "Fills in the kind's own defaults. That happens before any plugin, and again after each patch.",
  ownership: "Records which fields the sender owns.",
  preparation: "Sets the fields that belong to the server, such as the uid and the status.",
  validation: "Checks the kind's own rules, after all mutation and before any validating plugin.",
  storage: "Reads or writes the store. Only here is a name found to be taken.",
  webhook: "A webhook: a program outside the server, which is sent the request for review.",
  policy: "An admission policy: CEL expressions that the server evaluates itself.",
  binding: "A binding: it says where its policy applies, with which parameters, and what a failure leads to.",
  rule: "One expression of the policy.",
};

/**
 * @param {Stage} stage
 * @param {Data} data
 */
export function purpose(stage, data) {
  if (stage.stage === "decoding" && stage.name === "routing") {
    return "Finds the resource for the object's kind. A custom resource needs its CustomResourceDefinition first.";
  }
  return aboutPlugin(stage, data)?.purpose ?? PURPOSES[stage.stage] ?? "A plugin.";
}

/**
 * @param {Stage} stage
 * @param {Data} data
 */
export function aboutPlugin(stage, data) {
  const isPlugin = stage.stage === "mutating" || stage.stage === "validating";
  return isPlugin ? data.plugins[stage.name] : undefined;
}

/** @param {Request} request */
export function headline(request) {
  if (request.outcome === "refused" && request.deniedBy.length > 0) {
    return `Refused by ${request.deniedBy.join(" › ")}`;
  }
  if (request.outcome === "podsRefused" && request.pods && request.pods.created < request.pods.wanted) {
    return `Stored, but it gets ${request.pods.created} of ${count(request.pods.wanted, "pod")}`;
  }
  return REQUEST_OUTCOMES[request.outcome].word;
}

/**
 * Such as `2`, or `2.1` for the first request that a controller sends after step 2.
 * @param {Request} request
 */
export function stepNumber(request) {
  return request.controllerRequest === null ? `${request.step}` : `${request.step}.${request.controllerRequest}`;
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {Omit<Look, "word">} look */
export function mark(look) {
  return element("span", { class: `mark ${look.tone}` }, icon(look.icon));
}
