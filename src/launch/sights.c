// A component's way to the run's one visual scene.
#include "backends/cpu/pool.h"
#include "launch/adding.h"
#include "launch/install.h"
#include "render/sight.h"

#include <nexus/signals.h>

nx_status nx_sight_create(const nx_build *build, const nx_optics *asked, nx_sight **sight) {
    const nx_builder *b = build->builder;
    if (!b->built->visual) {
        nx_visual_setting setting = {b->model, &b->built->airframe, b->built->environment->temperature,
                                     .threads = b->launch->threads > 0 ? b->launch->threads : nx_usable_cores()};
        NX_TRY(nx_package_dir(b->arena, &setting.package_dir, build->error));
        NX_TRY(nx_cache_dir(b->arena, &setting.cache_dir, build->error));
        NX_TRY(nx_make_visual(&setting, build->prim, b->arena, &b->built->visual, build->error));
    }
    return nx_make_sight(b->built->visual, build->prim, asked, b->arena, sight, build->error);
}
