import { randomUUID } from "node:crypto";
import type { ModelCallEnded, ModelCallStarted } from "../hooks/catalog/model.js";
import type { AgentContext } from "../hooks/context.js";
import { RequestReader, ResponseReader, type ResponseSummary } from "../providers/index.js";
import type { PriceList } from "../providers/prices.js";
import { BodyDecoder, isEncoded } from "./body-decoder.js";
import { type CallLog, createCallLog } from "./call-log.js";
import { CompressedRequest } from "./compressed-request.js";
import { type Failure, judge } from "./outcome.js";
import { capturedHeaders, hashRequestId, rateLimitOf, requestIdOf } from "./response-headers.js";
import type { CallRequest, CallResponse, Tap } from "./tap.js";

/**
 * Watches one model call go by and reports it: a start hook, capture lines, and exactly one end hook.
 * It is only ever told what happened, so it can neither delay nor change the call.
 */
export class ModelCall {
  readonly callId = randomUUID();
  /** Known once the call has started. */
  traceId = "";
  readonly #startedAt = performance.now();
  readonly #requestReader: RequestReader;
  readonly #compressed?: CompressedRequest;
  readonly #responseReader: ResponseReader;
  #started?: ModelCallStarted;
  #ctx: AgentContext;
  #response?: CallResponse;
  #decoder?: BodyDecoder;
  #requestBytes = 0;
  #responseBytes = 0;
  #firstByteMs?: number;
  #log?: CallLog;
  #ended = false;

  constructor(
    private readonly tap: Tap,
    private readonly request: CallRequest,
  ) {
    this.#requestReader = new RequestReader(request.api, request.path);
    if (isEncoded(request.contentEncoding)) this.#compressed = new CompressedRequest(request.contentEncoding);
    this.#responseReader = new ResponseReader(request.api);
    this.#ctx = { runId: request.runId, traceparent: request.traceparent };
  }

