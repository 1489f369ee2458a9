import { isText } from "../hooks/context.js";

export function requireText(value: unknown, what: string): string {
  if (!isText(value)) throw new TypeError(`${what} must be a non-blank string`);
  return value.trim();
}

/** Things that plugins register under a name that is unique within the plugin. */
export class Registrations<T> {
  #entries: readonly { pluginId: string; name: string; value: T }[] = [];

  constructor(readonly nameField: string) {}

  get entries() {
    return this.#entries;
  }

  /** `callbacks` are the fields that must be functions if they are set. */
  add(pluginId: string, givenName: unknown, value: T, ...callbacks: (keyof T & string)[]): () => void {
    const name = requireText(givenName, this.nameField);
    const wrong = callbacks.find((field) => value[field] !== undefined && typeof value[field] !== "function");
    if (wrong) throw new TypeError(`${wrong} of "${name}" must be a function`);
    if (this.get(pluginId, name)) throw new TypeError(`${this.nameField} "${name}" is already registered`);
    const entry = { pluginId, name, value };
    this.#entries = [...this.#entries, entry];
    return () => {
      this.#entries = this.#entries.filter((other) => other !== entry);
    };
  }

  get(pluginId: string, name: string): T | undefined {
    return this.#entries.find((entry) => entry.pluginId === pluginId && entry.name === name)?.value;
  }
}
