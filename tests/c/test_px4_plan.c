// Reading QGroundControl plans.
#include "scratch_folder.h"

#include <nexus/px4.h>

#include <math.h>

// Plans are written here with ' for ".
#define ITEM(command, id, frame, params)                                                                               \
    "{'type':'SimpleItem','autoContinue':true,'command':" #command ",'doJumpId':" #id ",'frame':" #frame               \
    ",'params':[" params "]}"
#define WAYPOINT(id) ITEM(16, id, 3, "0,0,0,null,47.1234567,-8.7654321,12.5")
#define PATTERN(kind, version, items)                                                                                  \
    "{'type':'ComplexItem','complexItemType':'" kind "','version':" #version                                           \
    ",'TransectStyleComplexItem':{'version':1,'Items':[" items "]}}"
#define PLAN(items, more)                                                                                              \
    "{'fileType':'Plan',\r\n'version':1,'mission':{'version':2,'plannedHomePosition':[47,8,488],'items':[" items       \
    "]}" more "}"
#define FENCE(shapes) ",'geoFence':{'version':2," shapes "}"

static nx_error error;

static nx_status read_text(const char *text, size_t size, nx_px4_plan *plan) {
    FILE *file = open_file("a.plan", "w");
    for (size_t i = 0; i < size; i++)
        fputc(text[i] == '\'' ? '"' : text[i], file);
    assert_int_equal(fclose(file), 0);
    return nx_px4_read_plan("a.plan", plan, &error);
}

static nx_px4_plan read_good(const char *text) {
    nx_px4_plan plan;
    if (read_text(text, strlen(text), &plan) != NX_OK)
        fail_msg("%s", error.message);
    return plan;
}

static void only_coordinates_are_scaled_and_null_stays_nan(void **state) {
    (void)state;
    nx_px4_plan plan = read_good("\xef\xbb\xbf" PLAN(
        WAYPOINT(1) "," ITEM(203, 2, 2, "1,0,0,0,1,3,null") "," ITEM(530, 3, 2, "0,2,null,0,null,null,0"), ""));
    const nx_px4_item *items = plan.lists[NX_PX4_MISSION_ITEMS].items;
    assert_int_equal(plan.lists[NX_PX4_MISSION_ITEMS].count, 3);
    assert_true(plan.home.latitude == 47 && plan.home.longitude == 8 && plan.home.altitude == 488);
    assert_true(items[0].x == 471234567 && items[0].y == -87654321 && items[0].z == 12.5f && isnan(items[0].params[3]));
    assert_true(items[1].command == 203 && items[1].x == 1 && items[1].y == 3 && isnan(items[1].z));
    assert_true(items[2].params[1] == 2 && isnan(items[2].params[2]) && items[2].x == 0);
    nx_px4_free_plan(&plan);
}

static void patterns_expand_and_jumps_name_item_numbers(void **state) {
    (void)state;
    nx_px4_plan plan =
        read_good(PLAN(PATTERN("survey", 5, WAYPOINT(10) "," WAYPOINT(11)) "," PATTERN(
                           "CorridorScan", 2, WAYPOINT(20) "," WAYPOINT(21)) "," ITEM(177, 30, 2, "20,3,0,0,0,0,0"),
                       ""));
    nx_px4_items mission = plan.lists[NX_PX4_MISSION_ITEMS];
    assert_int_equal(mission.count, 5);
    assert_true(mission.items[4].command == 177 && mission.items[4].params[0] == 2 && mission.items[4].params[1] == 3);
    nx_px4_free_plan(&plan);
}

