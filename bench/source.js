import { createJiti } from "jiti";

const jiti = createJiti(import.meta.url);

/** A module of `src/` that the package does not export. */
export const fromSource = (path) => jiti.import(`../src/${path}.ts`);
