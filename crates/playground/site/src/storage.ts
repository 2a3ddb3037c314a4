// What the browser keeps. Each tab has its own copy, and the latest also outlasts the tab.

const PREFIX = "kadmit:";
/** For a browser that refuses to store anything. */
const inMemory = new Map<string, string>();

export function load(key: string): string | undefined {
  try {
    return inMemory.get(key) ?? sessionStorage.getItem(PREFIX + key) ?? localStorage.getItem(PREFIX + key) ?? undefined;
  } catch {
    return undefined;
  }
}

/** Returns whether the value will be there after a reload. */
export function save(key: string, value: string, lifetime: "tab" | "lasting"): boolean {
  inMemory.set(key, value);
  try {
    sessionStorage.setItem(PREFIX + key, value);
    if (lifetime === "lasting") localStorage.setItem(PREFIX + key, value);
    return true;
  } catch {
    return false;
  }
}

export function forget(key: string): void {
  inMemory.delete(key);
  try {
    sessionStorage.removeItem(PREFIX + key);
    localStorage.removeItem(PREFIX + key);
  } catch {
    // Nothing was stored either.
  }
}
