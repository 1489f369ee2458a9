import type { Json } from "./context.js";
import type { Observation } from "./observation.js";
import type { HandlerObservation } from "./outcome.js";

export const EVENT_LINE_VERSION = 1;
export const MAX_HANDLERS_PER_LINE = 1000;

/** One line of `POST /v1/events`. It has `hook` or `signal`; everything else is optional. */
export interface EventLine {
  v?: number;
  hook?: string;
  signal?: string;
  event?: Json;
  ctx?: Json;
  at?: number;
  durationMs?: number;
  outcome?: string;
  handlers?: readonly HandlerObservation[];
  root?: boolean;
  /** Names one sending process. With a `seq` that counts up from there, a resent line counts once. */
  source?: string;
  seq?: number;
}

/** The line for an Observation. `alias` must map each session key to a stable value that does not reveal it. */
export function toEventLine(observation: Observation, alias: (sessionKey: string) => string): EventLine {
  const { runId, sessionId, agentId, jobId, trigger, channel, trace, callDepth, handlers } = observation;
  const { sessionKey, requesterSessionKey } = observation;
  return {
    v: EVENT_LINE_VERSION,
    [observation.isSignal ? "signal" : "hook"]: observation.name,
    event: observation.fields,
    ctx: {
      ...{ runId, sessionId, agentId, jobId, trigger, channel, trace, callDepth },
      sessionKey: sessionKey && alias(sessionKey),
      requesterSessionKey: requesterSessionKey && alias(requesterSessionKey),
    },
    at: observation.at,
    durationMs: observation.durationMs,
    outcome: observation.isSignal ? undefined : observation.outcome,
    handlers: handlers.length > 0 ? handlers : undefined,
    root: observation.root || undefined,
  };
}