static void fences_and_rally_points_become_items(void **state) {
    (void)state;
    nx_px4_plan plan = read_good(
        PLAN(WAYPOINT(1), FENCE("'polygons':[{'inclusion':true,'polygon':[[1,2],[3,4],[5,6]]}],"
                                "'circles':[{'inclusion':false,'circle':{'center':[7,8],'radius':25.5}}],'breachReturn'"
                                ":[1,1,30]") ",'rallyPoints':{'version':2,'points':[[9,10,40]]}"));
    const nx_px4_item *fence = plan.lists[NX_PX4_FENCE].items, *rally = plan.lists[NX_PX4_RALLY_POINTS].items;
    assert_int_equal(plan.lists[NX_PX4_FENCE].count, 5);
    assert_int_equal(plan.lists[NX_PX4_RALLY_POINTS].count, 1);
    assert_true(fence[2].command == 5001 && fence[2].params[0] == 3 && fence[2].x == 50000000 &&
                fence[2].y == 60000000);
    assert_true(fence[3].command == 5004 && fence[3].params[0] == 25.5f && fence[3].x == 70000000);
    assert_true(fence[4].command == 5000 && fence[4].z == 30);
    assert_true(rally->command == 5100 && rally->frame == 3 && rally->y == 100000000 && rally->z == 40);
    nx_px4_free_plan(&plan);
}

static void a_bad_plan_is_refused_with_its_cause(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"", "is not JSON"},
        {"QGC WPL 110\n", "a.plan:1: is not JSON"},
        {"[]", "lacks \"fileType\""},
        {"{'version':1,'version':1}", "duplicate"},
        {PLAN("7", ""), "mission.items[0] has the \"type\""},
        {PLAN(WAYPOINT(1) "," ITEM(16, 2, 3, "0,0,0,0"), ""), "mission.items[1] has 4 \"params\""},
        {PLAN(ITEM(16, 1, 3, "0,0,0,0,'47',8,5"), ""), "params[4]"},
        {PLAN(ITEM(16, 1, 3, "1e39,0,0,0,47,8,5"), ""), "params[0]"},
        {PLAN(ITEM(16, 1, 3, "0,0,0,0,471234567,8,5"), ""), "is no place"},
        {PLAN(ITEM(16, 1, 3, "0,0,0,0,null,null,5"), ""), "has no place to fly to"},
        {PLAN(ITEM(16, 1, 1, "0,0,0,0,1,1,5"), ""), "frame 1"},
        {PLAN(ITEM(16.5, 1, 3, "0,0,0,0,1,1,5"), ""), "\"command\""},
        {PLAN(ITEM(187, 1, 2, "0,0,0,0,0.5,0,0"), ""), "as integers"},
        {PLAN(ITEM(177, 1, 2, "9,1,0,0,0,0,0"), ""), "doJumpId 9, which 0 items have"},
        {PLAN(WAYPOINT(9) "," WAYPOINT(9) "," ITEM(177, 1, 2, "9,1,0,0,0,0,0"), ""), "which 2 items have"},
        {PLAN(PATTERN("survey", 5, ""), ""), "stores no \"Items\""},
        {PLAN(PATTERN("survey", 5, PATTERN("survey", 5, "")), ""), "Items[0] has the \"type\" \"ComplexItem\""},
        {PLAN(PATTERN("fwLandingPattern", 2, ""), ""), "fwLandingPattern"},
        {PLAN("", FENCE("'polygons':[{'inclusion':true,'polygon':[[1,2],[3,4]]}]")), "polygons[0] has 2 corners"},
        {PLAN("", FENCE("'polygons':[{'polygon':[[1,2],[3,4],[5,6]]}]")), "\"inclusion\""},
        {PLAN("", FENCE("'circles':[{'inclusion':true,'circle':{'center':[1,2],'radius':0}}]")), "\"radius\""},
        {PLAN("", ",'geoFence':{'version':1,'polygon':[[1,2],[3,4],[5,6]]}"), "geoFence has version 1"},
        {PLAN("", ",'rallyPoints':{'version':2,'points':[[1,2]]}"), "rallyPoints.points[0]"},
    };
    for (size_t i = 0; i < NX_COUNT(CASES); i++) {
        nx_px4_plan plan;
        assert_int_equal(read_text(CASES[i][0], strlen(CASES[i][0]), &plan), NX_INVALID);
        assert_contains(error.message, CASES[i][1]);
        assert_null(plan.lists[NX_PX4_MISSION_ITEMS].items);
    }
}

