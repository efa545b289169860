// Every function, with good arguments and with bad ones.

#undef NDEBUG
#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "aoi.h"

#define OK(call) assert((call) == AOI_OK)
#define REFUSED(call, status, text) assert((call) == (status) && strstr(aoi_error(world), text))
#define ENTITY(...) ((AoiEntity){.size = sizeof(AoiEntity), __VA_ARGS__})

static const AoiView VIEW = {.size = sizeof VIEW, .shape = AOI_SHAPE_CIRCLE, .radius = 10, .band = 2};

static AoiTick tick(AoiWorld *world) {
    AoiTick result = {.size = sizeof result};
    OK(aoi_tick(world, &result));
    return result;
}

// 1 sees 2, and the world has room for one more.
static AoiWorld *arena(void) {
    AoiWorld *world = aoi_world_new();
    OK(aoi_configure(world, &(AoiConfig){.size = sizeof(AoiConfig), .max_entities = 3, .default_view = &VIEW}));
    AoiEntity pair[] = {ENTITY(.id = 1), ENTITY(.id = 2, .x = 6, .y = 8, .tag = 7, .flags = AOI_ENTITY_NO_VIEW)};
    OK(aoi_insert(world, pair, 2));
    AoiTick first = tick(world);
    assert(first.tick == 1 && first.event_count == 1 && first.events->tag == 7 && first.events->y == 8);
    return world;
}

static void bad_batches_change_nothing(AoiWorld *world) {
    AoiEntity bad[] = {ENTITY(.id = 2, .x = 99), ENTITY(.id = 3, .y = NAN)};
    AoiEntity many[] = {ENTITY(.id = 2, .x = 99), ENTITY(.id = 3), ENTITY(.id = 4)};
    REFUSED(aoi_insert(world, bad, 2), AOI_INVALID, "item 1: `y` must be");
    REFUSED(aoi_insert(world, many, 3), AOI_FULL, "3 entities");
    REFUSED(aoi_insert(world, &(AoiEntity){.id = 3}, 1), AOI_INVALID, "sizeof(AoiEntity)");
    REFUSED(aoi_insert(world, &ENTITY(.flags = 1 << 20), 1), AOI_INVALID, "unknown bits");
    REFUSED(aoi_insert(world, NULL, 1), AOI_INVALID, "null");
    uint64_t ids[] = {2, 9};
    REFUSED(aoi_move(world, ids, ((float[]){99, 0, 0, 0}), 2), AOI_UNKNOWN_ENTITY, "item 1: there is no entity 9");
    REFUSED(aoi_move(world, ids, NULL, 1), AOI_INVALID, "`xy`");
    REFUSED(aoi_turn(world, ids, (float[]){INFINITY}, 1), AOI_INVALID, "`facing`");
    REFUSED(aoi_remove(world, ids, 2), AOI_UNKNOWN_ENTITY, "entity 9");
    REFUSED(aoi_tick(world, NULL), AOI_INVALID, "AoiTick");
    REFUSED(aoi_visible(world, 1, NULL), AOI_INVALID, "null");
    REFUSED(aoi_set_walls(world, NULL, 1u << 31, 1u << 31, 1, 0, 0), AOI_FULL, "wall tiles");
    assert(aoi_touch(NULL, ids, 1) == AOI_INVALID && strstr(aoi_error(NULL), "null"));
    OK(aoi_remove(world, NULL, 0));
    AoiTick after = tick(world);
    assert(after.tick == 2 && after.event_count == 0 && after.entities == 2);
}

static void a_later_header_works_while_its_new_fields_are_zero(AoiWorld *world) {
    struct { AoiEntity known; uint64_t later; } grown[] = {{ENTITY(.id = 2, .x = 50), 0}, {ENTITY(.id = 3, .x = 50), 0}};
    grown[0].known.size = grown[1].known.size = sizeof *grown;
    OK(aoi_insert(world, &grown->known, 2));
    assert(tick(world).entities == 3);
    grown[1].later = 1;
    REFUSED(aoi_insert(world, &grown->known, 2), AOI_INVALID, "later release");
    OK(aoi_get(world, 3, &grown[1].known));
    assert(grown[1].later == 0 && grown[1].known.size == sizeof *grown && grown[1].known.x == 50);
}

