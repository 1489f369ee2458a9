/** A map that forgets the entry set longest ago once it is full. */
export class Recent<Key, Value> extends Map<Key, Value> {
  constructor(readonly max: number) {
    super();
  }

  override set(key: Key, value: Value): this {
    this.delete(key);
    if (this.size >= this.max) this.delete(this.keys().next().value as Key);
    return super.set(key, value);
  }
}
