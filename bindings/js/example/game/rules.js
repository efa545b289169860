// What the page and the back end agree on. Lengths are in the world's units, which the page draws as pixels.

export const SIDE = 1000;
export const SIGHT = 200;
/** In a second. */
export const SPEED = 160;
export const TICK_HZ = 20;
export const HEALTH = 100;
/** How near a player must be to strike someone, or to use something. */
export const REACH = 60;
export const TILE = 50;

/** The two worlds. In `rows`, `@` is a wall. */
export const PLACES = {
  village: {
    ground: "#23362b",
    start: [500, 500],
    things: { Well: [380, 590], Orchard: [720, 390], Inn: [620, 630], Mill: [270, 380], Door: [500, 375] },
    rows: `
      @@@@@@@@@@@@@@@@@@@@
      @..................@
      @..................@
      @..................@
      @..................@
      @...@@..@@@@.......@
      @...@@..@@@@.......@
      @..................@
      @..................@
      @..................@
      @..................@
      @..................@
      @..................@
      @..........@@@.....@
      @..........@@@.....@
      @....@@@...........@
      @......@...........@
      @..................@
      @..................@
      @@@@@@@@@@@@@@@@@@@@`.match(/\S+/g),
  },
  cellar: {
    ground: "#33291f",
    start: [125, 125],
    things: { Door: [125, 75], Chest: [325, 75] },
    rows: `
      @@@@@@@@
      @...@..@
      @...@..@
      @......@
      @@@@@@@@`.match(/\S+/g),
  },
};

/** Cuts between whole characters, so that no emoji is broken. */
export function shorten(text, length) {
  const characters = Array.from(new Intl.Segmenter().segment(text.slice(0, 1000)), (it) => it.segment);
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : characters.join("");
}