static void rules_survive_reading_and_inserting_again(AoiWorld *world) {
    AoiRules rules = {.size = sizeof rules, .hide = (uint64_t[]){2}, .hide_count = 1, .tier_beyond = {5}, .tier_every = {3}};
    AoiEntity entity = ENTITY(.id = 1, .rules = &rules, .group = 4, .flags = AOI_ENTITY_HAS_GROUP);
    OK(aoi_insert(world, &entity, 1));
    OK(aoi_get(world, 1, &entity));
    entity.x = 1;
    OK(aoi_insert(world, &entity, 1));
    OK(aoi_get(world, 1, &entity));
    assert(entity.x == 1 && entity.group == 4 && entity.view->band == 2 && entity.rules->tier_every[0] == 3);
    assert(tick(world).events->kind == AOI_EVENT_LEAVE);
    bool visible;
    AoiExplanation why = {.size = sizeof why};
    OK(aoi_sees(world, 1, 2, &visible));
    OK(aoi_explain(world, 1, 2, &why));
    assert(!visible && why.flags == 0);
    assert(!strcmp(why.rule, "hidden") && !strcmp(why.reason, "the observer hides it"));
}

static void queries_answer_as_of_the_last_tick(AoiWorld *world) {
    AoiList list;
    OK(aoi_touch(world, (uint64_t[]){2}, 1));
    tick(world);
    OK(aoi_remove(world, (uint64_t[]){2}, 1));
    assert(!aoi_visible(world, 1, &list) && list.count == 1 && list.items->id == 2);
    assert(!aoi_due(world, 1, &list) && list.count == 1 && list.items->tag == 7);
    assert(!aoi_watchers(world, 2, &list) && list.count == 1 && list.items->id == 1);
    assert(!aoi_in_rect(world, 1, 1, 5, 7, &list) && list.count == 1);
    assert(!aoi_in_circle(world, 0, 0, 10, &list) && list.count == 2);
    assert(!aoi_in_cells(world, 1, 1, 2, 2, &list) && list.count == 0);
    assert(!aoi_nearest(world, 6, 8, UINT32_MAX, &list) && list.count == 2 && list.items[1].distance == 10);
    assert(tick(world).events->kind == AOI_EVENT_GONE);
    assert(aoi_is_visible(105, 50, 0, 0, 100, 100, 10, true) && !aoi_is_visible(105, 50, 0, 0, 100, 100, 10, false));
}

static void walls_and_watch_events_outlive_a_snapshot(AoiWorld *world) {
    AoiView view = VIEW;
    view.flags = AOI_VIEW_LINE_OF_SIGHT;
    AoiEntity pair[] = {ENTITY(.id = 1, .view = &view), ENTITY(.id = 2, .x = 5, .flags = AOI_ENTITY_NO_VIEW | AOI_ENTITY_WATCH_EVENTS)};
    OK(aoi_insert(world, pair, 2));
    OK(aoi_set_walls(world, (uint8_t[]){0, 1}, 2, 1, 2, 0, -1));
    assert(tick(world).leaves == 1);

    const uint8_t *bytes;
    size_t count;
    AoiWorld *copy = aoi_world_new();
    OK(aoi_snapshot(world, &bytes, &count));
    assert(aoi_restore(copy, bytes, count - 1) == AOI_INVALID);
    OK(aoi_restore(copy, bytes, count));
    OK(aoi_set_wall(copy, 1, 0, false));
    AoiTick opened = tick(copy);
    assert(opened.event_count == 2 && opened.events[1].kind == AOI_EVENT_WATCHED && opened.events[1].target == 2);
    aoi_world_free(copy);
}

