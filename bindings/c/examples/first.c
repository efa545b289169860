// Two entities, two ticks, and their events.

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "aoi.h"

static void check(AoiWorld *world, AoiStatus status) {
    if (status != AOI_OK) {
        fprintf(stderr, "%s\n", aoi_error(world));
        exit(1);
    }
}

static void tick_and_print(AoiWorld *world) {
    AoiTick tick = {.size = sizeof tick};
    check(world, aoi_tick(world, &tick));
    for (size_t i = 0; i < tick.event_count; i++) {
        const AoiEvent *event = &tick.events[i];
        const char *verb = event->kind == AOI_EVENT_ENTER ? "sees" : "loses";
        printf("%" PRIu64 " %s %" PRIu64 "\n", event->observer, verb, event->target);
    }
}

int main(void) {
    AoiWorld *world = aoi_world_new();
    AoiView view = {.size = sizeof view, .shape = AOI_SHAPE_CIRCLE, .radius = 10, .band = 2};
    AoiEntity entities[] = {
        {.size = sizeof(AoiEntity), .id = 1, .x = 0, .y = 0, .view = &view},
        {.size = sizeof(AoiEntity), .id = 2, .x = 6, .y = 8},
    };
    check(world, aoi_insert(world, entities, 2));
    tick_and_print(world); // 1 sees 2

    uint64_t ids[] = {2};
    float xy[] = {13, 0};
    check(world, aoi_move(world, ids, xy, 1));
    tick_and_print(world); // 1 loses 2

    aoi_world_free(world);
    return 0;
}
