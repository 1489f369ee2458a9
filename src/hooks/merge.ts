/** How one field of a handler's result is folded into what earlier handlers returned. */
export type Operator = (merged: never, returned: never) => unknown;

export const first = <T>(merged: T, returned: T): T => merged ?? returned;

export const last = <T>(merged: T, returned: T): T => returned ?? merged;

/** Texts are separated by a blank line; an empty one adds nothing and erases nothing. */
export function join(merged: string | undefined, returned: string | undefined): string | undefined {
  if (merged && returned) return `${merged}\n\n${returned}`;
  return merged || (returned ?? merged);
}

/** Any truthy value counts, so `block: 1` blocks. */
export const sticky = (merged: unknown, returned: unknown): true | undefined => (merged || returned ? true : undefined);

export function append<T>(merged: T[] | undefined, returned: Iterable<T> | undefined): T[] | undefined {
  const items = [...(merged ?? []), ...(returned ?? [])];
  return items.length > 0 ? items : undefined;
}

export type Operators<R> = { [Field in keyof R]?: Operator };

/** Merges results field by field. Fields without an operator are dropped. */
export function byField<R extends object>(operators: Operators<NoInfer<R>>): (merged: R | undefined, result: R) => R {
  const entries = Object.entries(operators) as [keyof R, (merged: unknown, returned: unknown) => R[keyof R]][];
  return (merged, result) => {
    const next = {} as R;
    for (const [field, operator] of entries) {
      const value = operator(merged?.[field], result[field]);
      if (value !== undefined) next[field] = value;
    }
    return next;
  };
}