static void all_updates_come_in_one_call(AoiWorld *world) {
    OK(aoi_insert(world, &ENTITY(.id = 3, .x = 1), 1));
    tick(world);
    uint64_t ids[] = {2, 3};
    REFUSED(aoi_move_3d(world, ids, ((float[]){50, 0, 0, 1, 0, NAN}), 2), AOI_INVALID, "item 1: `z` must be");
    OK(aoi_move_3d(world, ids, (float[]){3, 4, 5}, 1));
    tick(world);

    AoiUpdates updates = {0};
    REFUSED(aoi_updates(world, &updates), AOI_INVALID, "sizeof(AoiUpdates)");
    updates.size = sizeof updates;
    OK(aoi_updates(world, &updates));
    assert(updates.observer_count == 2 && updates.index_count == 2);
    assert(updates.observers[0].observer + updates.observers[1].observer == 1 + 3);
    for (const AoiDue *due = updates.observers; due < updates.observers + 2; due++) {
        uint32_t index = updates.indices[due->first];
        assert(due->count == 1 && index < updates.changed_count);
        assert(updates.changed[index].id == 2 && updates.changed[index].x == 3 && updates.changed[index].z == 5);
    }
    tick(world);
    assert(!aoi_updates(world, &updates) && updates.observer_count == 0);
}

static void ids_are_listed_as_staged(AoiWorld *world) {
    const uint64_t *ids;
    size_t count;
    OK(aoi_remove(world, (uint64_t[]){1}, 1));
    OK(aoi_insert(world, &ENTITY(.id = 0), 1));
    assert(!aoi_ids(world, &ids, &count) && count == 2 && ids[0] == 0 && ids[1] == 2);
    REFUSED(aoi_ids(world, NULL, &count), AOI_INVALID, "null");
}

static void a_step_across_a_cell_gives_a_column_to_load(AoiWorld *world) {
    AoiCellWindow before, after;
    const AoiCell *cells;
    size_t count;
    OK(aoi_cell_window(world, 15, 0, 16, 0, &before));
    OK(aoi_cell_window(world, 16, 0, 16, 0, &after));
    assert(!aoi_cells(world, &before, NULL, &cells, &count) && count == 9 && cells[1].x == 0 && cells[1].y == -1);
    assert(!aoi_cells(world, &after, &before, &cells, &count) && count == 3 && cells[2].x == 2 && cells[2].y == 1);
    AoiCellWindow all = {INT32_MIN, INT32_MIN, INT32_MAX, INT32_MAX};
    assert(!aoi_cells(world, &all, &all, &cells, &count) && count == 0);
    REFUSED(aoi_cells(world, &all, NULL, &cells, &count), AOI_FULL, "at most 4194304 cells");
    REFUSED(aoi_cells(world, NULL, NULL, &cells, &count), AOI_INVALID, "`window`");
    REFUSED(aoi_cell_window(world, 0, 0, -1, 0, &after), AOI_INVALID, "`range`");
}

#define CHILD(child, of, ...) ENTITY(.id = child, .parent = of, .flags = AOI_ENTITY_HAS_PARENT | AOI_ENTITY_NO_VIEW, __VA_ARGS__)

static const char *rule(AoiWorld *world, uint64_t observer, uint64_t target) {
    AoiExplanation why = {.size = sizeof why};
    OK(aoi_explain(world, observer, target, &why));
    return why.rule;
}

static void a_parent_enters_before_its_child_and_leaves_after_it(AoiWorld *world) {
    OK(aoi_remove(world, (uint64_t[]){2}, 1));
    tick(world);
    AoiEntity family[] = {CHILD(2, 9, .x = 500), ENTITY(.id = 9, .x = 5, .flags = AOI_ENTITY_NO_VIEW)};
    OK(aoi_insert(world, family, 2));
    const uint64_t *ids;
    size_t count;
    assert(!aoi_children(world, 9, &ids, &count) && count == 1 && ids[0] == 2);
    AoiTick came = tick(world);
    assert(came.enters == 2 && came.events[0].target == 9 && came.events[1].target == 2);
    assert(!strcmp(rule(world, 1, 2), "family"));
    OK(aoi_move(world, (uint64_t[]){9}, ((float[]){50, 0}), 1));
    AoiTick went = tick(world);
    assert(went.leaves == 2 && went.events[0].target == 2 && went.events[1].target == 9);
}

