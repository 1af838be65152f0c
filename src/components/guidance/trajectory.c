// From a mission's waypoints to its trajectory: a passage up to each landing, their pace, and the table of them all.
#include "planning.h"

#include <stdlib.h>
#include <string.h>

#define SAME_POINT 1e-3 // m
#define LONGEST 1e6     // s

enum { MOST_PASSAGES = MOST_GOALS / GOALS_A_PASSAGE, OUTLINE_SAMPLES = 16, MOST_OUTLINED = 1 << 14 };

__asm__(".pushsection .rodata\n"
        "nx_reference_source:\n"
        ".ascii \"\\n#define EVERYWHERE static __device__\\nnamespace reference {\\n\"\n"
        ".incbin \"components/guidance/table.inc\"\n"
        ".asciz \"}\\n\"\n"
        ".popsection\n");
extern const char nx_reference_source[] __attribute__((visibility("hidden")));

typedef struct plan {
    mission *goals;
    const nx_limits *limits;
    const nx_build *build;
    nx_mixer mixer;
    double waypoints[MOST_WAYPOINTS][3];
    int waypoint_count;
    double points[2 * MOST_WAYPOINTS + 2][3]; // of the passage in hand
    int point_count;
    bool loops; // it repeats and never lands, so it has one passage, with no end
    curve curves[MOST_PASSAGES];
    passage passages[MOST_PASSAGES];
    nx_trajectory made;
    void *table;
    float (*outline)[3];
} plan;

// ---- Passages ----

static bool lands(const plan *self, const double point[3]) {
    return (float)point[2] < nx_ground_at(self->build, point) + (self->goals->standing_height + LANDS_BELOW);
}

static void join_if_near(double point[3], const double other[3]) {
    if (distance(point, other) < SAME_POINT)
        memmove(point, other, 3 * sizeof *point);
}

static void read_waypoints(plan *self) {
    const mission *goals = self->goals;
    int count = self->waypoint_count = goals->count;
    for (int i = 0; i < count; i++) {
        for (int axis = 0; axis < 3; axis++)
            self->waypoints[i][axis] = goals->authored.count ? goals->authored.points[i][axis] : goals->goals[i][axis];
        join_if_near(self->waypoints[i], self->waypoints[i ? i - 1 : 0]);
    }
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the mission has checked the count
    for (int i = count - 1; i > 0 && distance(self->waypoints[i], self->waypoints[0]) < SAME_POINT; i--)
        join_if_near(self->waypoints[i], self->waypoints[0]);
}

// A landing's passage ends above its spot.
static void add_point(plan *self, const double waypoint[3]) {
    double *point = memcpy(self->points[self->point_count++], waypoint, sizeof *self->points);
    if (lands(self, point))
        point[2] = nx_ground_at(self->build, point) + self->goals->standing_height + APPROACH_HEIGHT;
}

// From the ground it climbs straight up first: to the next waypoint if that is overhead, or else just clear.
static void begin_passage(plan *self, const double from[3], bool in_the_air, const double next[3]) {
    double start[] = {from[0], from[1], in_the_air ? from[2] : nx_ground_at(self->build, from)};
    if (!in_the_air && distance((double[]){from[0], from[1], next[2]}, next) < SAME_POINT && next[2] > start[2])
        start[2] = next[2];
    self->point_count = 0;
    add_point(self, start);
}

static nx_status end_passage(plan *self, const double last[3], int lap) {
    size_t index = (size_t)self->made.passage_count++, start = GOALS_A_PASSAGE * index, end = start + 1;
    join_if_near(self->points[0], self->points[1]);
    for (int axis = 0; axis < 3; axis++) {
        self->goals->goals[start][axis] = (float)self->points[0][axis];
        self->goals->goals[end][axis] = (float)last[axis];
    }
    self->goals->grounds[start] = nx_ground_at(self->build, self->points[0]);
    self->goals->grounds[end] = nx_ground_at(self->build, last);
    self->goals->count = GOALS_A_PASSAGE * self->made.passage_count;
    self->passages[index] = (passage){.passed_a_lap = lap, .passed_at_end = self->point_count - 2};
    return nx_plan_passage(self->points, self->point_count, lap, self->limits, self->build, &self->curves[index]);
}

// A mission that repeats goes on to its first landing once more. With none, it closes a loop, after a first lap that
// gathers speed.
static nx_status plan_passages(plan *self) {
    mission *goals = self->goals;
    int count = self->waypoint_count, landing = 0;
    bool moves = false;
    for (int i = 0; i < count; i++)
        moves |= distance(self->waypoints[i], self->waypoints[0]) > 0;
    while (landing < count && !lands(self, self->waypoints[landing]))
        landing++;
    goals->stays |= goals->repeat && !moves;
    goals->again = GOALS_A_PASSAGE; // the first passage is flown once
    bool repeats = self->made.repeats = goals->repeat && !goals->stays;
    self->loops = repeats && landing == count;
    int total = repeats ? count + landing + 1 : count;
    begin_passage(self, self->build->vehicle->start, self->build->vehicle->in_the_air, self->waypoints[0]);
    for (int i = 0; i < total; i++) {
        const double *waypoint = self->waypoints[i % count];
        add_point(self, waypoint);
        if (!lands(self, waypoint) && i + 1 < total)
            continue;
        NX_TRY(end_passage(self, waypoint, self->loops ? count : 0));
        begin_passage(self, waypoint, false, self->waypoints[(i + 1) % count]);
    }
    return NX_OK;
}

