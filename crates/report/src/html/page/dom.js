// Builds elements. A string becomes a text node and never markup, so users' text stays text.

/** @typedef {Node | string | null} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean>} attributes One that is `false` is left out.
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false) node.setAttribute(name, String(value));
  }
  node.append(...children.filter((child) => child !== null));
  return node;
}

/**
 * @param {Record<string, string | number | boolean>} attributes
 * @param {() => void} onClick
 * @param {Child[]} children
 */
export function button(attributes, onClick, ...children) {
  const node = element("button", { type: "button", ...attributes }, ...children);
  node.addEventListener("click", onClick);
  return node;
}

/**
 * Text in which backquotes mark code.
 * @param {string} text
 * @returns {Child[]}
 */
export function prose(text) {
  const parts = text.split(/`([^`\n]+)`/);
  return parts.map((part, index) => (index % 2 === 1 ? element("code", {}, part) : part));
}

/**
 * The style with which a line that wraps goes on a little further in than it began, as it would in YAML.
 * @param {string} line
 */
export function hangingIndent(line) {
  const width = `${Math.min(line.search(/\S|$/) + 2, 16)}ch`;
  return `margin-left: ${width}; text-indent: -${width}`;
}

const ICONS = {
  check: "M4 8.5l2.7 2.7L12 5.5",
  cross: "M5 5l6 6M11 5l-6 6",
  wave: "M3.5 9c1.5-3.5 3-3 4.5-1s3 2.5 4.5-1",
  bang: "M8 4v5M8 12v.01",
  bypass: "M4 4.5L7.5 8 4 11.5M8.5 4.5L12 8l-3.5 3.5",
  question: "M5.8 6.2a2.2 2.2 0 1 1 3.3 1.9C8.4 8.5 8 8.8 8 9.6M8 12v.01",
  dash: "M5 8h6",
  send: "M8 4v8M4.5 8.5L8 12l3.5-3.5",
  left: "M10 3.5L5.5 8l4.5 4.5",
  right: "M6 3.5L10.5 8 6 12.5",
  up: "M3.5 10L8 5.5l4.5 4.5",
  down: "M3.5 6L8 10.5 12.5 6",
  theme: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7z",
  logo: "M1.5 8h13M4 4.5v7M8 2.5v11M12 4.5v7",
};

/** @typedef {keyof typeof ICONS} Icon */

/** @param {Icon} name */
export function icon(name) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

/**
 * Draws a container anew. The focus stays on the control that has the same `data-key`.
 * @param {HTMLElement} container
 * @param {Child[]} children
 */
export function redraw(container, ...children) {
  const key = container.contains(document.activeElement) ? document.activeElement?.getAttribute("data-key") : null;
  container.replaceChildren(...children.filter((child) => child !== null));
  if (key) findByKey(container, key)?.focus({ preventScroll: true });
}

/**
 * @param {HTMLElement} container
 * @param {string} key
 * @returns {HTMLElement | null}
 */
export function findByKey(container, key) {
  return container.querySelector(`[data-key="${CSS.escape(key)}"]`);
}

/**
 * The button that turns a light page dark, and a dark one light.
 * @param {(scheme: string) => void} [onChange]
 */
export function themeButton(onChange) {
  const toggle = () => {
    const style = document.documentElement.style;
    const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
    const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark;
    style.colorScheme = isDark ? "light" : "dark";
    onChange?.(style.colorScheme);
  };
  const label = "Switch between light and dark";
  return button({ class: "square", title: label, "aria-label": label }, toggle, icon("theme"));
}