  requestChunk(piece: string | Buffer): void {
    this.#requestBytes += Buffer.byteLength(piece);
    if (!this.#started) (this.#compressed ?? this.#requestReader).write(piece);
  }

  /** Called when the request is whole, since the model's name may come last. An earlier response or end implies it. */
  start(): void {
    if (this.#started) return;
    const started = this.#describe();
    this.#started = started;
    this.tap.runtime
      .dispatch("model_call_started", started, this.#ctx, ({ traceId, spanId, traceFlags }) => {
        this.traceId = traceId;
        // The end belongs to the same trace, unless the caller's `traceparent` already sees to that.
        if (!this.request.traceparent?.includes(traceId)) {
          this.#ctx = { runId: this.request.runId, trace: { traceId, spanId, traceFlags } };
        }
      })
      .catch(ignore);
    const { callId, runId, provider, model } = started;
    this.#log = this.tap.capture && createCallLog(this.tap.capture, { callId, traceId: this.traceId, runId });
    const { api, path } = this.request;
    this.#log?.({ event: "call_start", api, provider, model, method: "POST", path });
  }

  respond(response: CallResponse): void {
    this.start();
    this.#response = response;
    this.#decoder = new BodyDecoder(response.contentEncoding, (data) => {
      this.#responseReader.write(data);
      this.#log?.({ event: "chunk", data });
    });
  }

  responseChunk(bytes: Uint8Array): void {
    if (this.#ended) return;
    this.#firstByteMs ??= this.#elapsedMs();
    this.#responseBytes += bytes.length;
    this.#decoder?.write(bytes);
  }

  /** Only the first call counts. */
  end(failure?: Failure): void {
    if (this.#ended) return;
    this.#ended = true;
    this.start();
    const durationMs = this.#elapsedMs();
    if (this.#decoder) this.#decoder.end(() => this.#report(durationMs, failure));
    else this.#report(durationMs, failure);
  }

  /** Ends a call whose response body cannot be watched. */
  endUnread(): void {
    if (this.#decoder) this.#decoder.problem = "unreadable_stream";
    this.end();
  }

  #describe(): ModelCallStarted {
    const { api, destination, runId } = this.request;
    const inflated = this.#compressed?.end();
    if (typeof inflated === "string") this.#countMiss("request_body", inflated);
    else if (inflated) this.#requestReader.write(inflated);
    const { model = "unknown", stream } = this.#requestReader.end();
    return {
      callId: this.callId,
      runId,
      provider: destination.provider,
      model,
      api,
      via: this.tap.via,
      stream,
      serverAddress: destination.hostname,
      contextTokenBudget: this.#priced((prices) => prices.contextWindowTokens(destination, model)),
    };
  }

  #report(durationMs: number, failure: Failure | undefined): void {
    const started = this.#started as ModelCallStarted;
    const response = this.#response;
    const body = this.#responseReader.end(response?.status);
    const problem = this.#decoder?.problem;
    // Where we stopped reading says nothing about where the provider stopped writing.
    if (problem) body.truncated = false;
    const verdict = judge(response?.status, body, failure);
    const unreadable = problem ?? body.unreadable;
    if (unreadable && verdict.outcome === "completed") this.#countMiss("response_body", unreadable);

    const { destination } = this.request;
    const { model: responseModel, usage } = body;
    const requestId = requestIdOf(response?.header, body.requestId);
    const requestIdHash = requestId && hashRequestId(requestId);
    // Named one by one: spreading `started` here shows in a profile.
    const { callId, runId, provider, model, api, via, stream, serverAddress } = started;
    const ended: ModelCallEnded = {
      callId,
      runId,
      provider,
      model,
      api,
      via,
      stream,
      serverAddress,
      outcome: verdict.outcome,
      failureKind: verdict.failureKind,
      errorType: verdict.errorType,
      // An Azure deployment's name says nothing of its model.
      contextTokenBudget:
        started.contextTokenBudget ??
        this.#priced((prices) => (responseModel ? prices.contextWindowTokens(destination, responseModel) : undefined)),
      durationMs,
      httpStatus: response?.status,
      timeToFirstByteMs: this.#firstByteMs,
      requestPayloadBytes: this.#requestBytes,
      responseStreamBytes: response && this.#responseBytes,
      upstreamRequestIdHash: requestIdHash,
      responseModel,
      finishReasons: body.finishReasons,
      usage,
      costUsd: this.#costUsd(model, body),
      rateLimit: response && rateLimitOf(response.header),
    };
    this.#log?.({
      event: "call_end",
      ...verdict,
      outcome: verdict.failureKind === "aborted" ? "aborted" : verdict.outcome,
      durationMs,
      httpStatus: response?.status,
      headers: response && capturedHeaders(response.headerNames(), response.header),
      requestId,
      requestIdHash,
      severed: (response && failure && failure !== "aborted") || undefined,
      uncaptured: problem,
      usage,
    });
    this.tap.runtime.dispatch("model_call_ended", ended, this.#ctx).catch(ignore);
  }

  #costUsd(requested: string, { model, usage, billing }: ResponseSummary): number | undefined {
    // Half of the counts would give a cost that looks whole.
    if (usage?.input === undefined) return undefined;
    if (usage.output === undefined && this.request.api !== "openai-embeddings") return undefined;
    const models = model ? [model, requested] : [requested];
    return this.#priced((prices) => prices.costUsd(this.request.destination, models, usage, billing));
  }

  #priced(lookUp: (prices: PriceList) => number | undefined): number | undefined {
    try {
      return lookUp(this.tap.prices);
    } catch {
      this.#countMiss("price", "error");
      return undefined;
    }
  }

  #countMiss(kind: string, reason: string): void {
    this.tap.runtime.signal("dropped", { kind, reason, count: 1 });
  }

  #elapsedMs(): number {
    return Math.round((performance.now() - this.#startedAt) * 1000) / 1000;
  }
}

/** The runtime records its own failures, and the call must not feel them. */
function ignore(): void {}
