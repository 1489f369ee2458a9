import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { catalog } from "../../src/hooks/catalog.js";

const GATES = { C: "conversation", P: "prompt" };

it("gives each hook the kind, failure policy, timeout and permissions in the contract's table", () => {
  const rows = readFileSync("../shared/contract/hooks.md", "utf8").match(/^\|`\w+`.*$/gm);
  expect(rows).toHaveLength(Object.keys(catalog).length);
  for (const row of rows.filter((text) => !text.includes("|alias|"))) {
    const [, name, kind, , , , , failure, timeout, gate] = row.split("|");
    const [hook] = /\w+/.exec(name);
    const { kind: ownKind, closed = false, timeoutMs, gates = [] } = catalog[hook];
    expect({ hook, kind: ownKind, closed, timeoutMs, gates }).toEqual({
      hook,
      kind,
      closed: failure.includes("closed"),
      timeoutMs: Number.parseInt(timeout, 10) * 1000 || undefined,
      gates: (gate.match(/[CP]/g) ?? []).map((letter) => GATES[letter]),
    });
  }
});
