// The structs of aoi.h as wasm32 lays them out, and the objects that stand for them.

import { memory, type Allocate } from "./module.js";
import type { Config, Entity, Rules, View } from "./types.js";
import { i32, id, invalid, number, readId, u32, whole, writeIds } from "./values.js";

type Fields = Record<string, unknown>;

/** A struct that starts with `size` and `flags`. */
interface Layout {
  prefix: string;
  bytes: number;
  /** The fields in order, each with its type and any flag that says that it counts. */
  fields: [name: string, type: "f32" | "u32" | "i32" | "u64", has?: number][];
  /** The flags that are booleans of their own. */
  switches: Record<string, number>;
}

const floats = (names: string): Layout["fields"] => names.split(" ").map((name) => [name, "f32"]);

const VIEW: Layout = {
  prefix: "view.",
  bytes: 52,
  fields: [["shape", "u32"], ...floats("w h dx dy radius angle range band band_angle"), ["height", "f32", 1]],
  switches: { line_of_sight: 2 },
};

const RULES: Layout = {
  prefix: "rules.",
  bytes: 80,
  fields: [
    ["layers", "u32", 1],
    ["detects", "u32"],
    ["linger", "u32"],
    ["max_enters", "u32", 2],
    ["max_visible", "u32", 4],
    ["max_updates", "u32", 8],
  ],
  switches: { group_sight: 16 },
};
const [NO_DIFFS, TIER_BEYOND, TIER_EVERY, LIST_COUNTS, LISTS] = [32, 32, 48, 64, 72];

export const ENTITY: Layout = {
  prefix: "",
  bytes: 80,
  fields: [
    ["id", "u64"],
    ["owner", "u64", 2],
    ["group", "u64", 4],
    ...floats("x y z facing radius"),
    ["seen_from", "f32", 8],
    ["tag", "u32"],
    ["layers", "u32", 1],
    ["stealth", "u32"],
    ["priority", "i32"],
  ],
  switches: { global: 16, watch_events: 32 },
};
const [NO_VIEW, VIEW_POINTER, RULES_POINTER] = [64, 72, 76];

/** The sizes that each shape needs, in the order of the shapes' numbers. */
const SHAPES: Record<string, string[]> = {
  none: [],
  rect: ["w", "h"],
  circle: ["radius"],
  cone: ["radius", "angle"],
  cells: ["range"],
};

export function refuseOthers(prefix: string, rest: object): void {
  for (const name of Object.keys(rest)) invalid(`\`${prefix}${name}\` is no field`);
}

function write(layout: Layout, at: number, given: Fields, flags = 0): void {
  const data = memory();
  let offset = at + 8;
  for (const [name, type, has = 0] of layout.fields) {
    const [label, value] = [layout.prefix + name, given[name]];
    if (value != null) {
      flags |= has;
      if (type === "f32") data.setFloat32(offset, number(label, value), true);
      else if (type === "u64") data.setBigUint64(offset, id(label, value), true);
      else data.setUint32(offset, (type === "u32" ? u32 : i32)(label, value), true);
    }
    offset += type === "u64" ? 8 : 4;
  }
  for (const [name, value] of Object.entries(given)) {
    if (Object.hasOwn(layout.switches, name)) flags |= value ? layout.switches[name] : 0;
    else if (!layout.fields.some((field) => field[0] === name))
      refuseOthers(layout.prefix, { [name]: value });
  }
  data.setUint32(at, layout.bytes, true);
  data.setUint32(at + 4, flags, true);
}

/** Leaves out the fields that are at their defaults. */
function read(layout: Layout, at: number): Fields {
  const [data, found]: [DataView, Fields] = [memory(), {}];
  const flags = data.getUint32(at + 4, true);
  let offset = at + 8;
  for (const [name, type, has] of layout.fields) {
    const getter = ({ f32: "getFloat32", u32: "getUint32", i32: "getInt32" } as const)[
      type === "u64" ? "u32" : type
    ];
    const value = type === "u64" ? readId(data, offset) : data[getter](offset, true);
    if (name === "layers" ? value !== 1 : has ? flags & has : value !== 0) found[name] = value;
    offset += type === "u64" ? 8 : 4;
  }
  for (const [name, flag] of Object.entries(layout.switches)) if (flags & flag) found[name] = true;
  return found;
}

