import { loadSdk } from "./gateway.js";
import { createPlugin } from "./plugin.js";

export default createPlugin(loadSdk);
