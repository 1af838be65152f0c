// The model file's reader, on files made here by the description in docs/model-file.md.
#include "model/model.h"
#include "system/sha256.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define HASH "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
enum { HEADER_SIZE = 88 };

// With ' for ".
static const char INDEX[] =
    "{'sources':[['/v.usda','vehicle','" HASH "']],'tools':[],'schemas':['PhysicsMassAPI'],"
    "'properties':[['physics:mass','float2',true,true,1,[96,2]],['physics:body0','rel',true,false,3,['/a']],"
    "['nexus:none','token',false,false,0,null]],'meshes':[[112,3,152,1]],"
    "'vehicle':{'file':'/v.usda','metres_per_unit':0.01,'kilograms_per_unit':1,'y_up':true,'root':0,'prims':["
    "['/a','Xform',-1,['PhysicsMassAPI'],[0,1,2],0,true,-1],['/a/b','Mesh',0,[],[0],0,false,0]]},"
    "'scene':{'file':'/s.usda','metres_per_unit':1,'kilograms_per_unit':1,'y_up':false,'root':-1,'prims':[]}}";

static const struct {
    double transform[12], numbers[2];
    float points[10];
    uint32_t triangles[4];
} ARRAYS = {{1, 0, 0, 5, 0, 1, 0, 6, 0, 0, 1, 7}, {-INFINITY, NAN}, {0, 0, 0, 1, 0, 0, 0, 1, 0}, {0, 1, 2}};

typedef struct image {
    char bytes[2048];
    size_t size;
} image;

static void seal(image *file) {
    char sha256[NX_SHA256_SIZE];
    nx_sha256(file->bytes + HEADER_SIZE, file->size - HEADER_SIZE, sha256);
    memcpy(file->bytes + 24, sha256, 64);
}

// The sample, with the first `old` in its index replaced.
static image sample(const char *old, const char *replacement) {
    image file = {"NXMODEL\n\1", 0};
    const char *at = strstr(INDEX, old);
    assert_non_null(at);
    char *text = file.bytes + HEADER_SIZE;
    int length = snprintf(text, 1024, "%.*s%s%s       ", (int)(at - INDEX), INDEX, replacement, at + strlen(old));
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    uint32_t index_size = (uint32_t)length / 8 * 8;
    memcpy(text + index_size, &ARRAYS, sizeof ARRAYS);
    file.size = HEADER_SIZE + index_size + sizeof ARRAYS;
    memcpy(file.bytes + 12, &index_size, 4);
    memcpy(file.bytes + 16, &(uint64_t){file.size}, 8);
    seal(&file);
    return file;
}

static nx_status open_image(nx_model *model, const image *file, nx_error *error) {
    char path[] = "/tmp/nexus-model-XXXXXX";
    int descriptor = mkstemp(path);
    assert_int_equal(write(descriptor, file->bytes, file->size), file->size);
    close(descriptor);
    nx_status status = nx_model_open(model, path, error);
    unlink(path);
    return status;
}

static void assert_refused(const image *file, const char *cause) {
    nx_model model;
    nx_error error;
    assert_int_not_equal(open_image(&model, file, &error), NX_OK);
    if (!strstr(error.message, cause) || !strstr(error.message, "/tmp/nexus-model-"))
        fail_msg("expected the path and \"%s\" in: %s", cause, error.message);
    nx_model_close(&model);
}

