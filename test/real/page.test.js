import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { chromium } from "playwright-core";
import { afterEach, beforeAll, describe, expect, test } from "vitest";
import { createSidecar } from "../../src/sidecar/index.js";
import { hook, livePage, modelCall, runLines, toolCall } from "../support/page.js";
import { atEnd } from "../support/scratch.js";
import { startSidecar } from "../support/sidecar.js";

const PATIENCE = { timeout: 30_000 };
const SLOW = [hook("before_prompt_build", [["recall", 900]]), modelCall(100)];

let browser;
const complaints = [];

beforeAll(async () => {
  browser = await chromium.launch({ executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim() });
  atEnd(() => browser.close());
});

afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
  expect(complaints.splice(0)).toEqual([]);
});

/** Any script error, breach of the security policy or request to another origin fails the test. */
async function open(url, options) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, ...options });
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on(
    "console",
    (message) => /Content Security Policy|Trusted/.test(message.text()) && complaints.push(message.text()),
  );
  page.on(
    "request",
    (request) => new URL(request.url()).origin !== new URL(url).origin && complaints.push(request.url()),
  );
  await page.goto(url);
  return page;
}

const textOf = (page, selector) => expect.poll(() => page.locator(selector).first().innerText(), PATIENCE);
const listed = (page) => page.locator("#traces a").evaluateAll((links) => links.map((link) => link.hash));
const polls = async (page, count) => {
  while (count-- > 0) await page.waitForResponse(/overview/);
};

describe("on the demo", () => {
  let demo;
  beforeAll(async () => {
    demo = await startSidecar([], { command: "demo" });
    return () => demo.stop();
  });

  test("two clicks lead to the slow plugin, and its bar is most of the turn", async () => {
    const page = await open(demo.url, { permissions: ["clipboard-read", "clipboard-write"] });
    await textOf(page, "#synthetic").toBe("Demo: all traffic is synthetic");
    await textOf(page, "#plugin-rows th").toMatch(/^memory-recall/);
    await page.getByText("Problems").click();
    await page.locator("#traces a", { hasText: "memory-recall took", hasNotText: "running" }).last().click();

    await textOf(page, "#findings").toMatch(/^memory-recall took \d\.\d\d s in before_prompt_build, \d\d% of the time/);
    const guilty = page.locator("#rows button.slow").first();
    expect(await guilty.innerText()).toContain("memory-recall");
    const [bar, track] = await Promise.all([".bar", ".track"].map((part) => guilty.locator(part).boundingBox()));
    expect(bar.width / track.width).toBeGreaterThan(0.4);

    expect(await page.locator("#rows").innerText()).not.toContain("before_model_resolve");
    await page.getByText("Show idle hooks").click();
    expect(await page.locator("#rows").innerText()).toContain("model_call_started");

    await page.getByText("Copy link").click();
    const shared = await open(await page.evaluate(() => navigator.clipboard.readText()));
    await textOf(shared, "#findings").toBe(await page.locator("#findings").innerText());
  });

  test("a provider's request id opens the proxied call", async () => {
    const body = JSON.stringify({ model: "demo-small", stream: true });
    const response = await demo.request("/proxy/demo-openai/v1/chat/completions", { method: "POST", body });
    await response.text();
    const page = await open(demo.url);
    await page.locator("#rows li").first().waitFor();
    await page.keyboard.press("/");
    await page.keyboard.insertText(response.headers.get("x-request-id"));
    await textOf(page, "#trace-link").toBe(response.headers.get("x-hookscope-trace-id"));
    await textOf(page, "#trace-title").toContain("model demo-small");
  });

  test.each([320, 768, 1100, 1440])("at %i pixels nothing is cut off at the side", async (width) => {
    const page = await open(demo.url, { viewport: { width, height: 800 } });
    await page.locator("#rows li").first().waitFor();
    const overflowing = await page
      .locator("html, .panel, #traces, #trace-body")
      .evaluateAll((all) => all.filter((each) => each.scrollWidth > each.clientWidth).map(({ id }) => id));
    expect(overflowing).toEqual([]);
  });
});

test("plugins, models, tools and agents named with HTML stay text", async () => {
  const name = (kind) => `<img src=x onerror="document.title='${kind}'"><u>${kind}</u>`;
  const sidecar = await startSidecar();
  const steps = [
    hook("before_prompt_build", [[name("plugin"), 900]]),
    modelCall(100, { model: name("model"), provider: name("provider") }),
    toolCall(name("tool"), 50),
  ];
  await sidecar.postEvents(
    runLines("run-1", steps).map((line) => ({ ...line, ctx: { ...line.ctx, agentId: name("agent") } })),
  );
  const page = await open(sidecar.url);
  await page.locator("#rows .model-row").click();
  const places = {
    "#findings": "plugin",
    "#plugin-rows": "plugin",
    "#model-rows": "model",
    "#traces": "agent",
    "#rows": "tool",
    dl: "provider",
  };
  for (const [selector, kind] of Object.entries(places)) await textOf(page, selector).toContain(name(kind));
  await page.goto(`${sidecar.url}/#trace=${encodeURIComponent(name("link"))}`);
  await textOf(page, "#missing").toContain(`${name("link")} is not kept here`);
  expect(await page.locator("main img, main u").count()).toBe(0);
  expect(await page.title()).toBe("Hookscope");
});

