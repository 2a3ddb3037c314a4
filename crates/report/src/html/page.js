"use strict";
const byId = (id) => document.getElementById(id);
const requests = JSON.parse(byId("data").textContent);
const MARKS = { changed: "~", refused: "✕", passed: "✓", skipped: "" };
const SORTS = {
  request: "the object before any stage",
  authorization: "may this user do that?",
  patch: "the sender's patch, on the stored object",
  decoding: "the JSON is read as its kind",
  defaulting: "the kind's defaults are filled in",
  mutating: "mutating plugin",
  preparation: "the server sets its own fields",
  validation: "the kind's own rules",
  validating: "validating plugin",
  storage: "the store",
};
let request;
let current = 0;

/** Strings among the children become text nodes, never markup. */
function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

const labelled = (label, texts) => (texts ?? []).map((text) => element("p", label, element("b", "", `${label}: `), text));
const shown = () => [...request.stages.keys()].filter((at) => byId("idle").checked || request.stages[at].acts);

function open(index, stage) {
  request = requests[index];
  byId("requests").value = index;
  document.title = `${request.name} · kadmit`;
  const by = request.deniedBy.length ? ` by ${request.deniedBy.join(" › ")}` : "";
  const verdict = `${request.allowed ? "Allowed" : `Refused${by}`} (${request.code})`;
  byId("verdict").className = request.allowed ? "passed" : "refused";
  byId("verdict").replaceChildren(
    element("h1", "", verdict, element("small", "", request.target)),
    element("p", "", request.message),
    ...labelled("cause", request.causes),
    ...labelled("warning", request.warnings),
    ...labelled("note", request.notes),
  );
  drawPipeline();
  go(request.stages[stage] ? stage : 0);
}

function drawPipeline() {
  let phase = null;
  byId("pipeline").replaceChildren();
  for (const at of shown()) {
    const stage = request.stages[at];
    if (stage.phase && stage.phase !== phase) byId("pipeline").append(element("li", "phase", stage.phase));
    phase = stage.phase;
    const button = element("button", "", element("span", "dot", stage.acts ? MARKS[stage.outcome] : ""), stage.name);
    button.style.setProperty("--depth", stage.depth);
    button.id = `stage-${at}`;
    button.onclick = () => go(at);
    byId("pipeline").append(element("li", stage.acts ? stage.outcome : "idle", button));
  }
}

function go(at) {
  const stage = request.stages[(current = at)];
  document.querySelector("[aria-current]")?.removeAttribute("aria-current");
  byId(`stage-${at}`)?.setAttribute("aria-current", "step");
  byId(`stage-${at}`)?.scrollIntoView({ block: "nearest", inline: "center" });
  byId("back").disabled = at <= shown()[0];
  byId("next").disabled = at >= shown().at(-1);
  const outcome = stage.sort === "request" ? "" : `: ${stage.outcome}`;
  byId("about").className = stage.outcome;
  byId("about").replaceChildren(
    element("h2", "", stage.name + outcome, element("small", "", SORTS[stage.sort] ?? stage.sort)),
    ...(stage.reasons ?? []).map((reason) => element("p", "", reason)),
    element("p", "", stage.refusal ?? ""),
    ...labelled("warning", stage.warnings),
  );
  drawObject(stage);
  history.replaceState(null, "", `#${byId("requests").value}/${at}`);
}

function drawObject(stage) {
  const earlier = request.stages.slice(0, current).findLast((other) => other.lines)?.lines ?? [];
  const lines = stage.lines ?? earlier.filter(([sign]) => sign !== "-").map(([, ...rest]) => ["", ...rest]);
  const view = byId("object");
  const top = view.scrollTop;
  let lastAuthor;
  view.replaceChildren(lines.length ? "" : element("p", "", "This request carries no object."));
  for (const [sign, text, author, isMutator] of lines) {
    const begins = author && author !== lastAuthor;
    lastAuthor = author ?? lastAuthor;
    const line = element("div", "line", element("span", "", sign), element("span", "", text), element("small", "", begins ? author : ""));
    for (const [name, holds] of Object.entries({ added: sign === "+", removed: sign === "-", mutated: isMutator, begins })) {
      line.classList.toggle(name, Boolean(holds));
    }
    view.append(line);
  }
  const first = view.querySelector(".added, .removed");
  view.scrollTop = first ? first.offsetTop - view.offsetTop - view.clientHeight / 4 : top;
}

function move(by) {
  const to = by > 0 ? shown().find((at) => at > current) : shown().findLast((at) => at < current);
  if (to !== undefined) go(to);
}

let group;
for (const [index, { group: label, name, allowed }] of requests.entries()) {
  if (group?.label !== label) byId("requests").append((group = Object.assign(element("optgroup", ""), { label })));
  group.append(new Option(`${allowed ? "✓" : "✕"} ${name}`, index));
}
byId("requests").onchange = (event) => {
  open(event.target.value, 0);
  event.target.blur();
};
byId("idle").onchange = () => open(byId("requests").value, current);
byId("back").onclick = () => move(-1);
byId("next").onclick = () => move(1);
byId("theme").onclick = () => {
  const root = document.documentElement.style;
  const isDark = root.colorScheme ? root.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.colorScheme = isDark ? "light" : "dark";
};
document.onkeydown = (event) => {
  const scrolls = event.target.id === "object";
  const by = { ArrowLeft: -1, ArrowRight: 1, ...(scrolls ? {} : { ArrowUp: -1, ArrowDown: 1 }) }[event.key];
  if (!by || event.altKey || event.ctrlKey || event.metaKey || event.target.id === "requests") return;
  event.preventDefault();
  move(by);
};
const [index, stage] = location.hash.slice(1).split("/").map(Number);
if (requests.length) open(requests[index] ? index : 0, stage);
else byId("object").append(element("p", "", "There is no request to show."));
