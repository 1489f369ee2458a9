import type { ToolCallResult } from "../hooks/catalog/tools.js";
import type { Json } from "../hooks/context.js";
import { deepCopy } from "../hooks/copy.js";
import { isThenable } from "../runtime/call.js";
import type { Dispatch } from "../runtime/dispatch.js";
import type { Awaitable, TrustedToolPolicy } from "../runtime/host-api.js";
import { createHandler, type Handler, type Owner } from "../runtime/registry.js";
import { requireText } from "./registrations.js";
import type { Extensions, StateReader } from "./sessions/extensions.js";
import { andThen } from "./waiting.js";

// A policy's own reader replaces this one, so that no plugin reads another's state.
const READ_STATE = "getSessionExtension";

/** Lets a policy refuse with `{ allow: false, reason }` as well as with `block`, and gives every refusal a reason. */
export function asHookResult(decision: unknown, defaultReason: string): Awaitable<unknown> {
  if (isThenable(decision)) return Promise.resolve(decision).then((settled) => asHookResult(settled, defaultReason));
  if (!decision) return undefined;
  const { allow, reason, ...result } = decision as Json;
  if (allow !== false && !result.block) return result;
  return { ...result, block: true, blockReason: result.blockReason ?? reason ?? defaultReason };
}

/** Trusted tool policies: the tier that runs before every ordinary `before_tool_call` handler. */
export class Policies {
  /** Bundled plugins' policies, then installed ones, each in load order. */
  handlers: readonly Handler[] = [];
  readonly #bundled = new WeakSet<Handler>();

  constructor(readonly extensions: Extensions) {}

  add(owner: Owner, policy: TrustedToolPolicy, bundled: boolean): () => void {
    const id = requireText(policy?.id, "a policy's id");
    const { pluginId } = owner;
    if (typeof policy.evaluate !== "function") throw new TypeError(`policy "${id}" has no evaluate function`);
    if (this.handlers.some((other) => other.pluginId === pluginId && other.options.registrationId === id)) {
      throw new TypeError(`policy "${id}" is already registered`);
    }
    const run: Handler["run"] = (event, ctx) => {
      const read = ctx[READ_STATE] as StateReader;
      ctx[READ_STATE] = (namespace: string) => deepCopy(read(pluginId, namespace));
      return asHookResult(policy.evaluate(event as never, ctx as never), `Blocked by policy ${id} of ${pluginId}`);
    };
    const handler = createHandler(owner, "before_tool_call", run, { matcher: policy.matcher, registrationId: id });
    if (bundled) this.#bundled.add(handler);
    const tier = (other: Handler) => Number(!this.#bundled.has(other));
    this.handlers = [...this.handlers, handler].sort((left, right) => tier(left) - tier(right));
    return () => {
      this.handlers = this.handlers.filter((other) => other !== handler);
    };
  }

  evaluate(dispatch: Dispatch, event: Json, ctx: Json): Awaitable<ToolCallResult | undefined> {
    const { handlers } = this;
    return andThen(
      this.extensions.reader(ctx.sessionKey, handlers),
      (read) => dispatch.run(event, { ...ctx, [READ_STATE]: read }, handlers) as Awaitable<ToolCallResult | undefined>,
    );
  }
}