static void hashes_match_the_standard(void **state) {
    (void)state;
    char hex[NX_SHA256_SIZE], path[] = "/tmp/nexus-hash-XXXXXX", thousand[1000];
    nx_sha256("abc", 3, hex);
    assert_string_equal(hex, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    int file = mkstemp(path);
    memset(thousand, 'a', sizeof thousand);
    for (int i = 0; i < 1000; i++)
        assert_int_equal(write(file, thousand, sizeof thousand), sizeof thousand);
    close(file);
    assert_int_equal(nx_sha256_file(path, hex, NULL), NX_OK);
    assert_string_equal(hex, "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
    unlink(path);
    assert_int_equal(nx_sha256_file(path, hex, NULL), NX_NOT_FOUND);
    assert_int_equal(nx_sha256_file("/tmp", hex, NULL), NX_INVALID);
}

static void reads_every_field(void **state) {
    (void)state;
    nx_model model;
    image file = sample("", "");
    assert_int_equal(open_image(&model, &file, NULL), NX_OK);
    nx_prim *a = model.vehicle.root, *b = nx_find_prim(&model.vehicle, "/a/b");
    assert_true(model.vehicle.y_up && model.vehicle.metres_per_unit == 0.01 && !model.scene.root);
    assert_string_equal(model.sources[0].sha256, HASH);
    assert_string_equal(b->name, "b");
    assert_true(b->parent == a && a->drawn && !b->drawn && b->transform[1][3] == 6);
    assert_true(nx_has_schema(a, "PhysicsMassAPI") && !nx_has_schema(b, "PhysicsMassAPI"));
    const nx_property *mass = nx_find_property(a, "physics:mass"), *body = nx_find_property(a, "physics:body0");
    assert_true(mass->count == 2 && mass->numbers[0] == -INFINITY && isnan(mass->numbers[1]));
    assert_true(body->kind == NX_VALUE_TARGETS && body->authored && !body->defined);
    assert_string_equal(body->texts[0], "/a");
    assert_true(b->mesh.triangle_count == 1 && b->mesh.triangles[2] == 2 && b->mesh.points[3] == 1);
    assert_null(nx_find_prim(&model.scene, "/a"));
    nx_model_close(&model);
}

static void an_edit_changes_one_prim(void **state) {
    (void)state;
    nx_model model;
    image file = sample("", "");
    assert_int_equal(open_image(&model, &file, NULL), NX_OK);
    nx_prim *a = model.vehicle.root, *b = model.vehicle.prims[1], *scope = nx_add_scope(&model, "Pid");
    nx_property mass = {.name = "physics:mass", .kind = NX_VALUE_NUMBERS, .count = 1, .numbers = &(double){3}};
    assert_int_equal(nx_put_property(&model, a, mass, NULL), NX_OK);
    assert_int_equal(nx_put_property(&model, scope, mass, NULL), NX_OK);
    assert_true(a->property_count == 3 && nx_find_property(a, mass.name)->numbers[0] == 3);
    assert_int_equal(nx_find_property(b, mass.name)->count, 2);
    for (int i = 0; i < 2; i++)
        assert_int_equal(nx_apply_schema(&model, scope, "NexusPidAPI", NULL), NX_OK);
    assert_ptr_equal(nx_find_prim(&model.vehicle, "/a/Pid"), scope);
    assert_true(scope->schema_count == 1 && scope->property_count == 1 && scope->transform[2][3] == 7);
    nx_model_close(&model);
}

static void refuses_every_cut_and_every_flipped_byte(void **state) {
    (void)state;
    const image whole = sample("", "");
    for (size_t i = 0; i < whole.size; i++) {
        image cut = whole, flipped = whole;
        cut.size = i;
        assert_refused(&cut, "short");
        flipped.bytes[i] ^= 1;
        assert_refused(&flipped, i < 8 ? "not a model file" : i < 12 ? "version" : "import the USD files again");
    }
}

static void refuses_an_index_that_points_astray(void **state) {
    (void)state;
    const char *cases[][3] = {
        {"[96,2]", "[96,10]", "properties"},
        {"[96,2]", "[-8,2]", "properties"},
        {"[96,2]", "[92,2]", "properties"},
        {"[96,2]", "[96,2305843009213693952]", "properties"},
        {"true,1,", "true,4,", "properties"},
        {"[112,3,", "[112,2,", "meshes"},
        {"[112,3,", "[104,3,", "meshes"},
        {"152,1]", "152,2]", "meshes"},
        {"'Mesh',0", "'Mesh',1", "vehicle"},
        {"'/a/b'", "'/c/b'", "vehicle"},
        {"[0,1,2]", "[0,1,3]", "vehicle"},
        {"[0],0,", "[0],80,", "vehicle"},
        {"false,0]", "false,1]", "vehicle"},
        {"'root':0", "'root':2", "vehicle"},
        {"0.01", "0", "vehicle"},
        {"'scene'", "'stage'", "scene"},
        {"cdef']", "']", "sources"},
        {"{", "[", "index"},
    };
    for (size_t i = 0; i < NX_COUNT(cases); i++) {
        image file = sample(cases[i][0], cases[i][1]);
        assert_refused(&file, cases[i][2]);
    }
}

static void assert_within(const nx_model *model, const void *array, size_t size) {
    const char *start = model->bytes, *at = array;
    assert_true(size == 0 || (at >= start && size <= model->size && at + size <= start + model->size));
}

static void assert_sound(const nx_model *model, const nx_prim *prim) {
    assert_within(model, prim->mesh.points, prim->mesh.point_count * 12);
    assert_within(model, prim->mesh.triangles, prim->mesh.triangle_count * 12);
    for (size_t i = 0; i < 3 * prim->mesh.triangle_count; i++)
        assert_true(prim->mesh.triangles[i] < prim->mesh.point_count);
    for (size_t i = 0; i < prim->property_count; i++)
        if (prim->properties[i].kind == NX_VALUE_NUMBERS)
            assert_within(model, prim->properties[i].numbers, prim->properties[i].count * 8);
}

// Sealed again, so that the hash does not shield the checks behind it.
static void a_mutated_file_is_refused_or_sound(void **state) {
    (void)state;
    unsigned seed = 1, opened = 0, rounds = 10000;
    for (unsigned round = 0; round < rounds; round++) {
        image file = sample("", "");
        for (unsigned edit = 0; edit <= round % 3; edit++)
            file.bytes[HEADER_SIZE + (size_t)rand_r(&seed) % (file.size - HEADER_SIZE)] =
                "0123456789-,[]\"/e\xff"[rand_r(&seed) % 19];
        seal(&file);
        nx_model model;
        if (open_image(&model, &file, NULL) == NX_OK) {
            opened++;
            for (size_t i = 0; i < model.vehicle.prim_count; i++)
                assert_sound(&model, model.vehicle.prims[i]);
        }
        nx_model_close(&model);
    }
    assert_true(opened >= rounds / 20 && opened <= rounds / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hashes_match_the_standard),
        cmocka_unit_test(reads_every_field),
        cmocka_unit_test(an_edit_changes_one_prim),
        cmocka_unit_test(refuses_every_cut_and_every_flipped_byte),
        cmocka_unit_test(refuses_an_index_that_points_astray),
        cmocka_unit_test(a_mutated_file_is_refused_or_sound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
