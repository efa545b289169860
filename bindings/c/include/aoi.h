/* aoi: an area-of-interest engine. docs/c.md is the manual. MIT OR Apache-2.0. */

#ifndef AOI_H
#define AOI_H

/* Generated from bindings/c/src by `cargo xtask generate`. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define AOI_EXPLANATION_VISIBLE 1

// `measured` and `limit` count.
#define AOI_EXPLANATION_HAS_MEASURED 2

#define AOI_EXPLANATION_HAS_EYE 4

#define AOI_EVENT_ENTER 1

#define AOI_EVENT_LEAVE 2

// A leave of a target that was removed from the world.
#define AOI_EVENT_GONE 3

// A target with AOI_ENTITY_WATCH_EVENTS gained its first watcher. `observer` is 0.
#define AOI_EVENT_WATCHED 4

// It lost its last.
#define AOI_EVENT_UNWATCHED 5

#define AOI_SHAPE_NONE 0

#define AOI_SHAPE_RECT 1

#define AOI_SHAPE_CIRCLE 2

#define AOI_SHAPE_CONE 3

#define AOI_SHAPE_CELLS 4

#define AOI_SHAPE_SPHERE 5

#define AOI_SHAPE_POLYGON 6

#define AOI_VIEW_HAS_HEIGHT 1

#define AOI_VIEW_LINE_OF_SIGHT 2

#define AOI_VIEW_HAS_PEEK 4

#define AOI_RULES_HAS_LAYERS 1

#define AOI_RULES_HAS_MAX_ENTERS 2

#define AOI_RULES_HAS_MAX_VISIBLE 4

#define AOI_RULES_HAS_MAX_UPDATES 8

#define AOI_RULES_GROUP_SIGHT 16

// The entity is only an eye.
#define AOI_RULES_NO_DIFFS 32

// A trigger zone, which reports only what is really in it.
#define AOI_RULES_SENSOR 64

#define AOI_RULES_HAS_DETECTS_WITHIN 128

#define AOI_ENTITY_HAS_LAYERS 1

#define AOI_ENTITY_HAS_OWNER 2

#define AOI_ENTITY_HAS_GROUP 4

#define AOI_ENTITY_HAS_SEEN_FROM 8

#define AOI_ENTITY_GLOBAL 16

#define AOI_ENTITY_WATCH_EVENTS 32

// With a null `view`, it has none, rather than the world's default.
#define AOI_ENTITY_NO_VIEW 64

#define AOI_ENTITY_HAS_PARENT 128

#define AOI_ENTITY_HAS_SEEN_WITHIN 256

#define AOI_ENTITY_HAS_UPDATE_EVERY 512

// One map, room or instance. Use it from one thread at a time.
typedef struct AoiWorld AoiWorld;

// `AOI_OK`, or why a call was refused. A refused call changes nothing. More codes may be added.
typedef int32_t AoiStatus;

// The cells between two corner cells, which both belong to it. This struct never grows.
typedef struct AoiCellWindow {
  int32_t x0;
  int32_t y0;
  int32_t x1;
  int32_t y1;
} AoiCellWindow;

// One cell of the endless grid. This struct never grows.
typedef struct AoiCell {
  int32_t x;
  int32_t y;
} AoiCell;

// The rule that decided a pair. Its texts last until the next `aoi_explain`.
typedef struct AoiExplanation {
  // sizeof(AoiExplanation)
  uint32_t size;
  // AOI_EXPLANATION_… bits.
  uint32_t flags;
  // The entity through whose eye it was measured, if not the observer.
  uint64_t eye;
  // What the rule measured, and the most that it allows.
  float measured;
  float limit;
  // The rule's name, such as `in_view`, `held_by_band` or `wall`.
  const char *rule;
  // The same as a sentence.
  const char *reason;
} AoiExplanation;

// What an observer sees by place.
typedef struct AoiView {
  // sizeof(AoiView)
  uint32_t size;
  // AOI_VIEW_… bits.
  uint32_t flags;
  // An AOI_SHAPE_…, which says which of the sizes count.
  uint32_t shape;
  float w;
  float h;
  float dx;
  float dy;
  float radius;
  float angle;
  float range;
  float band;
  float band_angle;
  float height;
  float peek;
  // An x and a y for each of a polygon's `point_count` corners.
  const float *points;
  size_t point_count;
} AoiView;

// An observer's other settings.
typedef struct AoiRules {
  // sizeof(AoiRules)
  uint32_t size;
  // AOI_RULES_… bits.
  uint32_t flags;
  uint32_t layers;
  uint32_t detects;
  uint32_t linger;
  uint32_t max_enters;
  uint32_t max_visible;
  uint32_t max_updates;
  // The tiers, nearest first, up to the first whose `tier_every` is 0.
  float tier_beyond[4];
  uint32_t tier_every[4];
  uint32_t hide_count;
  uint32_t show_count;
  const uint64_t *hide;
  const uint64_t *show;
  uint32_t dwell;
  float detects_within;
} AoiRules;

// One entity. A field that has a …_HAS_… bit counts only if that is set.
typedef struct AoiEntity {
  // sizeof(AoiEntity)
  uint32_t size;
  // AOI_ENTITY_… bits.
  uint32_t flags;
  uint64_t id;
  uint64_t owner;
  uint64_t group;
  float x;
  float y;
  float z;
  float facing;
  float radius;
  float seen_from;
  uint32_t tag;
  uint32_t layers;
  uint32_t stealth;
  int32_t priority;
  // Null for the world's default.
  const struct AoiView *view;
  // Null for the defaults.
  const struct AoiRules *rules;
  uint64_t parent;
  float seen_within;
  uint32_t update_every;
} AoiEntity;

// An entity as of the last tick. This struct never grows.
typedef struct AoiSeen {
  uint64_t id;
  float x;
  float y;
  float z;
  float facing;
  uint32_t tag;
  // For `aoi_nearest`; else 0.
  float distance;
} AoiSeen;

// The answer to a query, by ascending id unless it says otherwise. It lasts until the next query.
// This struct never grows.
typedef struct AoiList {
  const struct AoiSeen *items;
  size_t count;
} AoiList;

// A world's settings. Zero is each one's default.
typedef struct AoiConfig {
  // sizeof(AoiConfig)
  uint32_t size;
  float cell_w;
  float cell_h;
  uint32_t max_entities;
  size_t max_pairs;
  // The view of entities that name none, or null. It cannot be a polygon.
  const struct AoiView *default_view;
} AoiConfig;

// One event. This struct never grows. From `x` to `tag` it is the target's, for an enter.
typedef struct AoiEvent {
  uint64_t observer;
  uint64_t target;
  float x;
  float y;
  float z;
  float facing;
  uint32_t tag;
  // An AOI_EVENT_…. Skip any that you do not know, since more may be added.
  uint32_t kind;
} AoiEvent;

// What a tick did.
typedef struct AoiTick {
  // sizeof(AoiTick)
  uint32_t size;
  uint32_t entities;
  // The number of this tick; the first is 1.
  uint64_t tick;
  uint64_t enters;
  uint64_t leaves;
  // Both are 0 unless pair memory ran out.
  uint64_t early_leaves;
  uint64_t deferred_enters;
  // An observer's events are together, its leaves first. A parent enters before its child, and
  // leaves after it. Watch events come last. They last until the next tick.
  const struct AoiEvent *events;
  size_t event_count;
} AoiTick;

// An observer's updates: `count` of the `indices` of an AoiUpdates, from `first`. This struct
// never grows.
typedef struct AoiDue {
  uint64_t observer;
  size_t first;
  size_t count;
} AoiDue;

// Who is due an update of whom. Encode each of `changed` once; then, for each of `observers`, copy
// the bytes that its `indices` name. The arrays last until the next `aoi_updates`.
typedef struct AoiUpdates {
  // sizeof(AoiUpdates)
  uint32_t size;
  uint32_t changed_count;
  // Every entity that an update names, once. It may hold some that no observer is due.
  const struct AoiSeen *changed;
  // Every observer that is due any, once.
  const struct AoiDue *observers;
  size_t observer_count;
  // Into `changed`.
  const uint32_t *indices;
  size_t index_count;
} AoiUpdates;

#define AOI_OK 0

// A number, flag, size or pointer is not valid.
#define AOI_INVALID 1

#define AOI_UNKNOWN_ENTITY 2

// A limit is reached, or the allocator refused. Only `aoi_tick` has changed the world when it gives this.
#define AOI_FULL 3

// A bug in the library. The world can only be freed now.
#define AOI_BROKEN 4

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The cells that a view of the shape AOI_SHAPE_CELLS covers from (x, y), grown by `band`.
AoiStatus aoi_cell_window(struct AoiWorld *world,
                          float x,
                          float y,
                          float range,
                          float band,
                          struct AoiCellWindow *window);

// The cells of `window`, row by row, less those of `without` unless that is null. More than 2^22
// are refused. They last until the next `aoi_cells`.
AoiStatus aoi_cells(struct AoiWorld *world,
                    const struct AoiCellWindow *window,
                    const struct AoiCellWindow *without,
                    const struct AoiCell **cells,
                    size_t *count);

// Moves `count` entities. `xy` has an x and a y for each.
AoiStatus aoi_move(struct AoiWorld *world, const uint64_t *ids, const float *xy, size_t count);

// Moves `count` entities in height too. `xyz` has an x, a y and a z for each.
AoiStatus aoi_move_3d(struct AoiWorld *world, const uint64_t *ids, const float *xyz, size_t count);

// Turns `count` entities to face so many degrees.
AoiStatus aoi_turn(struct AoiWorld *world, const uint64_t *ids, const float *degrees, size_t count);

// Marks entities as changed, so that their watchers are due an update.
AoiStatus aoi_touch(struct AoiWorld *world, const uint64_t *ids, size_t count);

// Removes entities. An id may be listed twice.
AoiStatus aoi_remove(struct AoiWorld *world, const uint64_t *ids, size_t count);

// Why `observer` does or does not see `target`. Set `explanation->size` first.
AoiStatus aoi_explain(struct AoiWorld *world,
                      uint64_t observer,
                      uint64_t target,
                      struct AoiExplanation *explanation);

// Adds entities, or replaces all fields of those that exist. A replaced one keeps its watchers.
AoiStatus aoi_insert(struct AoiWorld *world, const struct AoiEntity *entities, size_t count);

// What `observer` sees; nothing if it was not there at the last tick.
AoiStatus aoi_visible(struct AoiWorld *world, uint64_t observer, struct AoiList *list);

// Who sees `target`.
AoiStatus aoi_watchers(struct AoiWorld *world, uint64_t target, struct AoiList *list);

// Who has the point in view on any of `layers`, and so should be told of an explosion there. The
// first layer is 1.
AoiStatus aoi_point_watchers(struct AoiWorld *world,
                             float x,
                             float y,
                             float z,
                             uint32_t layers,
                             struct AoiList *list);

// Those that `observer` sees and is due an update of.
AoiStatus aoi_due(struct AoiWorld *world, uint64_t observer, struct AoiList *list);

// The entities in the rect from the corner (x, y).
AoiStatus aoi_in_rect(struct AoiWorld *world,
                      float x,
                      float y,
                      float w,
                      float h,
                      struct AoiList *list);

// The entities within `radius` of (x, y).
AoiStatus aoi_in_circle(struct AoiWorld *world,
                        float x,
                        float y,
                        float radius,
                        struct AoiList *list);

// The entities in the window with these two corner cells.
AoiStatus aoi_in_cells(struct AoiWorld *world,
                       int32_t x0,
                       int32_t y0,
                       int32_t x1,
                       int32_t y1,
                       struct AoiList *list);

// Up to `k` entities nearest to (x, y), by distance.
AoiStatus aoi_nearest(struct AoiWorld *world, float x, float y, uint32_t k, struct AoiList *list);

// Whether `observer` sees `target`; false if either was not there at the last tick.
AoiStatus aoi_sees(struct AoiWorld *world, uint64_t observer, uint64_t target, bool *visible);

// The hysteresis test for one point, and a viewport from the corner (left, top). It needs no world.
bool aoi_is_visible(float x,
                    float y,
                    float left,
                    float top,
                    float w,
                    float h,
                    float band,
                    bool was_visible);

// Replaces all settings. The cell size is fixed while the world holds entities.
AoiStatus aoi_configure(struct AoiWorld *world, const struct AoiConfig *config);

// Replaces the walls by `columns` times `rows` tiles of side `tile`, from the corner (x, y).
// `tiles` has a byte for each, row by row; any but 0 is a wall.
AoiStatus aoi_set_walls(struct AoiWorld *world,
                        const uint8_t *tiles,
                        uint32_t columns,
                        uint32_t rows,
                        float tile,
                        float x,
                        float y);

// Closes or opens one tile, as a door does.
AoiStatus aoi_set_wall(struct AoiWorld *world, uint32_t column, uint32_t row, bool wall);

// Reads an entity as staged, to change it and insert it again. Set `entity->size` first. What it
// points to lasts until the next `aoi_get`.
AoiStatus aoi_get(struct AoiWorld *world, uint64_t id, struct AoiEntity *entity);

// The ids of all entities as staged, ascending. They last until the next `aoi_ids` or
// `aoi_children`.
AoiStatus aoi_ids(struct AoiWorld *world, const uint64_t **ids, size_t *count);

// The same for those that name `parent` as their parent.
AoiStatus aoi_children(struct AoiWorld *world,
                       uint64_t parent,
                       const uint64_t **ids,
                       size_t *count);

// Commits all that is staged. Set `tick->size` first. `AOI_FULL` means that the tick is committed, but that
// the allocator refused room for its events: read `aoi_visible` afresh.
AoiStatus aoi_tick(struct AoiWorld *world,
                   struct AoiTick *tick);

// What `aoi_due` gives, for all observers at once and in no promised order. It is the fast way.
// Set `updates->size` first.
AoiStatus aoi_updates(struct AoiWorld *world, struct AoiUpdates *updates);

// An empty world with the default settings.
struct AoiWorld *aoi_world_new(void);

// Frees a world and all results from it. Null is ignored.
void aoi_world_free(struct AoiWorld *world);

// Why the world's last refused call was refused. It lasts until the next refusal, and is never null.
const char *aoi_error(const struct AoiWorld *world);

// The whole world as bytes, which last until the next snapshot.
AoiStatus aoi_snapshot(struct AoiWorld *world, const uint8_t **bytes, size_t *count);

// Turns a new world into the one that a snapshot was taken of.
AoiStatus aoi_restore(struct AoiWorld *world, const uint8_t *bytes, size_t count);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* AOI_H */
