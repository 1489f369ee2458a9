import { types } from "node:util";
import type { Json } from "./context.js";

// Past either limit the value may be cyclic or heavily shared, which only structuredClone copies in linear time.
const MAX_DEPTH = 100;
const MAX_OBJECTS = 2_000_000;
const TANGLED = Symbol("tangled");
let objectsLeft = 0;

/** Three times as fast as a spread once a call site has seen many shapes. An own `__proto__` key is not kept. */
export const shallowCopy = (value: object): Json => Object.assign<Json, object>({}, value);

function copyExotic(value: object): unknown {
  if (types.isSharedArrayBuffer(ArrayBuffer.isView(value) ? value.buffer : value)) {
    throw new TypeError("shared memory cannot be copied");
  }
  return structuredClone(value);
}

function copyValue(value: unknown, depth: number): unknown {
  if (typeof value === "function") throw new TypeError("a function cannot be copied");
  if (typeof value !== "object" || value === null) return value;
  if (depth > MAX_DEPTH || --objectsLeft < 0) throw TANGLED;
  if (Array.isArray(value)) {
    const items = value.slice();
    for (let index = 0; index < items.length; index++) {
      const item = items[index];
      if (typeof item === "object" || typeof item === "function") items[index] = copyValue(item, depth + 1);
    }
    return items;
  }
  if (Object.getPrototypeOf(value) !== Object.prototype) return copyExotic(value);
  const fields: Json = Object.hasOwn(value, "__proto__") ? { ...value } : shallowCopy(value);
  for (const key in fields) {
    const field = fields[key];
    if (typeof field === "object" || typeof field === "function") fields[key] = copyValue(field, depth + 1);
  }
  return fields;
}

/** A deep copy that shares strings, and so is several times cheaper than `structuredClone` on JSON-like data. */
export function deepCopy<T>(value: T): T {
  objectsLeft = MAX_OBJECTS;
  try {
    return copyValue(value, 0) as T;
  } catch (error) {
    if (error === TANGLED) return structuredClone(value);
    throw error;
  }
}

function freeze(value: unknown): void {
  if (typeof value !== "object" || value === null || Object.isFrozen(value) || ArrayBuffer.isView(value)) return;
  for (const field of Object.values(Object.freeze(value))) freeze(field);
}

export function frozenCopy<T>(value: T): T {
  const copy = deepCopy(value);
  freeze(copy);
  return copy;
}
