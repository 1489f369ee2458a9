import type { ModelCall } from "./model-call.js";
import { type Failure, failureOf } from "./outcome.js";

/** Limits on reading an error's body for ourselves. */
const MAX_ERROR_BYTES = 1024 * 1024;
const MAX_ERROR_WAIT_MS = 2000;

/** A response that is dropped unread would otherwise be a call in flight for ever. */
const abandoned = new FinalizationRegistry<ModelCall>((call) => call.end("aborted"));

/** Tells a call what the reader of its response body gets. */
class BodyTap {
  constructor(
    private readonly call: ModelCall,
    private readonly signal: AbortSignal | undefined,
  ) {
    // Nobody may be reading when the abort comes.
    signal?.addEventListener("abort", this);
    abandoned.register(this, call, this);
  }

  /** The listener for `signal`. */
  handleEvent(): void {
    this.end(this.signal?.reason?.name === "TimeoutError" ? "timeout" : "aborted");
  }

  /** Wraps a reader's `read` or an iterator's `next`. */
  reading<Args extends unknown[], Result extends { done?: boolean; value?: unknown }>(
    read: (...args: Args) => Promise<Result>,
  ) {
    const see = (result: Result) => {
      if (result.done) this.end();
      else this.call.responseChunk(result.value as Uint8Array);
      return result;
    };
    const fail = (error: NodeJS.ErrnoException | undefined) => {
      // Releasing a reader rejects its pending read, and leaves the body for the next reader.
      if (error?.code !== "ERR_INVALID_STATE") this.end(failureOf(error, true));
      throw error;
    };
    return (...args: Args) => read(...args).then(see, fail);
  }

  /** Wraps a reader's `cancel` or an iterator's `return`. */
  cancelling<Args extends unknown[], Result>(cancel: (...args: Args) => Result) {
    return (...args: Args) => {
      this.end("aborted");
      return cancel(...args);
    };
  }

  end(failure?: Failure): void {
    this.signal?.removeEventListener("abort", this);
    abandoned.unregister(this);
    this.call.end(failure);
  }
}

const TAP = Symbol("hookscope.tap");

/**
 * The class that a response's own body is moved into. A second stream around the first would cost more than all the
 * rest of the tap, and a second `Response` would lose `url`, `redirected` and `type`. `text()`, `json()` and `clone()`
 * need nothing of their own, as they come through `getReader` and `tee`.
 */
class TappedStream extends ReadableStream<Uint8Array> {
  declare [TAP]: BodyTap;

  override getReader(options?: { mode?: "byob" }) {
    const reader = super.getReader(options as undefined) as ReadableStreamDefaultReader<Uint8Array>;
    reader.read = this[TAP].reading(reader.read.bind(reader));
    reader.cancel = this[TAP].cancelling(reader.cancel.bind(reader));
    return reader as never;
  }

  override values(options?: { preventCancel?: boolean }) {
    const iterator = super.values(options);
    iterator.next = this[TAP].reading(iterator.next.bind(iterator));
    if (iterator.return && !options?.preventCancel)
      iterator.return = this[TAP].cancelling(iterator.return.bind(iterator));
    return iterator;
  }

  override [Symbol.asyncIterator]() {
    return this.values();
  }

  override cancel(reason?: unknown) {
    if (!this.locked) this[TAP].end("aborted");
    return super.cancel(reason);
  }

  // These three read a stream from the inside, where we would see nothing.
  override tee() {
    return readThrough(this).tee();
  }

  override pipeTo(...args: Parameters<ReadableStream<Uint8Array>["pipeTo"]>) {
    return readThrough(this).pipeTo(...args);
  }

  override pipeThrough(...args: Parameters<ReadableStream<Uint8Array>["pipeThrough"]>) {
    return readThrough(this).pipeThrough(...args) as never;
  }
}

function readThrough(body: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
  const reader = body.getReader();
  return new ReadableStream(
    {
      async pull(controller) {
        const { done, value } = await reader.read();
        if (done) controller.close();
        else controller.enqueue(value);
      },
      cancel: (reason) => reader.cancel(reason),
    },
    { highWaterMark: 0 },
  );
}

/** Makes `call` see the body of `response` as the caller reads it, and end when that reading ends. */
export function tapBody(response: Response, call: ModelCall, signal: AbortSignal | undefined): void {
  // The bodies of node-fetch are not web streams, and one that an inner wrapper taps has its call already.
  if (!(response.body instanceof ReadableStream) || TAP in response.body) {
    call.endUnread();
    return;
  }
  // Callers often leave an error's body unread, and SDKs cancel it before they retry, so we read a clone ourselves.
  const body = (response.ok ? response : response.clone()).body as TappedStream;
  Object.setPrototypeOf(body, TappedStream.prototype)[TAP] = new BodyTap(call, signal);
  if (!response.ok) void readError(body.getReader());
}

async function readError(reader: ReadableStreamDefaultReader<Uint8Array>): Promise<void> {
  const giveUp = () => reader.cancel().catch(() => {});
  const timer = setTimeout(giveUp, MAX_ERROR_WAIT_MS).unref();
  try {
    let bytes = 0;
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      bytes += chunk.value.length;
      if (bytes > MAX_ERROR_BYTES) void giveUp();
    }
  } catch {
    // The tap has reported it, and the caller gets it from its own branch.
  }
  clearTimeout(timer);
}
