import { z } from "zod";
import { type HookSettings, hookSettingProblems } from "../plugins/config.js";

const hooks = z.custom<HookSettings>().superRefine((value, ctx) => {
  for (const problem of hookSettingProblems(value)) ctx.addIssue({ code: "custom", ...problem });
});

const names = z.array(z.string().min(1)).optional();

/** The config key `plugins`, shaped as in OpenClaw. */
export const pluginsSchema = z.strictObject({
  enabled: z.boolean().optional(),
  allow: names,
  deny: names,
  load: z.strictObject({ paths: names }).optional(),
  entries: z
    .record(
      z.string(),
      z.strictObject({
        enabled: z.boolean().optional(),
        config: z.record(z.string(), z.unknown()).optional(),
        hooks: hooks.optional(),
      }),
    )
    .optional(),
});
