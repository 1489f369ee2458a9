import { Hono } from "hono";
import { z } from "zod";
import type { ApprovalQueue } from "../host/approval-queue.js";
import { APPROVAL_DECISIONS, type ApprovalRequest } from "../host/approvals.js";
import { readJson } from "./body.js";

const answerSchema = z.strictObject({ decision: z.enum(APPROVAL_DECISIONS) });

const GONE = { error: "no pending approval has this id: it may have been answered, cancelled or timed out" };

/** A request that JSON cannot hold, such as one with a cyclic `scope`, times out unseen, and hides no other. */
function isWritable(request: ApprovalRequest): boolean {
  try {
    JSON.stringify(request);
    return true;
  } catch {
    return false;
  }
}

/** Lists the tool calls that wait for a person, and takes the answers. */
export function approvalRoutes(queue: ApprovalQueue): Hono {
  return new Hono()
    .get("/", (c) => c.json({ approvals: queue.list().filter(isWritable) }))
    .get("/:id", (c) => {
      const request = queue.get(c.req.param("id"));
      return request ? c.json(request) : c.json(GONE, 404);
    })
    .post("/:id", async (c) => {
      const id = c.req.param("id");
      const { decision } = await readJson(c, answerSchema);
      const allowed = queue.get(id)?.allowedDecisions;
      if (!allowed) return c.json(GONE, 404);
      // The request stays pending, so that a slip does not cost the person their answer.
      if (!allowed.includes(decision)) return c.json({ error: `decision must be one of ${allowed.join(", ")}` }, 400);
      queue.answer(id, decision);
      return c.json({ id, decision });
    });
}
