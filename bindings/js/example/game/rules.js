// What the page and the back end agree on. Lengths are in the world's units, which the page draws as pixels.

export const SIDE = 1000;
export const SIGHT = 200;
/** In a second. */
export const SPEED = 160;
export const TICK_HZ = 20;

/** Cuts between whole characters, so that no emoji is broken. */
export function shorten(text, length) {
  const characters = Array.from(new Intl.Segmenter().segment(text.slice(0, 1000)), (it) => it.segment);
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : characters.join("");
}
