import { fork } from "node:child_process";
import { medians, reportRatio } from "./measure.js";

const answer = (child) =>
  new Promise((resolve, reject) => {
    child.removeAllListeners("exit").once("message", resolve);
    child.once("exit", (code) => reject(new Error(`a contender exited with ${code}`)));
  });

async function compare(runners, scenario) {
  const children = runners.map((runner) =>
    fork(new URL("dispatch/contender.js", import.meta.url), [JSON.stringify({ runner, ...scenario })]),
  );
  await Promise.all(children.map(answer));
  const measurements = children.map((child, index) => [runners[index], () => child.send("measure") && answer(child)]);
  const result = await medians(Object.fromEntries(measurements), 21);
  for (const child of children) child.removeAllListeners("exit").disconnect();
  return result;
}

for (const asynchronous of [false, true]) {
  for (const [size, atLeast, count] of [
    [20, 2, 400],
    [200, 4, 80],
  ]) {
    const work = `turn, ${size} messages, ${asynchronous ? "async" : "plain"} handlers`;
    const runners = ["hookscope", "openclawInstrumented", "openclawBare"];
    const times = await compare(runners, { workload: "turn", size, asynchronous, count });
    const ours = times.hookscope;
    reportRatio(work, { ours, peer: times.openclawInstrumented, peerName: "OpenClaw with telemetry", atLeast });
    reportRatio(work, { ours, peer: times.openclawBare, peerName: "OpenClaw without telemetry" });
  }
}

const large = await compare(["hookscope", "openclawBare"], { workload: "largeParams", count: 2 });
reportRatio("before_tool_call, 1 MB of params, ten handlers", {
  ours: large.hookscope,
  peer: large.openclawBare,
  peerName: "OpenClaw",
  atLeast: 5,
});
