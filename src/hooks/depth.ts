import { AsyncLocalStorage, AsyncResource } from "node:async_hooks";

export const MAX_CALL_DEPTH = 32;

// Two handlers that each dispatch again would make 2^32 calls before the depth limit had stopped them all.
const DEEP = 4;
const MAX_DEEP_DISPATCHES = 10_000;
// Once a chain has spent that, its shallower levels would still multiply. Only what the host's own dispatch causes goes on.
const SPARED_DEPTH = 1;

// Work that a handler leaves behind still counts as nested for this long, which catches a loop through microtasks or timers.
// After that it is the plugin's own: a plugin that starts each next turn does not make them ever deeper.
const LINGER_MS = 100;

const frames = new AsyncLocalStorage<Frame<unknown>>();

/** One dispatch's place in a chain of nested dispatches. */
export class Frame<Data> {
  readonly parent: Frame<Data> | undefined;
  readonly callDepth: number;
  /** Shared by all that descends from one top-level dispatch. */
  readonly chain: { deepDispatches: number; refusals: number };
  data: Data | undefined;
  endedMs: number | undefined;

  /** `callerDepth` is the depth of a calling dispatch in another process, where async context cannot reach. */
  constructor(
    readonly hook: string,
    nowMs: number,
    callerDepth?: unknown,
  ) {
    const found = frames.getStore() as Frame<Data> | undefined;
    this.parent = found?.endedMs === undefined || nowMs - found.endedMs < LINGER_MS ? found : undefined;
    const stated = Number.isSafeInteger(callerDepth) ? (callerDepth as number) : -1;
    this.callDepth = Math.max(this.parent?.callDepth ?? -1, stated) + 1;
    this.chain = this.parent?.chain ?? { deepDispatches: 0, refusals: 0 };
    if (this.callDepth >= DEEP) this.chain.deepDispatches++;
  }

  get tooDeep(): boolean {
    return (
      this.callDepth > MAX_CALL_DEPTH ||
      (this.callDepth > SPARED_DEPTH && this.chain.deepDispatches > MAX_DEEP_DISPATCHES)
    );
  }

  /** The enclosing dispatch, while it is still running. */
  get caller(): Frame<Data> | undefined {
    return this.parent?.endedMs === undefined ? this.parent : undefined;
  }

  /** Whether a dispatch of the same hook is still running further up. */
  get reentered(): boolean {
    let frame = this.parent;
    while (frame && (frame.hook !== this.hook || frame.endedMs !== undefined)) frame = frame.parent;
    return frame !== undefined;
  }

  enter<T>(run: () => T): T {
    // Node 24 copies all async context to enter a store, and `run` does so again to leave it. A scope is left for free.
    return new AsyncResource("hookscope.dispatch").runInAsyncScope(() => {
      frames.enterWith(this);
      return run();
    });
  }
}
