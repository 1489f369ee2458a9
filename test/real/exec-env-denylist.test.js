import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { host, on } from "../support/host.js";

it("discards every variable that OpenClaw refuses", async () => {
  const { names, prefixes } = JSON.parse(readFileSync("../shared/contract/exec-env-denylist.json", "utf8"));
  const keys = [...names, ...prefixes.map((prefix) => `${prefix}X`)].flatMap((key) => [key, key.toLowerCase()]);
  const env = Object.fromEntries([...keys, "KEPT"].map((key) => [key, "x"]));
  const { dispatch } = host({ env: on("resolve_exec_env", () => env) });
  expect(await dispatch("resolve_exec_env", { toolName: "exec", host: "gateway" })).toEqual({ KEPT: "x" });
});
