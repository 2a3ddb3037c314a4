// What leads the reader: the welcome, a lesson's text and question, and the list of lessons.

import { openDialog } from "./dialog.js";
import { LESSONS, type Lesson, explanation, prediction } from "./lessons.js";
import { type Child, button, element, icon, mark, prose } from "./viewer.js";

export function drawWelcome(page: string): Child[] {
  const isManifests = page === "manifests";
  const text = isManifests
    ? "Paste what you would give to `kubectl apply`. Each object goes through the chain, and so do a workload's pods."
    : "In the example, a quota of `600Mi` refuses a pod of `128Mi`. The trace shows why, and follows each edit.";
  const next = LESSONS.find((lesson) => prediction(lesson) === undefined) ?? LESSONS[0];
  const invitation = next?.number === 1 ? "Start the lessons" : `Go on with lesson ${next?.number}`;
  const other = isManifests ? link("", "Back to the example") : link("manifests", "Use plain manifests");
  return [
    element("h1", {}, isManifests ? "What becomes of my manifests?" : "Why did my pod get that?"),
    element("p", {}, ...prose(text)),
    element("div", { class: "actions" }, link(String(next?.number), invitation, "button primary"), other),
    element("p", { class: "aside" }, "This is a simulation of kube-apiserver. Nothing that you type leaves the page."),
  ];
}

export function drawSharedWelcome(): Child[] {
  return [
    element("h1", {}, "From a shared link"),
    element("p", {}, "The trace shows what Kubernetes admission does with this text, and follows each edit."),
    element("div", { class: "actions" }, link("1", "Start the lessons"), link("", "See an example")),
  ];
}

/** Without `onTry`, the question is still open. */
export function drawLesson(lesson: Lesson, onTry?: () => void): Child[] {
  const heading = element(
    "div",
    { class: "title" },
    element("h1", {}, element("span", {}, `Lesson ${lesson.number} of ${LESSONS.length}`), " ", lesson.title),
    drawNeighbour(lesson.number - 1, "Previous lesson", "left"),
    drawNeighbour(lesson.number + 1, "Next lesson", "right"),
  );
  const text = element("p", {}, ...prose(lesson.text));
  if (!onTry) return [heading, text];

  const doIt = button({ class: "plain" }, onTry, "Do it for me");
  const toTry = element("p", { class: "try" }, element("b", {}, "Try it. "), ...prose(lesson.try.text), " ", doIt);
  return [heading, text, toTry];
}

function drawNeighbour(number: number, label: string, direction: "left" | "right"): Child {
  if (!LESSONS[number - 1]) return null;
  const attributes = { class: "button square", href: `#page=${number}`, "data-key": label, "aria-label": label };
  return element("a", { ...attributes, title: label }, icon(direction));
}

export function drawQuestion(lesson: Lesson, onChoice: (choice: number) => void): Child[] {
  const choices = lesson.choices.map((choice, index) => {
    const letter = element("b", { "aria-hidden": true }, "ABCD".charAt(index));
    return button({ class: "choice" }, () => onChoice(index + 1), letter, element("span", {}, ...prose(choice)));
  });
  return [
    element("p", { class: "eyebrow" }, "Predict"),
    element("h2", {}, ...prose(lesson.question)),
    ...choices,
    button({ class: "plain" }, () => onChoice(0), "Just show me"),
  ];
}

/** The answer to a lesson's question, beside what the reader predicted. */
export function drawSolution(lesson: Lesson): HTMLElement {
  const choice = prediction(lesson);
  let verdict = "The answer";
  if (choice) verdict = choice === lesson.answer ? "You were right" : "Not what you predicted";
  const answer = `${lesson.question} ${lesson.choices[lesson.answer - 1]}.`;
  return element(
    "div",
    { class: "solution", tabindex: -1 },
    element("p", { class: "eyebrow" }, verdict),
    element("p", {}, element("b", {}, ...prose(answer)), " ", ...prose(explanation(lesson))),
  );
}

export function openCourse(page: string): void {
  const list = element("ol", { class: "course" });
  for (const lesson of LESSONS) {
    const isDone = prediction(lesson) !== undefined;
    const entry = element(
      "a",
      { href: `#page=${lesson.number}`, "aria-current": page === String(lesson.number) && "page" },
      element("b", {}, String(lesson.number)),
      element("span", {}, lesson.title),
      isDone ? mark({ tone: "good", icon: "check" }) : null,
      isDone ? element("span", { class: "unseen" }, "(answered)") : null,
    );
    entry.addEventListener("click", () => dialog.close());
    list.append(element("li", {}, entry));
  }
  const introduction = "Each lesson is a case that surprises people. Predict the answer, see the trace, and change it.";
  const dialog = openDialog("Lessons", element("p", { class: "aside" }, introduction), list);
}

function link(page: string, label: string, className = "button"): HTMLElement {
  return element("a", { class: className, href: page ? `#page=${page}` : "#" }, label);
}
