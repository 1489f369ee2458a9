/** The gateway's tool groups, such as `{ "group:fs": ["read", "write"] }`. */
export type ToolGroups = Readonly<Record<string, readonly string[]>>;

const ALIASES = new Map([
  ["bash", "exec"],
  ["apply-patch", "apply_patch"],
  ["cron", "automations"],
]);

// Other harnesses' names for tools. A matcher holding one would never match, and its guard would never run.
const FOREIGN_NAMES = new Set(["bash", "exec_command", "apply-patch", "agent"]);
const FOREIGN_SPELLINGS = new Set(["Write", "Edit"]);

const plain = (name: string): string => name.trim().toLowerCase();

export const normalizeToolName = (name: string): string => ALIASES.get(plain(name)) ?? plain(name);

/** Checks a `matcher` option and returns the test that it stands for. */
export function toolMatcher(matcher: unknown): (event: { toolName?: unknown }) => boolean {
  if (!Array.isArray(matcher) || matcher.length === 0) throw new TypeError("matcher must be a list of tool ids");
  const names = new Set<string>();
  for (const entry of matcher) {
    if (typeof entry !== "string" || !plain(entry)) throw new TypeError("matcher entries must be non-blank strings");
    if (plain(entry) === "*") throw new TypeError('matcher cannot hold "*": leave it out to match every tool');
    if (FOREIGN_NAMES.has(plain(entry)) || FOREIGN_SPELLINGS.has(entry.trim())) {
      throw new TypeError(`matcher entry "${entry}" is an alias: use the tool's id, such as exec or apply_patch`);
    }
    names.add(plain(entry));
  }
  // A call whose name the host left out could be any tool, so it must not slip past a guard.
  return ({ toolName }) => typeof toolName !== "string" || names.has(plain(toolName));
}

function normalizeList(list: readonly string[], groups: ToolGroups): string[] {
  const expanded = list.map(plain).flatMap((name) => (Object.hasOwn(groups, name) ? (groups[name] ?? []) : name));
  return [...new Set(expanded.map(normalizeToolName).filter(Boolean))];
}

// Only `*` is special, so a left-to-right search decides without the backtracking of a regular expression.
function matchesGlob(glob: string, name: string): boolean {
  const [head = "", ...parts] = glob.split("*");
  const tail = parts.pop();
  if (tail === undefined) return glob === name;
  let position = name.startsWith(head) ? head.length : -1;
  for (const part of parts) {
    if (position < 0) break;
    const found = name.indexOf(part, position);
    position = found < 0 ? -1 : found + part.length;
  }
  return position >= 0 && name.slice(position).endsWith(tail);
}

const admits = (list: string[], name: string): boolean =>
  list.some((glob) => matchesGlob(glob, name) || (name === "apply_patch" && matchesGlob(glob, "write")));

function intersect(left: string[], right: string[], groups: ToolGroups): string[] {
  if (left.length === 0 || right.length === 0) return [];
  const [a, b] = [normalizeList(left, groups), normalizeList(right, groups)];
  if (a.includes("*")) return b;
  if (b.includes("*")) return a;
  return [...new Set([...a, ...b])].filter((name) => admits(a, name) && admits(b, name));
}

// An intersection of globs cannot always be written as one list, so a merged list remembers its sources.
const sources = new WeakMap<readonly string[], string[][]>();

/** Folds one handler's `toolsAllow` into the merged list. Anything but a list of strings permits nothing. */
export function mergeToolsAllow(merged: string[] | undefined, returned: unknown, groups: ToolGroups) {
  if (returned === undefined) return merged;
  const valid = Array.isArray(returned) && returned.every((entry) => typeof entry === "string");
  const list: string[] = valid ? [...returned] : [];
  const next = merged ? intersect(merged, list, groups) : [...list];
  sources.set(next, [...((merged && sources.get(merged)) ?? []), list]);
  return next;
}

/** Whether every plugin that returned a `toolsAllow` permits this tool. No list permits everything. */
export function toolsAllowAdmits(toolsAllow: string[] | undefined, tool: string, groups: ToolGroups = {}): boolean {
  const lists = toolsAllow ? (sources.get(toolsAllow) ?? [toolsAllow]) : [];
  return lists.every((list) => admits(normalizeList(list, groups), normalizeToolName(tool)));
}
