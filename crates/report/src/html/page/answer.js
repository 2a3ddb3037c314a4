// A scenario's heading, its steps, and the answer to one of them.

import { button, element, prose } from "./dom.js";
import { REQUEST_OUTCOMES, count, headline, mark, stepNumber } from "./words.js";

/** @import { Data, Failure, Request, Scenario } from "./data.js" */

/** More requests than this are chosen from a menu. */
const MOST_BUTTONS = 6;

/**
 * @param {Scenario} scenario
 * @param {boolean} hasTitle
 */
export function drawScenario(scenario, hasTitle) {
  const heading = element("div", { class: "scenario" });
  if (hasTitle) {
    const release = element("span", { class: "badge quiet" }, `Kubernetes ${scenario.version}`);
    heading.append(element("div", { class: "title" }, element("h1", {}, scenario.name), release));
    if (scenario.description) heading.append(element("p", { class: "description" }, ...prose(scenario.description)));
    if (scenario.isWhatIf) heading.append(drawWhatIf());
  }
  const facts = scenario.failures.flatMap(describeFailure);
  facts.push(...scenario.notes.flatMap((note) => fact("Note", ...prose(note))));
  if (facts.length > 0) heading.append(element("dl", { class: "facts" }, ...facts));
  return heading;
}

export function drawWhatIf() {
  const text = "No real server runs its plugins in this order.";
  return element("p", { class: "what-if" }, element("span", { class: "badge change" }, "What-if"), text);
}

/**
 * @param {Data} data
 * @param {number} current
 * @param {(request: number) => void} go
 */
export function drawSteps(data, current, go) {
  if (data.requests.length > MOST_BUTTONS || data.scenarios.length > 1) return drawStepMenu(data, current, go);
  const buttons = data.requests.map((request, index) =>
    button(
      { "data-key": `request-${index}`, "aria-current": index === current && "true" },
      () => go(index),
      mark(REQUEST_OUTCOMES[request.outcome]),
      element("b", {}, stepNumber(request)),
      element("span", {}, request.name),
      element("span", { class: "unseen" }, `: ${headline(request)}`),
      request.failures.length > 0 ? element("span", { class: "badge bad" }, "expect fails") : null,
    ),
  );
  return element("nav", { class: "steps", "aria-label": "Steps" }, ...buttons);
}

/**
 * @param {Data} data
 * @param {number} current
 * @param {(request: number) => void} go
 */
function drawStepMenu(data, current, go) {
  const groups = data.scenarios.map((scenario) => element("optgroup", { label: scenario.name }));
  for (const [index, request] of data.requests.entries()) {
    const failed = request.failures.length > 0 ? "; expect fails" : "";
    const label = `${stepNumber(request)}  ${request.name} (${headline(request)}${failed})`;
    groups[request.scenario]?.append(element("option", { value: index, selected: index === current }, label));
  }
  const menu = element("select", { "data-key": "requests", "aria-label": "Step" }, ...groups);
  menu.addEventListener("change", () => go(Number(menu.value)));

  const refused = data.requests.filter((request) => request.outcome === "refused").length;
  const failed = data.requests.filter((request) => request.failures.length > 0).length;
  return element(
    "nav",
    { class: "steps", "aria-label": "Steps" },
    menu,
    element("span", { class: "aside" }, `${count(data.requests.length, "request")}, ${refused} refused`),
    failed > 0 ? element("span", { class: "badge bad" }, `expect fails in ${failed}`) : null,
  );
}

/** @param {Request} request */
export function drawAnswer(request) {
  const look = REQUEST_OUTCOMES[request.outcome];
  const title = element("div", { class: "title" }, mark(look), element("h2", {}, headline(request)));
  title.append(element("span", { class: "badge quiet" }, `HTTP ${request.code}`));
  if (request.hasExpect && request.failures.length === 0) {
    title.append(element("span", { class: "badge quiet" }, "as expected"));
  }

  const message = request.message || request.pods?.refusal;
  const facts = [
    ...describePods(request),
    ...request.causes.flatMap((cause) => fact("Cause", ...prose(cause))),
    ...request.warnings.flatMap((warning) => fact("Warning", warning)),
    ...request.notes.flatMap((note) => fact("Note", ...prose(note))),
    ...request.failures.flatMap(describeFailure),
  ];
  return element(
    "section",
    { class: `answer ${look.tone}`, "aria-label": "The answer" },
    title,
    element("p", { class: "target" }, request.target),
    message ? element("p", { class: "said" }, message) : null,
    facts.length > 0 ? element("dl", { class: "facts" }, ...facts) : null,
  );
}

/** @param {Request} request */
function describePods({ pods }) {
  if (!pods) return [];
  const created = `Its controller creates ${pods.created} of ${count(pods.wanted, "pod")}.`;
  if (!pods.isPreview || pods.created === 0) return fact("Pods", created);
  return fact("Pods", ...prose(`${created} Later steps see them only if this one has \`simulateWorkloads: true\`.`));
}

/** @param {Failure} failure */
function describeFailure(failure) {
  const lines = [failure.line ? `Line ${failure.line}: ${failure.message}` : failure.message, ...(failure.hints ?? [])];
  const details = element("dd", {}, ...prose(lines.join("\n")));
  if (failure.wanted || failure.actual) {
    details.append(element("pre", {}, `wanted: ${failure.wanted}\nactual: ${failure.actual}`));
  }
  return [element("dt", {}, element("span", { class: "badge bad" }, "Fails")), details];
}

/**
 * @param {string} label
 * @param {import("./dom.js").Child[]} children
 * @returns {HTMLElement[]}
 */
function fact(label, ...children) {
  return [element("dt", {}, label), element("dd", {}, ...children)];
}
