import { Hono } from "hono";
import { z } from "zod";
import type { Runtime } from "../create-runtime.js";
import { SessionError } from "../host/index.js";
import { readJson } from "./body.js";

const MAX_PAGE_ROWS = 1000;

const pageSchema = z.object({
  after: z.string().optional(),
  limit: z.coerce.number().int().min(1).max(MAX_PAGE_ROWS).default(100),
});

const patchSchema = z.strictObject({
  pluginId: z.string(),
  namespace: z.string(),
  value: z.unknown().optional(),
  unset: z.boolean().optional(),
});

const UNKNOWN = { error: "unknown session: no dispatch has named this key, and it has no stored state" };

/** Reads and patches the state that plugins keep for sessions. */
export function sessionRoutes({ sessions }: Pick<Runtime, "sessions">): Hono {
  return new Hono()
    .get("/", async (c) => {
      const page = pageSchema.safeParse(c.req.query()).data;
      if (!page) return c.json({ error: `limit must be a whole number from 1 to ${MAX_PAGE_ROWS}` }, 400);
      const rows = await sessions.list(page);
      return c.json({ sessions: rows, next: rows[page.limit - 1]?.sessionKey });
    })
    .get("/:key{.+}", async (c) => {
      const row = await sessions.get(c.req.param("key"));
      return row ? c.json(row) : c.json(UNKNOWN, 404);
    })
    .patch("/:key{.+}", async (c) => {
      const patch = await readJson(c, patchSchema);
      try {
        return c.json(await sessions.patch(c.req.param("key"), patch));
      } catch (error) {
        if (!(error instanceof SessionError)) throw error;
        if (error.code === "unknown_session") return c.json(UNKNOWN, 404);
        return c.json({ error: error.message }, error.code === "invalid" ? 400 : 404);
      }
    })
    .delete("/:key{.+}", async (c) => {
      await sessions.erase(c.req.param("key"), "delete");
      return c.body(null, 204);
    });
}
