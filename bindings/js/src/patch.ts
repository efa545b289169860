// JSON merge patches, as RFC 7396 has them.

const isObject = (value: unknown): value is object =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Leaves `target` as it is, since a game may compare it with the result. A `Map` takes `__proto__` as any key. */
export function merge(target: unknown, patch: unknown): unknown {
  if (!isObject(patch)) return patch;
  const fields = new Map(isObject(target) ? Object.entries(target) : []);
  for (const [name, change] of Object.entries(patch)) {
    if (change === null) fields.delete(name);
    else fields.set(name, merge(fields.get(name), change));
  }
  return Object.fromEntries(fields);
}
