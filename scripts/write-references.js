// Run through `npm run docs`, which builds the types and loads the TypeScript.
import { writeFileSync } from "node:fs";
import { hookReference } from "./hook-reference.js";
import { metricReference } from "./metric-reference.js";

writeFileSync("docs/hooks.md", hookReference());
writeFileSync("docs/metrics.md", metricReference());