function writeView(allocate: Allocate, view: View): number {
  const [shape, given] = [Object.keys(SHAPES).indexOf(view.shape), view as Fields];
  if (shape < 0) invalid(`\`view.shape\` must be one of ${Object.keys(SHAPES).join(", ")}`);
  for (const size of Object.values(SHAPES).flat()) {
    if (SHAPES[view.shape].includes(size)) number(`view.${size}`, given[size]);
    else if (given[size] != null) invalid(`\`view.${size}\` does not go with the shape \`${view.shape}\``);
  }
  const at = allocate(VIEW.bytes);
  write(VIEW, at, { ...view, shape });
  return at;
}

function readView(at: number): View {
  const found = read(VIEW, at);
  const [shape, sizes] = Object.entries(SHAPES)[Number(found.shape ?? 0)];
  return { ...Object.fromEntries(sizes.map((size) => [size, 0])), ...found, shape } as View;
}

function writeRules(
  allocate: Allocate,
  { hide = [], show = [], tiers = [], diffs, ...plain }: Rules,
): number {
  const [at, ...lists] = [
    allocate(RULES.bytes),
    writeIds(allocate, "rules.hide", hide),
    writeIds(allocate, "rules.show", show),
  ];
  write(RULES, at, plain, diffs === false ? NO_DIFFS : 0);
  const data = memory();
  [hide.length, show.length, ...lists].forEach((word, index) =>
    data.setUint32(at + LIST_COUNTS + 4 * index, word, true),
  );
  whole("rules.tiers.length", tiers.length, 0, 4);
  tiers.forEach(({ beyond, every }, index) => {
    data.setFloat32(at + TIER_BEYOND + 4 * index, number("rules.tiers.beyond", beyond), true);
    data.setUint32(at + TIER_EVERY + 4 * index, whole("rules.tiers.every", every, 1, 65535), true);
  });
  return at;
}

function readRules(at: number): Rules {
  const [data, rules]: [DataView, Rules] = [memory(), read(RULES, at)];
  const word = (offset: number): number => data.getUint32(at + offset, true);
  (["hide", "show"] as const).forEach((name, list) => {
    const [length, first] = [word(LIST_COUNTS + 4 * list), word(LISTS + 4 * list)];
    if (length > 0) rules[name] = Array.from({ length }, (_, index) => readId(data, first + 8 * index));
  });
  for (let offset = 0; offset < 16 && word(TIER_EVERY + offset) > 0; offset += 4) {
    (rules.tiers ??= []).push({
      beyond: data.getFloat32(at + TIER_BEYOND + offset, true),
      every: word(TIER_EVERY + offset),
    });
  }
  return word(4) & NO_DIFFS ? { ...rules, diffs: false } : rules;
}

export function writeEntity(allocate: Allocate, at: number, { view, rules, ...plain }: Entity): void {
  for (const name of ["id", "x", "y"] as const) number(name, plain[name]);
  const pointers = [view ? writeView(allocate, view) : 0, rules ? writeRules(allocate, rules) : 0];
  write(ENTITY, at, plain, view === null ? NO_VIEW : 0);
  pointers.forEach((pointer, index) => memory().setUint32(at + VIEW_POINTER + 4 * index, pointer, true));
}

export function readEntity(at: number): Entity {
  const [view, rules] = [
    memory().getUint32(at + VIEW_POINTER, true),
    readRules(memory().getUint32(at + RULES_POINTER, true)),
  ];
  const entity = { id: 0, x: 0, y: 0, ...read(ENTITY, at), view: view ? readView(view) : null };
  return Object.keys(rules).length > 0 ? { ...entity, rules } : entity;
}

export function writeConfig(
  allocate: Allocate,
  { cell, default_view, max_entities, max_pairs, ...rest }: Config,
): number {
  refuseOthers("", rest);
  const [at, view] = [allocate(24), default_view ? writeView(allocate, default_view) : 0];
  const limit = (name: string, value?: number): number =>
    value === undefined ? 0 : whole(name, value, 1, 2 ** 32 - 1);
  const data = memory();
  [24, 0, 0, limit("max_entities", max_entities), limit("max_pairs", max_pairs), view].forEach(
    (word, index) => data.setUint32(at + 4 * index, word, true),
  );
  // To the module 0 is the default, so it goes as a value that is refused.
  if (cell)
    [cell.w, cell.h].forEach((size, index) =>
      data.setFloat32(at + 4 + 4 * index, number("cell", size) || NaN, true),
    );
  return at;
}
