// Between the structs of aoi.h and the objects that stand for them.
// A new number or flag in a struct needs no code here.

import {
  AOI_ENTITY,
  AOI_RULES,
  AOI_SHAPE,
  AOI_VIEW,
  AoiConfig,
  AoiEntity,
  AoiRules,
  AoiView,
  AoiCellWindow,
} from "./layouts.js";
import { allocateStruct, readField, writeField, type Layout } from "./fields.js";
import { memory, type Allocate } from "./module.js";
import type { CellWindow, Config, Entity, Rules, Shape, View } from "./types.js";
import { invalid, number, readIds, whole, writeFloats, writeIds } from "./values.js";

type Fields = Record<string, unknown>;

/** The part of a struct that maps to an object's fields by name. */
interface Mapping {
  /** For messages. */
  prefix: string;
  layout: Layout;
  /** Each with its `has_…` flag, or 0. */
  numbers: Map<string, number>;
  /** The flags that are booleans of their own. */
  switches: Map<string, number>;
}

/** Maps all but the fields that are `special`, and the flags that start with `no_`. */
function mapping<Field extends string>(
  prefix: string,
  layout: Layout<Field>,
  flags: Record<string, number>,
  special: NoInfer<Field>[],
): Mapping {
  const names = Object.keys(layout.at).filter((name) => !["size", "flags", ...special].includes(name));
  return {
    prefix,
    layout,
    numbers: new Map(names.map((name) => [name, flags[`has_${name}`] ?? 0])),
    switches: new Map(Object.entries(flags).filter(([name]) => !/^(has|no)_/.test(name))),
  };
}

const VIEW = mapping("view.", AoiView, AOI_VIEW, ["points", "point_count"]);
const ENTITY = mapping("", AoiEntity, AOI_ENTITY, ["view", "rules"]);
const RULES = mapping("rules.", AoiRules, AOI_RULES, [
  "tier_beyond",
  "tier_every",
  "hide",
  "hide_count",
  "show",
  "show_count",
]);
const MOST_TIERS = (AoiRules.at.tier_every - AoiRules.at.tier_beyond) / 4;

/** The sizes that each shape needs. A shape that is missing here or in `Shape` is a compile error. */
const SIZES: Record<keyof typeof AOI_SHAPE, string[]> = {
  none: [],
  rect: ["w", "h"],
  circle: ["radius"],
  cone: ["radius", "angle"],
  cells: ["range"],
  sphere: ["radius"],
  polygon: [],
} satisfies Record<Shape["shape"], string[]>;
const SHAPES = Object.keys(SIZES) as Shape["shape"][];

export function refuseOthers(prefix: string, rest: object): void {
  for (const name of Object.keys(rest)) invalid(`\`${prefix}${name}\` is no field`);
}

function write({ prefix, layout, numbers, switches }: Mapping, at: number, given: Fields, flags = 0): void {
  const data = memory();
  for (const [name, value] of Object.entries(given)) {
    if (switches.has(name)) {
      if (value) flags |= switches.get(name) ?? 0;
    } else if (!numbers.has(name)) {
      refuseOthers(prefix, { [name]: value });
    } else if (value != null) {
      flags |= numbers.get(name) ?? 0;
      writeField(data, layout, at, name, value, prefix + name);
    }
  }
  writeField(data, layout, at, "size", layout.bytes);
  writeField(data, layout, at, "flags", flags);
}

/** Leaves out the fields that are at their defaults. */
function read({ layout, numbers, switches }: Mapping, at: number): Fields {
  const data = memory();
  const found: Fields = {};
  const flags = readField(data, layout, at, "flags");
  for (const [name, has] of numbers) {
    const value = readField(data, layout, at, name);
    if (name === "layers" ? value !== 1 : has ? flags & has : value !== 0) found[name] = value;
  }
  for (const [name, flag] of switches) if (flags & flag) found[name] = true;
  return found;
}

function writeView(allocate: Allocate, view: View): number {
  if (!SHAPES.includes(view.shape)) invalid(`\`view.shape\` must be one of ${SHAPES.join(", ")}`);
  const { points, ...given } = view as Fields;
  for (const size of Object.values(SIZES).flat()) {
    if (SIZES[view.shape].includes(size)) number(`view.${size}`, given[size]);
    else if (given[size] != null) invalid(`\`view.${size}\` does not go with the shape \`${view.shape}\``);
  }
  const at = allocate(AoiView.bytes);
  write(VIEW, at, { ...given, shape: AOI_SHAPE[view.shape] });
  if (view.shape === "polygon") writePoints(allocate, at, points);
  else if (points != null) invalid(`\`view.points\` does not go with the shape \`${view.shape}\``);
  return at;
}

function writePoints(allocate: Allocate, view: number, points: unknown): void {
  if (!Array.isArray(points) || !points.every((point) => Array.isArray(point) && point.length === 2))
    invalid("`view.points` must be a list of [x, y]");
  const first = writeFloats(allocate, "view.points", points.flat(), 2 * points.length);
  writeField(memory(), AoiView, view, "points", first);
  writeField(memory(), AoiView, view, "point_count", points.length);
}

