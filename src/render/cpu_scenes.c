// The visual scene as Embree's scenes, for embree_rays.inc: one for each group, and one for each skin.
#include "render/sight.h"

typedef struct scene_list {
    const nx_embree *embree;
    size_t count;
    RTCScene scenes[]; // of each group, then of each skin
} scene_list;

static void release(void *list) {
    scene_list *self = list;
    for (size_t i = 0; i < self->count; i++)
        if (self->scenes[i])
            self->embree->ReleaseScene(self->scenes[i]);
}

static RTCScene new_scene(const nx_embree *embree) {
    RTCScene scene = embree->NewScene(embree->device);
    // No ray slips between two triangles of a robust scene.
    embree->SetSceneFlags(scene, RTC_SCENE_FLAG_ROBUST);
    return scene;
}

static void attach(const nx_embree *embree, RTCScene scene, RTCGeometry geometry, int id) {
    embree->CommitGeometry(geometry);
    embree->AttachGeometryByID(scene, geometry, (unsigned)id);
    embree->ReleaseGeometry(geometry);
}

static RTCGeometry new_mesh(const nx_embree *embree, const nx_mesh *mesh) {
    RTCGeometry geometry = embree->NewGeometry(embree->device, RTC_GEOMETRY_TYPE_TRIANGLE);
    embree->SetSharedGeometryBuffer(geometry, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3, mesh->triangles, 0,
                                    sizeof(uint32_t[3]), mesh->triangle_count);
    embree->SetSharedGeometryBuffer(geometry, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3, mesh->points, 0,
                                    sizeof(float[3]), mesh->point_count);
    return geometry;
}

static RTCGeometry new_instance(const nx_embree *embree, const nx_mesh *mesh, const nx_placed_shape *shape,
                                RTCScene *own) {
    if (!*own) {
        attach(embree, *own = new_scene(embree), new_mesh(embree, mesh), 0);
        embree->CommitScene(*own);
    }
    RTCGeometry instance = embree->NewGeometry(embree->device, RTC_GEOMETRY_TYPE_INSTANCE);
    embree->SetGeometryInstancedScene(instance, *own);
    embree->SetGeometryTransform(instance, 0, RTC_FORMAT_FLOAT3X4_ROW_MAJOR, shape->placement);
    return instance;
}

static void bound_primitive(const struct RTCBoundsFunctionArguments *arguments) {
    const nx_bounds *box = &((const nx_placed_shape *)arguments->geometryUserPtr)[arguments->primID].bounds;
    *arguments->bounds_o =
        (struct RTCBounds){box->low[0], box->low[1], box->low[2], 0, box->high[0], box->high[1], box->high[2], 0};
}

static void fill_scene(const nx_visual *visual, const group *own, RTCScene scene, RTCScene *of_skins) {
    const nx_embree *embree = &visual->embree;

    for (int i = 0; i < own->mesh_count; i++) {
        const nx_placed_shape *shape = &visual->shapes[own->first + i];
        const nx_mesh *mesh = &visual->setting.model->visuals->skins[shape->skin].mesh;
        attach(embree, scene, new_instance(embree, mesh, shape, &of_skins[shape->skin]), i);
    }
    if (own->count > own->mesh_count) {
        RTCGeometry primitives = embree->NewGeometry(embree->device, RTC_GEOMETRY_TYPE_USER);
        embree->SetGeometryUserPrimitiveCount(primitives, (unsigned)(own->count - own->mesh_count));
        embree->SetGeometryUserData(primitives, visual->shapes + own->first + own->mesh_count);
        embree->SetGeometryBoundsFunction(primitives, bound_primitive, NULL);
        attach(embree, scene, primitives, own->mesh_count);
    }
    embree->CommitScene(scene);
}

nx_status nx_make_cpu_scenes(nx_sight *sight, nx_error *error) {
    nx_visual *visual = sight->visual;
    if (visual->cpu_scenes)
        return NX_OK;
    const nx_model *model = visual->setting.model;
    size_t groups = (size_t)visual->tables.group_count, count = groups + model->visuals->skin_count;
    scene_list *list = nx_arena_array(&visual->late, 1, sizeof *list + count * sizeof(RTCScene));
    if (!list)
        return nx_out_of_memory(error);
    list->embree = &visual->embree, list->count = count;
    NX_TRY(nx_arena_adopt(&visual->late, list, release, error));
    for (size_t i = 0; i < groups; i++) {
        list->scenes[i] = new_scene(&visual->embree);
        fill_scene(visual, &visual->tables.groups[i], list->scenes[i], list->scenes + groups);
        NX_TRY(nx_embree_status(&visual->embree, i ? model->vehicle.file : model->scene.file, error));
    }
    visual->cpu_scenes = list->scenes;
    return NX_OK;
}
