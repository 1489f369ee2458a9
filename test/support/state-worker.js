// Works on one state folder until it is killed or done, printing each fact once the runtime has acknowledged it.
// Arguments: the folder ("" for the default), a name for this process, the number of rounds, and its roles.
import { writeSync } from "node:fs";
import { createRuntime } from "../../dist/index.js";

const [stateDir, name, rounds, ...roles] = process.argv.slice(2);
const report = (kind, value) => writeSync(1, `${kind} ${value}\n`);

let api;
const register = (given) => {
  api = given;
  api.session.state.registerSessionExtension({ namespace: "round", description: "The latest round" });
};
const runtime = createRuntime({
  plugins: [{ id: "worker", register }],
  stateDir: stateDir || undefined,
  sessionExists: () => true,
  telemetry: false,
});

for (let round = 0; round < Number(rounds); round++) {
  const sessionKey = `session-${round % 4}`;
  if (roles.includes("enqueue")) {
    const text = `${name}-${round}`;
    if ((await api.enqueueNextTurnInjection({ sessionKey, text })).enqueued) report("enqueued", text);
  }
  if (roles.includes("patch")) {
    await runtime.sessions.patch(name, { pluginId: "worker", namespace: "round", value: [round, "x".repeat(20_000)] });
    report("patched", round);
  }
  if (roles.includes("drain") && round % 3 === 0) {
    report("draining", sessionKey);
    const turn = await runtime.dispatch("agent_turn_prepare", { prompt: "", messages: [] }, { sessionKey });
    report("delivered", turn?.prependContext.replaceAll("\n\n", " ") ?? "");
  }
}