static void a_batch_with_a_bad_family_changes_nothing(AoiWorld *world) {
    OK(aoi_configure(world, &(AoiConfig){.size = sizeof(AoiConfig)}));
    // Each hangs from the one before, and the first from 99, which is not there yet.
    AoiEntity chain[17];
    for (uint64_t i = 0; i < 17; i++) chain[i] = CHILD(100 + i, 99 + i, .x = 500);
    OK(aoi_insert(world, chain, 17));

    AoiEntity moved = ENTITY(.id = 2, .x = 99);
    AoiEntity loop[] = {moved, CHILD(3, 4, .x = 1), CHILD(4, 3, .x = 1)};
    AoiEntity above[] = {moved, ENTITY(.id = 99)}, below[] = {moved, CHILD(117, 116, .x = 1)};
    REFUSED(aoi_insert(world, loop, 3), AOI_INVALID, "item 2: ");
    REFUSED(aoi_insert(world, above, 2), AOI_INVALID, "item 1: ");
    REFUSED(aoi_insert(world, below, 2), AOI_INVALID, "16");
    REFUSED(aoi_insert(world, &CHILD(2, 2, .x = 99), 1), AOI_INVALID, "item 0: ");
    AoiTick after = tick(world);
    assert(after.event_count == 0 && after.entities == 19);

    // Only the outcome counts: the first item alone would close a loop, and so would the second.
    AoiEntity swapped[] = {CHILD(100, 101, .x = 1), CHILD(101, 101, .x = 1), ENTITY(.id = 101)};
    OK(aoi_insert(world, swapped, 3));
    const uint64_t *ids;
    size_t count;
    assert(!aoi_children(world, 101, &ids, &count) && count == 2 && ids[0] == 100 && ids[1] == 102);
}

static void a_zone_reports_what_dwells_in_its_polygon(AoiWorld *world) {
    float corners[] = {0, 0, 20, 0, 20, 4, 4, 4, 4, 20, 0, 20};
    AoiView view = {.size = sizeof view, .shape = AOI_SHAPE_POLYGON, .points = corners, .point_count = 2};
    AoiRules rules = {.size = sizeof rules, .flags = AOI_RULES_SENSOR, .dwell = 1};
    AoiEntity batch[] = {ENTITY(.id = 2, .x = 6, .y = 8, .flags = AOI_ENTITY_GLOBAL | AOI_ENTITY_NO_VIEW),
                         ENTITY(.id = 3, .x = -2, .y = -2, .view = &view, .rules = &rules)};
    REFUSED(aoi_insert(world, batch, 2), AOI_INVALID, "item 1: `view.points");
    view.point_count = 6;
    REFUSED(aoi_configure(world, &(AoiConfig){.size = sizeof(AoiConfig), .default_view = &view}), AOI_INVALID, "`default_view`");
    view.points = NULL;
    REFUSED(aoi_insert(world, batch, 2), AOI_INVALID, "`view.points` is null");
    view.points = corners;
    rules.flags |= AOI_RULES_HAS_DETECTS_WITHIN;
    rules.detects_within = -1;
    REFUSED(aoi_insert(world, batch, 2), AOI_INVALID, "rules.detects_within");
    rules.flags &= ~(uint32_t)AOI_RULES_HAS_DETECTS_WITHIN;
    OK(aoi_insert(world, batch, 2));

    AoiEntity zone = ENTITY(.id = 0);
    OK(aoi_get(world, 3, &zone));
    assert(zone.view->point_count == 6 && !memcmp(zone.view->points, corners, sizeof corners));
    OK(aoi_insert(world, &zone, 1));
    AoiList list;
    tick(world);
    assert(!strcmp(rule(world, 3, 1), "dwelling"));
    tick(world);
    assert(!aoi_visible(world, 3, &list) && list.count == 1 && list.items->id == 1);
}

