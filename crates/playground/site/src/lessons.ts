// The lessons: the scenarios that `kadmit run` replays, joined with the course's questions.

import { isMap, isSeq, parse, parseDocument } from "yaml";
import course from "./course.yaml?raw";
import { load, save } from "./storage.js";

export interface Lesson {
  number: number;
  title: string;
  text: string;
  question: string;
  choices: string[];
  /** The right choice, from 1. */
  answer: number;
  /** The step that the question is about, from 1. */
  step: number;
  try: { text: string; step: number; from: string; to: string };
  scenario: string;
}

const files = import.meta.glob<string>("../../../../scenarios/lessons/*.yaml", {
  query: "?raw",
  import: "default",
  eager: true,
});
const scenarios = Object.keys(files)
  .sort()
  .map((path) => files[path] ?? "");
const entries: Omit<Lesson, "number" | "scenario">[] = parse(course);

export const LESSONS: Lesson[] = entries.map((entry, index) => ({
  ...entry,
  number: index + 1,
  scenario: scenarios[index] ?? "",
}));

/** The choice that the reader made: 0 if the question was skipped, and none if it is still open. */
export function prediction(lesson: Lesson): number | undefined {
  const stored = load(`prediction:${lesson.number}`);
  return stored === undefined ? undefined : Number(stored);
}

export function predict(lesson: Lesson, choice: number): void {
  save(`prediction:${lesson.number}`, String(choice), "lasting");
}

/** Why the answer is what it is. */
export function explanation(lesson: Lesson): string {
  return String(parseDocument(lesson.scenario).get("description"));
}

/** The scenario without its names, its description and its expectations, which all tell the answer. */
export function withoutAnswers(lesson: Lesson): string {
  const document = parseDocument(lesson.scenario);
  document.delete("metadata");
  document.delete("description");
  const steps = document.get("steps");
  for (const step of isSeq(steps) ? steps.items : []) {
    if (!isMap(step)) continue;
    step.delete("name");
    step.delete("expect");
  }
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}
