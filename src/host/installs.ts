import type { InstallEvent, InstallResult } from "../hooks/catalog/installs.js";
import { type BaseContext, isRecord } from "../hooks/context.js";
import type { Awaitable } from "../runtime/host-api.js";
import { createHandler, type Handler } from "../runtime/registry.js";
import type { Rule } from "../runtime/runner.js";
import { asHookResult } from "./policies.js";

/** The operator's own check on an install. Throwing or timing out refuses the install too. */
export type InstallPolicy = (
  event: InstallEvent,
  ctx: BaseContext,
) => Awaitable<InstallResult | { allow: boolean; reason?: string } | undefined>;

const unavailable: InstallPolicy = () => ({
  allow: false,
  reason: "security.installPolicy is enabled, but the host passed no installPolicy",
});

const emptyScan = () => ({ status: "ok", scannedFiles: 0, critical: 0, warn: 0, info: 0, findings: [] });

const ANSWER_FIELDS = ["allow", "reason", "block", "blockReason", "findings"];

/** The policy is the security boundary, so an answer such as `false` or `{ allowed: false }` must not pass for consent. */
function understood(answer: unknown): unknown {
  if (answer === undefined || answer === null) return undefined;
  const fields = isRecord(answer) && Object.keys(answer).every((field) => ANSWER_FIELDS.includes(field));
  if (fields && (!("allow" in answer) || typeof answer.allow === "boolean")) return answer;
  throw new TypeError("installPolicy must return nothing, { allow: boolean, reason } or a before_install result");
}

/** The policy runs as the first handler, under the id `install-policy`, so it is timed and fails closed like one. */
export function installRule(given: InstallPolicy | undefined, required: boolean): Rule {
  const policy = given ?? (required ? unavailable : undefined);
  const run: Handler["run"] = async (event, ctx) =>
    asHookResult(understood(await policy?.(event as never, ctx)), "Blocked by the install policy");
  const first = policy ? [createHandler({ pluginId: "install-policy", pluginConfig: {} }, "before_install", run)] : [];
  return (dispatch, event, ctx) => {
    // Plugins still read the scan of an install's source, which OpenClaw now always leaves empty.
    const scanned = event.sourcePath && !event.builtinScan ? { ...event, builtinScan: emptyScan() } : event;
    return dispatch.run(scanned, ctx, [...first, ...dispatch.handlers]);
  };
}