test("the empty page's own example brings the first run, and a stopped sidecar is announced until it is back", async () => {
  const sidecar = await startSidecar();
  const page = await open(sidecar.url);
  await textOf(page, "#empty").toContain(`OPENAI_BASE_URL=${sidecar.url}/proxy/openai`);
  execFileSync("sh", ["-c", await page.locator("pre", { hasText: "curl" }).innerText()], {
    env: { PATH: process.env.PATH },
    stdio: "pipe",
  });
  await page.locator("#traces a").waitFor();
  expect(await page.locator("#empty").isVisible()).toBe(false);

  await sidecar.stop();
  await textOf(page, "#notice").toMatch(/^The sidecar is not answering\. This is how things stood at [\d:]+\./);
  expect(await listed(page)).toHaveLength(1);
  await startSidecar(["--port", new URL(sidecar.url).port]);
  await textOf(page, "#connection").toBe("Live");
  expect(await page.locator("#notice").innerText()).toBe("");
});

test("new runs wait while the list is being read or the page is paused", async () => {
  const sidecar = await startSidecar();
  await sidecar.postEvents(runLines("run-1", SLOW));
  const page = await open(sidecar.url);
  await page.locator("#traces a").hover();
  const before = await listed(page);
  await sidecar.postEvents(runLines("run-2", SLOW));
  await textOf(page, "#newer").toBe("Show 1 new");
  expect(await listed(page)).toEqual(before);
  await page.locator("h1").hover();
  await expect.poll(() => listed(page), PATIENCE).toHaveLength(2);
  expect(await page.locator("#trace-link").getAttribute("href")).toBe(before[0]);

  await page.getByText("Pause").click();
  await textOf(page, "#connection").toBe("Paused");
  await sidecar.postEvents(runLines("run-3", SLOW));
  await page.waitForTimeout(2500);
  expect(await listed(page)).toHaveLength(2);
  await page.getByText("Resume").click();
  await expect.poll(() => listed(page), PATIENCE).toHaveLength(3);
});

test("the keyboard alone reaches a span's details, and keeps its place in a run that is still growing", async () => {
  const sidecar = await startSidecar();
  await sidecar.postEvents([
    ...runLines("older", SLOW, { outcome: "running" }),
    ...runLines("newer", SLOW, { at: Date.now() - 5000 }),
  ]);
  const page = await open(sidecar.url);
  await page.locator("#rows li").first().waitFor();
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await press("/", "ArrowDown", "ArrowDown", "Enter");
  await textOf(page, "#trace-title").toContain("running");
  // The trace's link, the button that copies it, and the finding.
  await press("Tab", "Tab", "Tab", "Enter");
  await textOf(page, "dl").toMatch(/hookscope\.plugin\s+recall/);
  // A posted call's span waits a moment for the proxy's report of it.
  await textOf(page, "#rows").toMatch(/model\s+large/);
  await polls(page, 2);
  await press("ArrowDown");
  await textOf(page, ":focus").toMatch(/^model\s+large/);
});

test("the page works mounted under a prefix and behind the token", async () => {
  const { runtime } = livePage();
  const gateway = new Hono().route("/ops/hookscope", createSidecar({ runtime, loopback: false, token: "t" }));
  const server = serve({ fetch: gateway.fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  atEnd(() => server.close());
  await once(server, "listening");
  await runtime.dispatch("message_sent", { success: true });
  const page = await open(`http://user:t@127.0.0.1:${server.address().port}/ops/hookscope`);
  await textOf(page, "#rows").toContain("message_sent");
});

test("a recorded gateway's runs are all listed as ended, with every model call", async () => {
  const page = livePage();
  const recording = readFileSync(
    new URL("../../../shared/openclaw/recorded/hook-events.jsonl", import.meta.url),
    "utf8",
  );
  await page.post(recording.trim().split("\n").map(JSON.parse));
  page.runtime.telemetry.flush();
  const { traces } = await page.overview();
  expect(traces.filter(({ outcome }) => outcome === "running")).toEqual([]);
  expect(traces.reduce((sum, { modelCalls }) => sum + modelCalls, 0)).toBe(43);
});
