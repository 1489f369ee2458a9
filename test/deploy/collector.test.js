import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { catalog } from "../../src/hooks/catalog.js";
import { signals } from "../../src/hooks/signals.js";
import { addFields, modelAttributes, runAttributes, toolAttributes } from "../../src/telemetry/attributes.js";
import { readProjectFile } from "../support/dashboards.js";

const base = parse(readProjectFile("otel-collector.yaml"));

describe.each([
  ["otel-collector.yaml", ["memory_limiter", "redaction"], "otlp_grpc"],
  ["deploy/fleet/balancer.yaml", ["memory_limiter", "redaction"], "load_balancing"],
  ["deploy/fleet/sampler.yaml", ["memory_limiter", "tail_sampling"], "otlp_grpc"],
])("%s", (path, processors, exporter) => {
  const layer = parse(readProjectFile(path));
  const merged = (section) => ({ ...base[section], ...layer[section] });

  test("limits memory first, and names only components that it defines", () => {
    const pipeline = { ...base.service.pipelines.traces, ...layer.service.pipelines.traces };
    expect(pipeline).toEqual({ receivers: ["otlp"], processors, exporters: [exporter] });
    for (const [section, names] of Object.entries(pipeline)) {
      expect(Object.keys(merged(section))).toEqual(expect.arrayContaining(names));
    }
  });

  test("keeps spans on disk for as long as the next hop is away", () => {
    const { sending_queue, retry_on_failure } = merged("exporters")[exporter];
    expect(base.service.extensions).toContain(sending_queue.storage);
    expect(retry_on_failure.max_elapsed_time).toBe("0s");
  });
});

describe("redaction", () => {
  const { allow_all_keys, blocked_key_patterns, blocked_values } = base.processors.redaction;
  const matching = (patterns, texts) =>
    texts.filter((text) =>
      patterns.some((pattern) =>
        new RegExp(pattern.replace("(?i)", ""), pattern.includes("(?i)") ? "i" : "").test(text),
      ),
    );

  test("leaves every attribute of ours alone, the token counts too", () => {
    const allowlists = [...Object.values(catalog).map(({ fields }) => fields ?? {}), ...Object.values(signals)];
    const fields = Object.fromEntries(allowlists.flatMap(Object.keys).map((field) => [field, 1]));
    const ours = addFields({ ...modelAttributes("chat", {}), ...runAttributes({}), ...toolAttributes({}) }, fields);
    expect(allow_all_keys).toBe(true);
    expect(Object.keys(ours)).toContain("gen_ai.usage.input_tokens");
    expect(matching(blocked_key_patterns, Object.keys(ours))).toEqual([]);
    expect(matching(blocked_values, ["task-0f8fad5b-d9cb-469f-a165-70867728950e", "sha256:0123456789ab"])).toEqual([]);
  });

  test("masks content and keys that others send", () => {
    const keys = ["gen_ai.input.messages", "openclaw.content.tool_input", "http.request.header.x-api-key"];
    const values = [`key sk-ant-${"a".repeat(30)}`, `AIza${"b".repeat(35)}`, `Bearer ${"c".repeat(30)}`];
    expect(matching(blocked_key_patterns, keys)).toEqual(keys);
    expect(matching(blocked_values, values)).toEqual(values);
  });
});
