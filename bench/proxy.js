// The CPU time that a proxy's process spends on one call. `hookscope serve` exports its spans over OTLP throughout.
import assert from "node:assert/strict";
import { finished } from "node:stream/promises";
import { setImmediate } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { medians, reportRatio } from "./measure.js";
import { cpuMicrosPerRequest, launch, MAIN, serve, startCollector } from "./servers/launch.js";
import { chatRequest, chatResponse, OUTPUT_TOKENS, outputTokensIn, PEERS } from "./traffic/workloads.js";

const ROUNDS = 9;
const WARM_UP_CALLS = 8000;
const PORTKEY = { peerName: "Portkey", atLeast: 3 };
const PIPE = { peerName: "bare pipe", atLeast: 0.5 };
const WORKLOADS = [
  { name: "JSON call, 2 messages", messages: 2, chunks: 0, calls: 1000, ...PORTKEY },
  { name: "JSON call, 20 messages", messages: 20, chunks: 0, calls: 600, ...PORTKEY },
  { name: "JSON call, 1,000 messages", messages: 1000, chunks: 0, calls: 40, ...PORTKEY },
  { name: "JSON call, 20 messages, gzipped answer", messages: 20, chunks: 0, gzip: true, calls: 600, ...PORTKEY },
  { name: "stream of 100 chunks", messages: 2, chunks: 100, calls: 600, ...PIPE },
  { name: "stream of 100 chunks, sent one by one", messages: 2, chunks: 100, paced: true, calls: 120, ...PIPE },
  { name: "stream of 1,000 chunks, 200 messages", messages: 200, chunks: 1000, calls: 80, ...PIPE },
];

let answer;
const providerPort = await serve(async (incoming, response) => {
  await finished(incoming.resume());
  const { headers, pieces, paced } = answer;
  response.writeHead(200, headers);
  for (const piece of pieces) {
    response.write(piece);
    if (paced) await setImmediate();
  }
  response.end();
});
const collector = await startCollector();

const providerUrl = `http://127.0.0.1:${providerPort}`;
const ours = await launch(MAIN, ["serve", "--upstream", `openai=${providerUrl}`], collector.env);
const peers = {
  [PORTKEY.peerName]: await launch(new URL("node_modules/@portkey-ai/gateway/build/start-server.js", PEERS), [
    "--headless",
  ]),
  [PIPE.peerName]: await launch(new URL("traffic/pipe.js", import.meta.url), [providerPort]),
};

function cpuMicrosPerCall(server, body, calls) {
  const path = `${server === ours ? "/proxy/openai" : ""}/v1/chat/completions`;
  const routing = server === peers[PORTKEY.peerName] && {
    "x-portkey-provider": "openai",
    "x-portkey-custom-host": `${providerUrl}/v1`,
  };
  const headers = { "content-type": "application/json", authorization: "Bearer key", ...routing };
  return cpuMicrosPerRequest(server, { path, headers, body, calls });
}

answer = chatResponse(0);
for (const server of [ours, ...Object.values(peers)]) {
  await cpuMicrosPerCall(server, JSON.stringify(chatRequest(2)), WARM_UP_CALLS);
}

for (const { name, messages, chunks, gzip, paced, calls, peerName, atLeast } of WORKLOADS) {
  answer = { ...chatResponse(chunks), paced };
  if (gzip)
    answer = { headers: { ...answer.headers, "content-encoding": "gzip" }, pieces: [gzipSync(answer.pieces[0])] };
  const body = Buffer.from(JSON.stringify(chatRequest(messages, chunks > 0)));
  const of = (server) => () => cpuMicrosPerCall(server, body, calls);
  const times = await medians({ ours: of(ours), peer: of(peers[peerName]) }, ROUNDS);
  reportRatio(`proxied ${name}`, { ...times, peerName, atLeast });
}
console.log(`sidecar's memory after proxying: ${Math.round((await ours.usage()).rssBytes / 1e6)} MB`);

const scrape = await ours.scrape();
assert.equal(outputTokensIn(scrape), ours.calls * OUTPUT_TOKENS);
assert.doesNotMatch(scrape, /^hookscope_dropped_total\{.*\} [1-9]/m);
assert.ok(collector.bytes > ours.calls * 500, "spans were not exported");
for (const server of [ours, ...Object.values(peers)]) server.stop();