function readPoints(view: number): [number, number][] {
  const data = memory();
  const length = readField(data, AoiView, view, "point_count");
  const xy = new Float32Array(data.buffer, readField(data, AoiView, view, "points"), 2 * length);
  return Array.from({ length }, (_, index) => [xy[2 * index], xy[2 * index + 1]]);
}

function readView(at: number): View {
  const found = read(VIEW, at);
  const shape = SHAPES.find((name) => AOI_SHAPE[name] === (found.shape ?? 0)) ?? invalid("an unknown shape");
  if (shape === "polygon") found.points = readPoints(at);
  return { ...Object.fromEntries(SIZES[shape].map((size) => [size, 0])), ...found, shape } as View;
}

function writeRules(
  allocate: Allocate,
  { hide = [], show = [], tiers = [], diffs, ...plain }: Rules,
): number {
  const at = allocate(AoiRules.bytes);
  write(RULES, at, plain, diffs === false ? AOI_RULES.no_diffs : 0);
  for (const [name, ids] of [
    ["hide", hide],
    ["show", show],
  ] as const) {
    const list = writeIds(allocate, `rules.${name}`, ids);
    writeField(memory(), AoiRules, at, name, list);
    writeField(memory(), AoiRules, at, `${name}_count`, ids.length);
  }
  whole("rules.tiers.length", tiers.length, 0, MOST_TIERS);
  tiers.forEach(({ beyond, every }, tier) => {
    writeField(memory(), AoiRules, at + 4 * tier, "tier_beyond", beyond, "rules.tiers.beyond");
    writeField(memory(), AoiRules, at + 4 * tier, "tier_every", whole("rules.tiers.every", every, 1, 65535));
  });
  return at;
}

function readRules(at: number): Rules {
  const data = memory();
  const rules: Rules = read(RULES, at);
  for (const name of ["hide", "show"] as const) {
    const first = readField(data, AoiRules, at, name);
    const length = readField(data, AoiRules, at, `${name}_count`);
    if (length > 0) rules[name] = readIds(first, length);
  }
  for (let tier = 0; tier < MOST_TIERS; tier++) {
    const every = readField(data, AoiRules, at + 4 * tier, "tier_every");
    if (every === 0) break;
    (rules.tiers ??= []).push({ beyond: readField(data, AoiRules, at + 4 * tier, "tier_beyond"), every });
  }
  return readField(data, AoiRules, at, "flags") & AOI_RULES.no_diffs ? { ...rules, diffs: false } : rules;
}

export function writeEntity(allocate: Allocate, at: number, { view, rules, ...plain }: Entity): void {
  for (const name of ["id", "x", "y"] as const) number(name, plain[name]);
  const viewAt = view ? writeView(allocate, view) : 0;
  const rulesAt = rules ? writeRules(allocate, rules) : 0;
  write(ENTITY, at, plain, view === null ? AOI_ENTITY.no_view : 0);
  const data = memory();
  writeField(data, AoiEntity, at, "view", viewAt);
  writeField(data, AoiEntity, at, "rules", rulesAt);
}

export function readEntity(at: number): Entity {
  const viewAt = readField(memory(), AoiEntity, at, "view");
  const rules = readRules(readField(memory(), AoiEntity, at, "rules"));
  const entity = { id: 0, x: 0, y: 0, ...read(ENTITY, at), view: viewAt ? readView(viewAt) : null };
  return Object.keys(rules).length > 0 ? { ...entity, rules } : entity;
}

export function writeWindow(allocate: Allocate, { min, max }: CellWindow): number {
  const at = allocate(AoiCellWindow.bytes);
  writeField(memory(), AoiCellWindow, at, "x0", min.x, "min.x");
  writeField(memory(), AoiCellWindow, at, "y0", min.y, "min.y");
  writeField(memory(), AoiCellWindow, at, "x1", max.x, "max.x");
  writeField(memory(), AoiCellWindow, at, "y1", max.y, "max.y");
  return at;
}

export function readWindow(at: number): CellWindow {
  const field = (name: keyof typeof AoiCellWindow.at): number => readField(memory(), AoiCellWindow, at, name);
  return { min: { x: field("x0"), y: field("y0") }, max: { x: field("x1"), y: field("y1") } };
}

export function writeConfig(
  allocate: Allocate,
  { cell, default_view, max_entities, max_pairs, ...rest }: Config,
): number {
  refuseOthers("", rest);
  const at = allocateStruct(allocate, AoiConfig);
  const set = (name: keyof typeof AoiConfig.at, value: number): void =>
    writeField(memory(), AoiConfig, at, name, value);
  if (default_view) set("default_view", writeView(allocate, default_view));
  if (max_entities !== undefined) set("max_entities", whole("max_entities", max_entities, 1, 2 ** 32 - 1));
  if (max_pairs !== undefined) set("max_pairs", whole("max_pairs", max_pairs, 1, 2 ** 32 - 1));
  if (cell) {
    // To the module 0 is the default, so it goes as a value that is refused.
    set("cell_w", number("cell", cell.w) || NaN);
    set("cell_h", number("cell", cell.h) || NaN);
  }
  return at;
}
