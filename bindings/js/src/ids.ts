// Gives out ids, and finds what has one. That happens for every event, where a Map is measurably slower.

/** No id is given twice. Ids that are in use differ in their low bits, which say where each one is kept. */
export class Ids<T extends { id: number }> {
  #items: (T | undefined)[] = [undefined, undefined];
  #count = 0;
  #last = 0;

  add(make: (id: number) => T): T {
    if (2 * ++this.#count > this.#items.length) {
      const items = this.#items;
      this.#items = items.concat(items).fill(undefined);
      for (const item of items) if (item) this.#items[this.#place(item.id)] = item;
    }
    do this.#last++;
    while (this.#items[this.#place(this.#last)]);
    return (this.#items[this.#place(this.#last)] = make(this.#last));
  }

  get(id: number): T | undefined {
    const item = this.#items[this.#place(id)];
    return item?.id === id ? item : undefined;
  }

  /** The id must be in use. */
  delete(id: number): void {
    this.#items[this.#place(id)] = undefined;
    this.#count--;
  }

  #place(id: number): number {
    return id & (this.#items.length - 1);
  }
}