static void limits_hold(void **state) {
    (void)state;
    nx_px4_plan plan;
    char *text = malloc(NX_PX4_LARGEST_PLAN + 1);
    assert_non_null(text);
    memset(text, '[', NX_PX4_LARGEST_PLAN + 1);
    assert_int_equal(read_text(text, 100000, &plan), NX_INVALID);
    assert_contains(error.message, "depth");
    assert_int_equal(truncate("a.plan", NX_PX4_LARGEST_PLAN + 1), 0);
    assert_int_equal(nx_px4_read_plan("a.plan", &plan, &error), NX_INVALID);
    assert_contains(error.message, "16 MiB");

    char *end = stpcpy(text, PLAN(WAYPOINT(1), "")) - strlen("]}}");
    for (int i = 1; i < NX_PX4_MOST_ITEMS; i++)
        end = stpcpy(end, "," WAYPOINT(1));
    stpcpy(end, "]}}");
    plan = read_good(text);
    assert_int_equal(plan.lists[NX_PX4_MISSION_ITEMS].count, NX_PX4_MOST_ITEMS);
    nx_px4_free_plan(&plan);
    end = stpcpy(end, "," WAYPOINT(1) "]}}");
    assert_int_equal(read_text(text, (size_t)(end - text), &plan), NX_INVALID);
    assert_contains(error.message, "more than 10000 items");
    free(text);
}

static void a_damaged_plan_is_read_or_refused(void **state) {
    (void)state;
    static const char GOOD[] = PLAN(PATTERN("survey", 5, WAYPOINT(1)) "," ITEM(177, 2, 2, "1,3,0,0,0,0,0"),
                                    FENCE("'polygons':[{'inclusion':true,'polygon':[[1,2],[3,4],[5,6]]}]"));
    unsigned seed = 1;
    for (int trial = 0; trial < 1000; trial++) {
        char text[sizeof GOOD];
        memcpy(text, GOOD, sizeof text);
        text[rand_r(&seed) % (sizeof text - 1)] = "09e-,x[ "[rand_r(&seed) % 8];
        nx_px4_plan plan;
        if (read_text(text, sizeof text - 1, &plan) == NX_OK)
            assert_int_equal(plan.lists[NX_PX4_MISSION_ITEMS].count, 2);
        else
            assert_true(strncmp(error.message, "a.plan:", 7) == 0 && strstr(error.message, "; "));
        nx_px4_free_plan(&plan);
    }
}

#define SAMPLE(name) NX_SHARED_DIR "/data/plans/qgroundcontrol_sample" name ".plan"

static void others_plans_are_read_or_refused(void **state) {
    (void)state;
    static const struct {
        const char *path, *cause;
        size_t items;
    } CASES[] = {
        {NX_SHARED_DIR "/data/plans/MC_mission_box.plan", NULL, 6},
        {SAMPLE(""), NULL, 6},
        {SAMPLE("_with_digicam_control"), NULL, 1},
        {SAMPLE("_with_survey"), NULL, 13},
        {SAMPLE("_with_structured_scan"), "(StructureScan) is a pattern whose items the plan does not store", 0},
        {SAMPLE("_with_survey_missing_items"), "(survey) stores no \"Items\"", 0},
        {SAMPLE("_with_survey_wrong_version"), "(survey) has version 9", 0},
        {SAMPLE("_without_mission"), "has no \"mission\"", 0},
        {SAMPLE("_wrong_mission_version"), "mission has version 7", 0},
        {SAMPLE("_wrong_overall_version"), "the file has version 42", 0},
    };
    if (access(CASES[0].path, R_OK) != 0)
        skip();
    for (size_t i = 0; i < NX_COUNT(CASES); i++) {
        nx_px4_plan plan;
        assert_int_equal(nx_px4_read_plan(CASES[i].path, &plan, &error), CASES[i].cause ? NX_INVALID : NX_OK);
        assert_int_equal(plan.lists[NX_PX4_MISSION_ITEMS].count, CASES[i].items);
        if (CASES[i].cause)
            assert_contains(error.message, CASES[i].cause);
        nx_px4_free_plan(&plan);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(only_coordinates_are_scaled_and_null_stays_nan),
        scratch_test(patterns_expand_and_jumps_name_item_numbers),
        scratch_test(fences_and_rally_points_become_items),
        scratch_test(a_bad_plan_is_refused_with_its_cause),
        scratch_test(limits_hold),
        scratch_test(a_damaged_plan_is_read_or_refused),
        cmocka_unit_test(others_plans_are_read_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
