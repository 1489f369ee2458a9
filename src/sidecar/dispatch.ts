import type { Handler } from "hono";
import { z } from "zod";
import type { Runtime } from "../create-runtime.js";
import { type HookName, specOf } from "../hooks/catalog.js";
import type { DispatchIds } from "../hooks/context.js";
import { hostFieldsOf } from "../host/index.js";
import { textOf } from "../runtime/failure.js";
import { readJson } from "./body.js";
import { anyObject } from "./event-line.js";

const request = z.object({ event: anyObject, ctx: anyObject.nullish() });

// A misspelt `toolName` would match no guard's matcher, and the call would pass unchecked.
const toolCall = request.extend({
  event: z.looseObject({ toolName: z.string().min(1), params: anyObject.optional() }),
});

/** `POST /v1/hooks/:hook`: one dispatch through the loaded plugins. */
export function postHook(runtime: Runtime): Handler {
  return async (c) => {
    const hook = c.req.param("hook") as HookName;
    if (!specOf(hook)) return c.json({ error: `unknown hook "${hook.slice(0, 64)}"` }, 404);
    const body = await readJson(c, hook === "before_tool_call" ? toolCall : request);
    const ctx = { ...body.ctx };
    const traceparent = c.req.header("traceparent");
    if (traceparent) ctx.traceparent ??= traceparent;
    // A caller that leaves cancels the approval that it was waiting for.
    ctx.abortSignal = c.req.raw.signal;

    let ids: Partial<DispatchIds> = {};
    const started = ({ traceId, spanId, callDepth }: DispatchIds) => {
      ids = { traceId, spanId, callDepth };
    };
    try {
      const result = await runtime.dispatch(hook, body.event as never, ctx, started);
      return c.json({ result: result ?? null, ...hostFieldsOf(result), ...ids });
    } catch (error) {
      return c.json({ error: textOf(error), ...ids }, 500);
    }
  };
}