// ---- Their pace ----

static void stretch_all(plan *self, double factor) {
    self->made.duration = 0;
    for (int i = 0; i < self->made.passage_count; i++) {
        nx_stretch(&self->curves[i], factor);
        if (self->loops || i > 0 || !self->made.repeats)
            self->made.duration += self->loops ? self->curves[i].lap : self->curves[i].duration;
    }
}

static nx_status set_pace(plan *self) {
    stretch_all(self, 1);
    if (self->limits->duration > 0 && self->made.duration > 0)
        stretch_all(self, fmax(self->limits->duration, self->build->tick) / self->made.duration);
    for (int i = 0; i < self->made.passage_count; i++)
        nx_slow_to_fly(&self->curves[i], self->limits, &self->mixer, self->build, &self->made);
    stretch_all(self, self->made.slowdown);
    if (!(self->made.duration <= LONGEST))
        return nx_fail(self->build->error, NX_INVALID,
                       "%s: its reference would take %.3g s, and the most is %g; raise nexus:maxSpeed, or shorten the "
                       "route",
                       self->build->prim, self->made.duration, LONGEST);
    return NX_OK;
}

// ---- The table ----

static nx_status fill_table(plan *self) {
    table_head head = {self->build->tick, self->made.passage_count, 0};
    int heading_count = 0;
    for (int i = 0; i < head.passage_count; i++) {
        passage *each = &self->passages[i];
        each->duration = self->curves[i].duration;
        each->lap = self->curves[i].lap;
        each->first_piece = head.piece_count;
        each->first_heading = heading_count;
        head.piece_count += each->piece_count = self->curves[i].count;
        heading_count += nx_space_headings(each);
    }
    size_t passages_size = (size_t)head.passage_count * sizeof(passage);
    size_t size =
        sizeof head + passages_size + (size_t)head.piece_count * sizeof(piece) + (size_t)heading_count * sizeof(double);
    table_head *table = self->table = calloc(1, size);
    if (!table)
        return nx_out_of_memory(self->build->error);
    *table = head;
    piece *pieces = (piece *)((passage *)memcpy(table + 1, self->passages, passages_size) + head.passage_count);
    double *headings = (double *)(pieces + head.piece_count);
    double heading = isnan(self->limits->heading) ? nx_start_heading(self->build->vehicle) : self->limits->heading;
    for (int i = 0; i < head.passage_count; i++) {
        const passage *each = &self->passages[i];
        memcpy(pieces + each->first_piece, self->curves[i].pieces, (size_t)each->piece_count * sizeof(piece));
        heading = nx_plan_headings(each, &self->curves[i], self->limits, &self->mixer, heading,
                                   headings + each->first_heading);
    }
    self->made.search = (nx_search){search_reference,
                                    "reference::search_reference",
                                    nx_reference_source,
                                    table,
                                    size,
                                    NX_EXPANSION_ASKED,
                                    NX_EXPANSION_FOUND,
                                    0};
    return NX_OK;
}

static void note_extremes(plan *self, double motion[4][3]) {
    const double *gravity = self->build->scene->gravity;
    double level = length((double[]){motion[2][0] - gravity[0], motion[2][1] - gravity[1], 0});
    self->made.top_speed = fmax(self->made.top_speed, length(motion[1]));
    self->made.top_tilt = fmax(self->made.top_tilt, nx_atan2((float)level, (float)(motion[2][2] - gravity[2])));
}

// Draws the outline, and finds the top speed and tilt.
static nx_status survey(plan *self) {
    int samples = ((const table_head *)self->table)->piece_count * OUTLINE_SAMPLES, seen = 0;
    self->made.outline = self->outline = calloc(MOST_OUTLINED + MOST_PASSAGES, sizeof *self->outline);
    if (!self->outline)
        return nx_out_of_memory(self->build->error);
    for (const curve *each = self->curves; each < self->curves + self->made.passage_count; each++) {
        for (int i = 0, last = each->count * OUTLINE_SAMPLES; i <= last; i++) {
            int index = (i - (i == last)) / OUTLINE_SAMPLES;
            double motion[4][3];
            evaluate(&each->pieces[index], time_in(each, index, i - index * OUTLINE_SAMPLES, OUTLINE_SAMPLES), motion);
            note_extremes(self, motion);
            if (i < last && seen++ % (samples / MOST_OUTLINED + 1))
                continue;
            for (int axis = 0; axis < 3; axis++)
                self->outline[self->made.outline_count][axis] = (float)motion[0][axis];
            self->made.outline_count++;
        }
    }
    return NX_OK;
}

static nx_status make(plan *self) {
    NX_TRY(nx_build_mixer(&self->mixer, self->build));
    read_waypoints(self);
    NX_TRY(plan_passages(self));
    NX_TRY(set_pace(self));
    NX_TRY(fill_table(self));
    NX_TRY(survey(self));
    return nx_publish_trajectory(self->build, &self->made);
}

nx_status nx_plan_trajectory(mission *goals, const nx_limits *limits, const nx_build *build) {
    plan self = {goals, limits, build, .made.slowdown = 1};
    nx_status status = make(&self);
    for (int i = 0; i < self.made.passage_count; i++)
        free(self.curves[i].pieces);
    free(self.table);
    free(self.outline);
    return status;
}
