import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Log } from "../../runtime/log.js";
import type { Flags } from "../flags.js";
import { reachable } from "../listen.js";
import { type Sidecar, startSidecar } from "../serve.js";
import type { Settings } from "../settings.js";
import { PRICES } from "./models.js";
import { EXAMPLE_PLUGINS } from "./plugins.js";
import { startProvider } from "./provider.js";
import { INCIDENTS, ORDINARY, type Scene } from "./scenes.js";
import { type Stage, Turn } from "./turn.js";

/** The opening hurries through every incident. After it, turns come at a pace that can be read. */
const OPENING_PAUSE_MS = 400;
const PAUSE_MS = 800;

function* programme(): Generator<{ scene: Scene; pauseMs: number }, never> {
  let ordinary = 0;
  for (let opening = true; ; opening = false) {
    const pauseMs = opening ? OPENING_PAUSE_MS : PAUSE_MS;
    for (const scene of INCIDENTS) {
      yield { scene, pauseMs };
      for (let count = opening ? 1 : 2; count > 0; count--)
        yield { scene: ORDINARY[ordinary++ % ORDINARY.length] as Scene, pauseMs };
    }
  }
}

/** Plays turns until the returned function is called, which resolves when the last has ended. */
function perform(stage: Omit<Stage, "stopping">): () => Promise<unknown> {
  const stopping = new AbortController();
  const playing = new Set<Promise<void>>();
  const scenes = programme();
  let timer = setTimeout(function next() {
    const { scene, pauseMs } = scenes.next().value;
    const turn = new Turn({ ...stage, stopping: stopping.signal }, scene).play();
    playing.add(turn);
    void turn.then(() => playing.delete(turn));
    timer = setTimeout(next, pauseMs);
  });
  return () => {
    clearTimeout(timer);
    stopping.abort();
    return Promise.all(playing);
  };
}

/** The example plugins fail on purpose, every few seconds. Other lines, such as a collector's refusal, still show. */
function muteExamplePlugins(log: Log): void {
  for (const level of ["warn", "error"] as const) {
    const write = log[level];
    log[level] = (line) => (EXAMPLE_PLUGINS.some(({ id }) => line.includes(id)) ? log.debug : write)(line);
  }
}

/**
 * A sidecar with synthetic traffic. It writes only where `flags` say, and otherwise to a folder that it removes:
 * a path from a variable or a config file is likely that of a real sidecar.
 */
export async function startDemo(settings: Settings, flags: Flags = {}): Promise<Sidecar> {
  const stateDir = flags.stateDir ? settings.stateDir : mkdtempSync(join(tmpdir(), "hookscope-demo-"));
  const path = flags.rawStreamPath ? settings.rawStream.path : join(stateDir, "raw-stream.jsonl");
  const provider = await startProvider();
  function cleanUp(): void {
    provider.close();
    if (!flags.stateDir) rmSync(stateDir, { recursive: true, force: true });
  }

  const demoSettings = {
    ...settings,
    stateDir,
    rawStream: { ...settings.rawStream, path },
    upstreams: { ...settings.upstreams, "demo-anthropic": { url: provider.url }, "demo-openai": { url: provider.url } },
    prices: { ...settings.prices, ...PRICES },
  };
  const sidecar = await startSidecar(demoSettings, EXAMPLE_PLUGINS, { synthetic: true }).catch((error) => {
    cleanUp();
    throw error;
  });
  const { runtime, approvals, token, log } = sidecar;
  muteExamplePlugins(log);
  const sidecarUrl = reachable(sidecar.url);
  const stopTurns = perform({ runtime, approvals, provider, sidecarUrl, token });
  console.log(`Hookscope demo. All traffic is synthetic: scripted models and example plugins, with no API key.
Open ${sidecarUrl}/ to watch it, and press Ctrl-C to stop. State is in ${stateDir}`);
  return {
    ...sidecar,
    async stop() {
      await stopTurns();
      await sidecar.stop();
      cleanUp();
    },
  };
}
