import { readFileSync } from "node:fs";
import { expect, it } from "vitest";

const contract = readFileSync("../shared/contract/hooks.md", "utf8");
// Generated from the types that plugins compile against.
const reference = readFileSync("docs/hooks.md", "utf8");

const rows = contract.match(/^\|`\w+`.*$/gm).map((row) => row.split("|"));
const eventOf = (hook) => rows.find(([, name]) => name.startsWith(`\`${hook}\``))[3];

/** The field names in a cell of the contract's table, with its abbreviations spelt out. */
function promised(cell) {
  return cell
    .replace(/^as started, plus/, `${eventOf("model_call_started")},`)
    .replace(/^as spawning, plus/, `${eventOf("subagent_spawning")},`)
    .replace(/\*(\w+)\*/g, (_, group) => new RegExp(`\\*${group}\\* (?:stands for|is) ([^.]+)`).exec(contract)[1])
    .replace(/ \(.*?\)|[`?]/g, "")
    .split(", ")
    .filter((field) => /^\w+$/.test(field));
}

it.each(rows.filter(([, , kind]) => kind !== "alias").map(([, name]) => /\w+/.exec(name)[0]))(
  "declares every field that the contract gives the event of %s",
  (hook) => {
    const [, declared] = new RegExp(`^## ${hook}$.*?^type Event = (.*?)^};`, "ms").exec(reference);
    const fields = [...declared.matchAll(/^ {2}(\w+)\??:/gm)].map(([, field]) => field);
    const wanted = promised(eventOf(hook));
    expect(wanted).not.toEqual([]);
    expect(wanted.filter((field) => !fields.includes(field))).toEqual([]);
  },
);