static void spheres_peeks_and_small_things(AoiWorld *world) {
    AoiView view = {.size = sizeof view, .shape = AOI_SHAPE_SPHERE, .radius = 10, .flags = AOI_VIEW_LINE_OF_SIGHT};
    AoiEntity eye = ENTITY(.id = 1, .x = 0.5, .y = 1.5, .view = &view);
    AoiEntity giant = ENTITY(.id = 2, .x = 6.5, .y = 1.5, .radius = 2, .flags = AOI_ENTITY_NO_VIEW);
    OK(aoi_set_walls(world, (uint8_t[]){1}, 1, 1, 1, 3, 1));
    OK(aoi_insert(world, (AoiEntity[]){eye, giant}, 2));
    assert(tick(world).leaves == 1);
    view.flags |= AOI_VIEW_HAS_PEEK;
    OK(aoi_insert(world, &eye, 1));
    assert(tick(world).enters == 1);
    giant.z = 11;
    OK(aoi_insert(world, &giant, 1));
    assert(tick(world).leaves == 1 && !strcmp(rule(world, 1, 2), "out_of_sphere"));
    giant.z = 0;
    giant.seen_within = 3;
    giant.flags |= AOI_ENTITY_HAS_SEEN_WITHIN;
    OK(aoi_insert(world, &giant, 1));
    assert(tick(world).enters == 0 && !strcmp(rule(world, 1, 2), "seen_within"));
}

static void each_watcher_of_a_point_is_listed_once(AoiWorld *world) {
    OK(aoi_insert(world, &ENTITY(.id = 3, .x = 1, .owner = 1, .flags = AOI_ENTITY_HAS_OWNER), 1));
    tick(world);
    AoiList list;
    assert(!aoi_point_watchers(world, 5, 0, 0, 1, &list) && list.count == 2 && list.items[0].id == 1 && list.items[1].x == 1);
    assert(!aoi_point_watchers(world, 5, 0, 0, 2, &list) && list.count == 0);
    REFUSED(aoi_point_watchers(world, 5, 0, NAN, 1, &list), AOI_INVALID, "`z`");
}

// A copy on the heap, where valgrind sees a read past its end.
static void *cut(const void *whole, size_t size) { return memcpy(malloc(size), whole, size); }

static void a_program_with_the_first_header_can_copy_what_it_reads(AoiWorld *world) {
    AoiEntity first = {.size = offsetof(AoiEntity, parent)};
    OK(aoi_get(world, 1, &first));
    AoiView *view = cut(first.view, offsetof(AoiView, peek));
    AoiRules *rules = cut(first.rules, offsetof(AoiRules, dwell));
    first.view = view;
    first.rules = rules;
    OK(aoi_insert(world, &first, 1));
    free(view);
    free(rules);
    assert(tick(world).event_count == 0);

    OK(aoi_insert(world, &CHILD(3, 2, .x = 1), 1));
    REFUSED(aoi_get(world, 3, &first), AOI_INVALID, "entity 3 uses fields of a later release");
}

int main(void) {
    void (*tests[])(AoiWorld *) = {
        bad_batches_change_nothing,
        a_later_header_works_while_its_new_fields_are_zero,
        rules_survive_reading_and_inserting_again,
        queries_answer_as_of_the_last_tick,
        walls_and_watch_events_outlive_a_snapshot,
        all_updates_come_in_one_call,
        ids_are_listed_as_staged,
        a_step_across_a_cell_gives_a_column_to_load,
        a_parent_enters_before_its_child_and_leaves_after_it,
        a_batch_with_a_bad_family_changes_nothing,
        a_zone_reports_what_dwells_in_its_polygon,
        spheres_peeks_and_small_things,
        each_watcher_of_a_point_is_listed_once,
        a_program_with_the_first_header_can_copy_what_it_reads,
    };
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) {
        AoiWorld *world = arena();
        tests[i](world);
        aoi_world_free(world);
    }
    aoi_world_free(NULL);
    return 0;
}
