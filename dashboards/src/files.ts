import { stringify } from "yaml";
import { health } from "./health.js";
import { models } from "./models.js";
import { overview } from "./overview.js";
import { plugins } from "./plugins.js";
import { datasources, providers } from "./provisioning.js";
import { healthRules } from "./rules/health.js";
import { modelRules } from "./rules/models.js";
import { pluginRules } from "./rules/plugins.js";
import { runRules } from "./rules/runs.js";

const HEADER = "# Generated from dashboards/src by `npm run dashboards`. Change config.ts there, not this file.";

const json = (value: object) => `${JSON.stringify(value, null, 2)}\n`;
const yaml = (value: object) => `${HEADER}\n${stringify(value, { lineWidth: 0, aliasDuplicateObjects: false })}`;

// A group's rules run in order, so each alert reads what was recorded a moment before.
const groups = Object.entries({ runs: runRules, models: modelRules, plugins: pluginRules, health: healthRules }).map(
  ([name, rules]) => ({ name: `hookscope-${name}`, rules }),
);

/** The text of each generated file, by its path in dashboards/. */
export const files: Record<string, string> = {
  "overview.json": json(overview),
  "models.json": json(models),
  "plugins.json": json(plugins),
  "health.json": json(health),
  "rules.yaml": yaml({ groups }),
  "provisioning/datasources/hookscope.yaml": yaml(datasources),
  "provisioning/dashboards/hookscope.yaml": yaml(providers),
};
