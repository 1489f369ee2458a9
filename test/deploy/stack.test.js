import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { readProjectFile } from "../support/dashboards.js";
import { scratchFolder } from "../support/scratch.js";

const services = Object.values(parse(readProjectFile("deploy/compose.yaml"), { merge: true }).services);

test("the stack publishes its ports on loopback only", () => {
  const ports = services.flatMap((service) => service.ports ?? []);
  expect(ports.length).toBeGreaterThan(0);
  for (const port of ports) expect(port).toMatch(/^127\.0\.0\.1:\d+:\d+$/);
});

test("the stack has no default secret, and make-env.sh makes each once, for its owner's eyes only", () => {
  const secrets = services
    .flatMap(({ environment = {} }) => Object.entries(environment))
    .filter(([name]) => /TOKEN|PASSWORD/.test(name));
  const required = secrets.map(([, value]) => /^\$\{(\w+):\?.*\}$/.exec(value)?.[1]);

  const folder = scratchFolder();
  const [script, file] = [join(folder, "make-env.sh"), join(folder, ".env")];
  copyFileSync(new URL("../../deploy/make-env.sh", import.meta.url), script);
  execFileSync("sh", [script]);
  const text = readFileSync(file, "utf8");
  const made = [...text.matchAll(/^(\w+)=([0-9a-f]{48})$/gm)];
  expect(made.map(([, name]) => name)).toEqual(required);
  expect(new Set(made.map(([, , value]) => value)).size).toBe(3);
  expect(statSync(file).mode & 0o777).toBe(0o600);

  execFileSync("sh", [script]);
  expect(readFileSync(file, "utf8")).toBe(text);
});
