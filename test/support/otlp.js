import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import protobuf from "protobufjs";
import { atEnd } from "./scratch.js";

// The field numbers are those of opentelemetry-proto v1.
const { root } = protobuf.parse(`syntax = "proto3";
    message Request { repeated ResourceSpans resourceSpans = 1; }
    message ResourceSpans { Resource resource = 1; repeated ScopeSpans scopeSpans = 2; }
    message Resource { repeated Pair attributes = 1; }
    message ScopeSpans { repeated Span spans = 2; }
    message Span {
      bytes traceId = 1; bytes spanId = 2; bytes parentSpanId = 4; string name = 5; int32 kind = 6;
      fixed64 start = 7; fixed64 end = 8; repeated Pair attributes = 9; repeated Link links = 13; Status status = 15;
    }
    message Link { bytes traceId = 1; bytes spanId = 2; }
    message Status { string message = 2; int32 code = 3; }
    message Pair { string key = 1; Value value = 2; }
    message List { repeated Value values = 1; }
    message Value { oneof of { string text = 1; bool flag = 2; int64 whole = 3; double real = 4; List list = 5; } }
    message Response { PartialSuccess partialSuccess = 1; }
    message PartialSuccess { int64 rejectedSpans = 1; string errorMessage = 2; }`);
const [Request, Response] = ["Request", "Response"].map((name) => root.lookupType(name));

const hex = (bytes) => Buffer.from(bytes).toString("hex") || undefined;
const milliseconds = (nanoseconds) => Number(BigInt(nanoseconds.toString()) / 1000n) / 1000;
const plain = (value) =>
  value.list ? value.list.values.map(plain) : value.of === "whole" ? Number(value.whole) : value[value.of];
const attributesOf = ({ attributes }) => Object.fromEntries(attributes.map(({ key, value }) => [key, plain(value)]));

export const decodeSpans = (body) =>
  Request.decode(body).resourceSpans.flatMap(({ resource, scopeSpans }) =>
    scopeSpans.flatMap(({ spans }) =>
      spans.map((span) => ({
        name: span.name,
        traceId: hex(span.traceId),
        spanId: hex(span.spanId),
        parentSpanId: hex(span.parentSpanId),
        kind: span.kind,
        startAt: milliseconds(span.start),
        endAt: milliseconds(span.end),
        failed: span.status?.code === 2,
        attributes: attributesOf(span),
        links: span.links.map((link) => ({ traceId: hex(link.traceId), spanId: hex(link.spanId) })),
        resource: attributesOf(resource),
      })),
    ),
  );

/**
 * An OTLP/HTTP receiver on loopback. Give a sidecar its `env`. `bodies` holds the raw requests, for leak checks.
 * Set `mode` to "refuse" (400), "busy" (503) or "silent" to misbehave, or `rejects` to a test for single spans.
 */
export async function startCollector() {
  const collector = { spans: [], bodies: [], paths: new Set(), mode: "accept" };
  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    collector.paths.add(request.url);
    if (!body || collector.mode === "silent") return;
    if (collector.mode !== "accept") return response.writeHead(collector.mode === "busy" ? 503 : 400).end();
    collector.bodies.push(body);
    let rejectedSpans = 0;
    for (const span of decodeSpans(body)) {
      if (collector.rejects?.(span)) rejectedSpans++;
      else collector.spans.push(span);
    }
    const answer = rejectedSpans > 0 ? { partialSuccess: { rejectedSpans, errorMessage: "too old" } } : {};
    response.writeHead(200, { "content-type": "application/x-protobuf" }).end(Response.encode(answer).finish());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  atEnd(close);
  const url = `http://127.0.0.1:${server.address().port}`;
  return Object.assign(collector, {
    url,
    close,
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_BSP_SCHEDULE_DELAY: "100" },
  });
}

/** The spans whose parent is not among them. */
export function rootsOf(spans) {
  const ids = new Set(spans.map(({ spanId }) => spanId));
  return spans.filter(({ parentSpanId }) => !ids.has(parentSpanId));
}
