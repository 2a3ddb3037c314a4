// The YAML editor.

import { type CompletionSource, autocompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, isolateHistory } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { HighlightStyle, bracketMatching, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic as Marker, lintGutter, lintKeymap, setDiagnostics } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { EditorState, type Extension } from "@codemirror/state";
import {
  Decoration,
  EditorView,
  drawSelection,
  highlightActiveLineGutter,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { Diagnostic } from "./engine.js";
import { hangingIndent } from "./viewer.js";

const COLOURS = HighlightStyle.define([
  { tag: tags.definition(tags.propertyName), color: "var(--accent)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: [tags.labelName, tags.typeName, tags.meta], color: "var(--change)" },
  { tag: tags.comment, color: "var(--faint)", fontStyle: "italic" },
  { tag: [tags.separator, tags.punctuation, tags.bracket], color: "var(--faint)" },
]);

const HANGING_INDENTS = EditorView.decorations.compute(["doc"], ({ doc }) => {
  const indents = [];
  let from = 0;
  for (const line of doc.iterLines()) {
    indents.push(Decoration.line({ attributes: { style: hangingIndent(line) } }).range(from));
    from += line.length + 1;
  }
  return Decoration.set(indents);
});

export class Editor {
  #view: EditorView;
  #extensions: Extension;

  constructor(parent: HTMLElement, complete: CompletionSource, onEdit: () => void) {
    // Tab is left alone, so that it moves the focus as everywhere else.
    this.#extensions = [
      lineNumbers(),
      lintGutter(),
      history(),
      drawSelection(),
      highlightActiveLineGutter(),
      bracketMatching(),
      yaml(),
      syntaxHighlighting(COLOURS),
      autocompletion({ override: [complete], icons: false }),
      keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap, ...lintKeymap]),
      EditorView.lineWrapping,
      HANGING_INDENTS,
      EditorView.contentAttributes.of({ "aria-label": "Scenario or manifests", tabindex: "0" }),
      EditorView.updateListener.of((update) => {
        if (update.docChanged) onEdit();
      }),
    ];
    this.#view = new EditorView({ parent });
  }

  get text(): string {
    return this.#view.state.doc.toString();
  }

  /** Shows another text, with a history of its own. That is no edit. */
  open(text: string, { isReadOnly }: { isReadOnly: boolean }): void {
    const extensions = [this.#extensions, EditorState.readOnly.of(isReadOnly)];
    this.#view.setState(EditorState.create({ doc: text, extensions }));
    this.#view.scrollDOM.scrollTop = 0;
  }

  /** Makes an edit that Undo takes back, and selects what it has changed. */
  replace(text: string): void {
    const old = this.text;
    const shorter = Math.min(old.length, text.length);
    let from = 0;
    while (from < shorter && old[from] === text[from]) from += 1;
    let kept = 0;
    while (kept < shorter - from && old.at(-1 - kept) === text.at(-1 - kept)) kept += 1;

    const insert = text.slice(from, text.length - kept);
    this.#view.dispatch({
      changes: { from, to: old.length - kept, insert },
      selection: { anchor: from, head: insert.includes("\n") ? from : from + insert.length },
      annotations: isolateHistory.of("full"),
    });
    this.#scrollTo(from);
  }

  mark(diagnostics: Diagnostic[]): void {
    const markers: Marker[] = [];
    for (const { level, line, column = 1, message, hints = [] } of diagnostics) {
      if (line === undefined) continue;
      const { from, to } = this.#line(line);
      const severity = level === "warning" ? "warning" : "error";
      markers.push({ from: Math.min(from + column - 1, to), to, severity, message: [message, ...hints].join("\n") });
    }
    this.#view.dispatch(setDiagnostics(this.#view.state, markers));
  }

  /** Puts the cursor there. */
  goToLine(line: number): void {
    const anchor = this.#line(line).from;
    this.#view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
    this.#view.focus();
  }

  /** Leaves the cursor, the focus and the rest of the page where they are. */
  showLine(line: number): void {
    this.#scrollTo(this.#line(line).from);
  }

  #scrollTo(position: number): void {
    const scroller = this.#view.scrollDOM;
    scroller.scrollTop = this.#view.lineBlockAt(position).top - scroller.clientHeight / 4;
  }

  #line(number: number) {
    const { doc } = this.#view.state;
    return doc.line(Math.min(Math.max(number, 1), doc.lines));
  }
}
