// A trajectory's table, and the search that reads it. It is compiled for the CPU, and kept as text for a GPU.
// The table is a head, its passages, their pieces and their headings, one after another.

enum { TERMS = 8 };
enum { HEADING = 3 * TERMS, LASTS = HEADING + 4, PASSED, ENDED }; // among what the search finds

typedef struct table_head {
    double tick; // s
    int passage_count, piece_count;
} table_head;

typedef struct passage {
    double duration, lap; // s; where the second is not 0, that much of the end repeats for ever
    // The heading is a uniform cubic B-spline, whose first span begins at `heading_start`, in s.
    double heading_start, heading_step;
    int first_heading, first_piece, piece_count;
    int passed_a_lap, passed_at_end; // waypoints
} passage;

// A polynomial in the time since its start.
typedef struct piece {
    double start;           // s into its passage
    double terms[TERMS][3]; // the lowest power first
    int passed;             // waypoints of the passage, as it starts
    int knot;               // the last that it has passed
} piece;

EVERYWHERE const piece *piece_at(const piece *first, int count, double time) {
    while (count > 1) {
        int half = count / 2;
        first += first[half].start <= time ? half : 0;
        count -= half;
    }
    return first;
}

EVERYWHERE double within_half_a_turn(double angle) {
    const double turn = 6.283185307179586;
    return angle - turn * (double)(long long)(angle / turn + (angle < 0 ? -0.5 : 0.5));
}

// Returns the time that is left of its span.
EVERYWHERE double expand_heading(const passage *self, const double *headings, double time, float *terms) {
    double rate = 1 / self->heading_step, spans = (time - self->heading_start) * rate, u = spans - (int)spans;
    const double *four = headings + self->first_heading + (int)spans;
    double slope = (four[2] - four[0]) / 2, bend = four[0] - 2 * four[1] + four[2];
    double twist = four[3] - four[0] - 3 * (four[2] - four[1]);
    terms[0] = (float)within_half_a_turn(four[1] + bend / 6 + u * (slope + u * (bend / 2 + u * twist / 6)));
    terms[1] = (float)((slope + u * (bend + u * twist / 2)) * rate);
    terms[2] = (float)((bend + u * twist) / 2 * rate * rate);
    terms[3] = (float)(twist / 6 * rate * rate * rate);
    return (1 - u) * self->heading_step;
}

// Gives the first `count` terms about another time, by Horner's rule.
EVERYWHERE void expand_position(const piece *self, double time, int count, float *terms) {
    double since = time - self->start, shifted[TERMS][3];
    for (int i = 0; i < 3 * TERMS; i++)
        shifted[i / 3][i % 3] = self->terms[i / 3][i % 3];
    for (int done = 0; done < count; done++) {
        for (int power = TERMS - 2; power >= done; power--)
            for (int axis = 0; axis < 3; axis++)
                shifted[power][axis] += since * shifted[power + 1][axis];
        for (int axis = 0; axis < 3; axis++)
            terms[3 * done + axis] = (float)shifted[done][axis];
    }
}

// Finds an nx_expansion.
EVERYWHERE void search_reference(const void *table, const float *asked, float *found) {
    const table_head *head = (const table_head *)table;
    const passage *passages = (const passage *)(head + 1);
    const piece *pieces = (const piece *)(passages + head->passage_count);
    double time = (65536. * asked[1] + asked[2]) * head->tick + asked[3], laps = 0;
    if (!(asked[0] >= 1 && asked[0] <= (float)head->passage_count && time < 1e9))
        return;
    const passage *self = passages + (int)asked[0] - 1;
    if (self->lap > 0 && time >= self->duration) {
        laps = (double)(long long)((time - self->duration) / self->lap) + 1;
        time -= laps * self->lap;
    }
    bool ended = self->lap == 0 && time >= self->duration;
    time = time > self->duration ? self->duration : time > 0 ? time : 0;
    const piece *now = piece_at(pieces + self->first_piece, self->piece_count, time);
    double end = now + 1 < pieces + self->first_piece + self->piece_count ? now[1].start : self->duration;
    expand_position(now, time, ended ? 1 : TERMS, found);
    double lasts = expand_heading(self, (const double *)(pieces + head->piece_count), time, found + HEADING);
    for (int power = 1; power < 4 && ended; power++)
        found[HEADING + power] = 0;
    found[LASTS] = (float)(lasts < end - time ? lasts : end - time);
    found[PASSED] = (float)(ended ? self->passed_at_end : now->passed + laps * self->passed_a_lap);
    found[ENDED] = ended;
}
