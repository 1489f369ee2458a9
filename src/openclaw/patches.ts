export type Method = (this: unknown, ...args: unknown[]) => unknown;

/** Replaces methods on objects that are not ours, and puts them back. */
export class Patches {
  readonly #originals = new WeakMap<object, Method>();
  // Weak, or the plugins of every registry that the gateway has retired would stay in memory.
  #patched: { holder: WeakRef<object>; key: string }[] = [];
  readonly #known = new WeakSet<object>();

  /** Does nothing to a method that is ours already, or that cannot be written. */
  apply(holder: object, key: string, wrap: (original: Method) => Method): void {
    const found: unknown = Reflect.get(holder, key);
    if (typeof found !== "function") return;
    if (!this.#originals.has(found)) {
      const wrapper = wrap(found as Method);
      this.#originals.set(wrapper, found as Method);
      Reflect.set(holder, key, wrapper);
    } else if (this.#known.has(holder)) return;
    // Reached also by a copy that the gateway made of a patched object, which needs undoing like its source.
    this.#known.add(holder);
    this.#patched.push({ holder: new WeakRef(holder), key });
  }

  forgetCollected(): void {
    this.#patched = this.#patched.filter(({ holder }) => holder.deref());
  }

  /** A wrapper that someone else has wrapped in turn has to stay where it is. */
  undo(): void {
    for (const { holder: reference, key } of this.#patched.splice(0)) {
      const holder = reference.deref();
      const original = holder && this.#originals.get(Reflect.get(holder, key));
      if (original) Reflect.set(holder, key, original);
    }
  }
}
