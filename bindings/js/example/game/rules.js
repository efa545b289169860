// What the page and the back end agree on. Lengths are in the world's units, which the page draws as pixels.

export const SIDE = 1000;
export const SIGHT = 200;
/** In a second. */
export const SPEED = 160;
export const TICK_HZ = 20;
