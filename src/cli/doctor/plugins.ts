import type { HandlerInspection, Inspection, PluginInspection } from "../../plugins/index.js";
import { oneLine } from "../../runtime/failure.js";

function timeoutOf(hook: string, { pluginId, timeoutMs, timeoutSource }: HandlerInspection): string {
  if (!timeoutSource) return "synchronous";
  const sources = {
    "hooks.timeouts": `plugins.entries.${pluginId}.hooks.timeouts.${hook}`,
    "hooks.timeoutMs": `plugins.entries.${pluginId}.hooks.timeoutMs`,
    plugin: "the plugin",
    default: "the default",
  };
  return `timeout ${timeoutMs} ms from ${sources[timeoutSource]}`;
}

function handlerLine(hook: string, handler: HandlerInspection, position: number): string {
  const { pluginId, policyId, priority, matcher } = handler;
  const facts = [policyId ? `trusted policy ${policyId}` : `priority ${priority}`, timeoutOf(hook, handler)];
  if (matcher) facts.push(`only ${matcher.join(" ")}`);
  return `    ${position}. ${pluginId}: ${facts.join(", ")}`;
}

function pluginLines({ id, version, origin, source, disabledBy, refused, unsupported }: PluginInspection): string[] {
  const lines = [`  ${id}${version ? ` ${version}` : ""} (${source ?? origin})`];
  if (disabledBy) lines.push(`    disabled by ${disabledBy}`);
  for (const { hook, detail, fix } of refused) {
    lines.push(`    REFUSED ${hook}: ${detail}`);
    if (fix) lines.push(`      fix: ${fix}`);
  }
  if (unsupported.length > 0) lines.push(`    unsupported, ignored: ${unsupported.join(", ")}`);
  return lines;
}

/** The plugin section of `hookscope doctor`. Refusals and settings that match no plugin count as problems. */
export function pluginReport({ plugins, hooks, unknownEntries }: Inspection): { lines: string[]; problems: number } {
  const handlers = Object.entries(hooks).flatMap(([hook, list]) => [
    `  ${hook}`,
    ...list.map((handler, index) => handlerLine(hook, handler, index + 1)),
  ]);
  const lines = [
    plugins.length > 0 ? "Plugins" : "Plugins: none loaded in the sidecar itself",
    ...plugins.flatMap(pluginLines),
    ...unknownEntries.map((id) => `  UNUSED plugins.entries.${id}: no loaded plugin has this id`),
    ...(handlers.length > 0 ? ["Handlers, in calling order", ...handlers] : []),
  ];
  return {
    // Versions and names come from plugins, and must not steer the terminal.
    lines: lines.map((line) => line.replace(/\S.*/s, oneLine)),
    problems: plugins.reduce((sum, { refused }) => sum + refused.length, unknownEntries.length),
  };
}

/** What a running sidecar refuses these plugins although their settings do not, as after an edit with no restart. */
export function stillRefusedReport(configured: Inspection, running: Inspection): { lines: string[]; problems: number } {
  const lines = running.plugins.flatMap(({ id, refused }) => {
    const expected = configured.plugins.find((plugin) => plugin.id === id)?.refused;
    return refused
      .filter(({ hook, reason }) => expected?.every((other) => other.hook !== hook || other.reason !== reason))
      .map(
        ({ hook, detail, fix }) => `  ${oneLine(`${id}: REFUSED ${hook}: ${detail}${fix ? ` (fix: ${fix})` : ""}`)}`,
      );
  });
  const heading = "In the running sidecar, which reads its settings only at start-up";
  return { lines: lines.length > 0 ? [heading, ...lines] : [], problems: lines.length };
}
