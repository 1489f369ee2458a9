import { expect, test } from "vitest";
import { inboundTrace, parseTraceparent } from "../../src/hooks/trace.js";

const [traceId, spanId] = ["a1".repeat(16), "b2".repeat(8)];

test("a traceparent is read, also one of a later version", () => {
  expect(parseTraceparent(`00-${traceId}-${spanId}-00`)).toEqual({ traceId, spanId, traceFlags: "00" });
  expect(parseTraceparent(`01-${traceId}-${spanId}-01-more`)).toEqual({ traceId, spanId, traceFlags: "01" });
});

test.each([
  `ff-${traceId}-${spanId}-01`,
  `00-${traceId}-${spanId}-01-more`,
  `00-${"0".repeat(32)}-${spanId}-01`,
  `00-${traceId}-${"0".repeat(16)}-01`,
  `00-${traceId.toUpperCase()}-${spanId}-01`,
  `00-${traceId}-2222222222222222222-01`,
  42,
])("%s is ignored", (header) => expect(parseTraceparent(header)).toBeUndefined());

test("a malformed ctx.trace gives way to a good traceparent", () => {
  const ctx = { trace: { traceId: "not hex" }, traceparent: `00-${traceId}-${spanId}-01` };
  expect(inboundTrace(ctx)).toMatchObject({ traceId, spanId });
});
