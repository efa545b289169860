// Generated from aoi.h by `cargo xtask generate`.

export const AOI_EXPLANATION = {
  visible: 1,
  has_measured: 2,
  has_eye: 4,
} as const;

export const AOI_EVENT = {
  enter: 1,
  leave: 2,
  gone: 3,
  watched: 4,
  unwatched: 5,
} as const;

export const AOI_STATUS = {
  ok: 0,
  invalid: 1,
  unknown_entity: 2,
  full: 3,
  broken: 4,
} as const;

export const AOI_SHAPE = {
  none: 0,
  rect: 1,
  circle: 2,
  cone: 3,
  cells: 4,
  sphere: 5,
  polygon: 6,
} as const;

export const AOI_VIEW = {
  has_height: 1,
  line_of_sight: 2,
  has_peek: 4,
} as const;

export const AOI_RULES = {
  has_layers: 1,
  has_max_enters: 2,
  has_max_visible: 4,
  has_max_updates: 8,
  group_sight: 16,
  no_diffs: 32,
  sensor: 64,
  has_detects_within: 128,
} as const;

export const AOI_ENTITY = {
  has_layers: 1,
  has_owner: 2,
  has_group: 4,
  has_seen_from: 8,
  global: 16,
  watch_events: 32,
  no_view: 64,
  has_parent: 128,
  has_seen_within: 256,
  has_update_every: 512,
} as const;

export const AoiCellWindow = {
  bytes: 16,
  at: {
    x0: 0,
    y0: 4,
    x1: 8,
    y1: 12,
  },
  types: {
    x0: "i32",
    y0: "i32",
    x1: "i32",
    y1: "i32",
  },
} as const;

export const AoiCell = {
  bytes: 8,
  at: {
    x: 0,
    y: 4,
  },
  types: {
    x: "i32",
    y: "i32",
  },
} as const;

export const AoiExplanation = {
  bytes: 32,
  at: {
    size: 0,
    flags: 4,
    eye: 8,
    measured: 16,
    limit: 20,
    rule: 24,
    reason: 28,
  },
  types: {
    size: "u32",
    flags: "u32",
    eye: "u64",
    measured: "f32",
    limit: "f32",
    rule: "pointer",
    reason: "pointer",
  },
} as const;

export const AoiView = {
  bytes: 64,
  at: {
    size: 0,
    flags: 4,
    shape: 8,
    w: 12,
    h: 16,
    dx: 20,
    dy: 24,
    radius: 28,
    angle: 32,
    range: 36,
    band: 40,
    band_angle: 44,
    height: 48,
    peek: 52,
    points: 56,
    point_count: 60,
  },
  types: {
    size: "u32",
    flags: "u32",
    shape: "u32",
    w: "f32",
    h: "f32",
    dx: "f32",
    dy: "f32",
    radius: "f32",
    angle: "f32",
    range: "f32",
    band: "f32",
    band_angle: "f32",
    height: "f32",
    peek: "f32",
    points: "pointer",
    point_count: "u32",
  },
} as const;

export const AoiRules = {
  bytes: 88,
  at: {
    size: 0,
    flags: 4,
    layers: 8,
    detects: 12,
    linger: 16,
    max_enters: 20,
    max_visible: 24,
    max_updates: 28,
    tier_beyond: 32,
    tier_every: 48,
    hide_count: 64,
    show_count: 68,
    hide: 72,
    show: 76,
    dwell: 80,
    detects_within: 84,
  },
  types: {
    size: "u32",
    flags: "u32",
    layers: "u32",
    detects: "u32",
    linger: "u32",
    max_enters: "u32",
    max_visible: "u32",
    max_updates: "u32",
    tier_beyond: "f32",
    tier_every: "u32",
    hide_count: "u32",
    show_count: "u32",
    hide: "pointer",
    show: "pointer",
    dwell: "u32",
    detects_within: "f32",
  },
} as const;

export const AoiEntity = {
  bytes: 96,
  at: {
    size: 0,
    flags: 4,
    id: 8,
    owner: 16,
    group: 24,
    x: 32,
    y: 36,
    z: 40,
    facing: 44,
    radius: 48,
    seen_from: 52,
    tag: 56,
    layers: 60,
    stealth: 64,
    priority: 68,
    view: 72,
    rules: 76,
    parent: 80,
    seen_within: 88,
    update_every: 92,
  },
  types: {
    size: "u32",
    flags: "u32",
    id: "u64",
    owner: "u64",
    group: "u64",
    x: "f32",
    y: "f32",
    z: "f32",
    facing: "f32",
    radius: "f32",
    seen_from: "f32",
    tag: "u32",
    layers: "u32",
    stealth: "u32",
    priority: "i32",
    view: "pointer",
    rules: "pointer",
    parent: "u64",
    seen_within: "f32",
    update_every: "u32",
  },
} as const;

export const AoiSeen = {
  bytes: 32,
  at: {
    id: 0,
    x: 8,
    y: 12,
    z: 16,
    facing: 20,
    tag: 24,
    distance: 28,
  },
  types: {
    id: "u64",
    x: "f32",
    y: "f32",
    z: "f32",
    facing: "f32",
    tag: "u32",
    distance: "f32",
  },
} as const;

export const AoiList = {
  bytes: 8,
  at: {
    items: 0,
    count: 4,
  },
  types: {
    items: "pointer",
    count: "u32",
  },
} as const;

export const AoiConfig = {
  bytes: 24,
  at: {
    size: 0,
    cell_w: 4,
    cell_h: 8,
    max_entities: 12,
    max_pairs: 16,
    default_view: 20,
  },
  types: {
    size: "u32",
    cell_w: "f32",
    cell_h: "f32",
    max_entities: "u32",
    max_pairs: "u32",
    default_view: "pointer",
  },
} as const;

export const AoiEvent = {
  bytes: 40,
  at: {
    observer: 0,
    target: 8,
    x: 16,
    y: 20,
    z: 24,
    facing: 28,
    tag: 32,
    kind: 36,
  },
  types: {
    observer: "u64",
    target: "u64",
    x: "f32",
    y: "f32",
    z: "f32",
    facing: "f32",
    tag: "u32",
    kind: "u32",
  },
} as const;

export const AoiTick = {
  bytes: 56,
  at: {
    size: 0,
    entities: 4,
    tick: 8,
    enters: 16,
    leaves: 24,
    early_leaves: 32,
    deferred_enters: 40,
    events: 48,
    event_count: 52,
  },
  types: {
    size: "u32",
    entities: "u32",
    tick: "u64",
    enters: "u64",
    leaves: "u64",
    early_leaves: "u64",
    deferred_enters: "u64",
    events: "pointer",
    event_count: "u32",
  },
} as const;

export const AoiDue = {
  bytes: 16,
  at: {
    observer: 0,
    first: 8,
    count: 12,
  },
  types: {
    observer: "u64",
    first: "u32",
    count: "u32",
  },
} as const;

export const AoiUpdates = {
  bytes: 28,
  at: {
    size: 0,
    changed_count: 4,
    changed: 8,
    observers: 12,
    observer_count: 16,
    indices: 20,
    index_count: 24,
  },
  types: {
    size: "u32",
    changed_count: "u32",
    changed: "pointer",
    observers: "pointer",
    observer_count: "u32",
    indices: "pointer",
    index_count: "u32",
  },
} as const;
