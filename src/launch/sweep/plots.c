#include "launch/sweep/plots.h"

#include "launch/sweep/words.h"

#include <math.h>

enum { SHADES = 8 }; // of failure, in a map

// Values from `low` to `high` lie at pixels `from` to `to`.
typedef struct axis {
    double low, high, from, to;
    bool by_ratio; // they are logarithms
} axis;

static double pixel(axis self, double value) {
    return self.from + (self.to - self.from) * fmin(fmax((value - self.low) / (self.high - self.low), 0), 1);
}

// 1, 2 or 5 times a power of ten.
static double round_up(double size) {
    double unit = pow(10, floor(log10(size))), first = size / unit;
    return unit * (first <= 1.001 ? 1 : first <= 2.001 ? 2 : first <= 5.001 ? 5 : 10);
}

// With room around the outer bands where they are single values.
static axis span_of(const nx_bands *self, double from, double to) {
    const nx_bin *first = self->bands, *last = first + (self->count ? self->count - 1 : 0);
    double width = (double)last->most - first->least, room = width / (2 * fmax((double)self->count - 1, 1));
    room = width > 0 ? room : fmax(fabsf(first->least) / 10, 1e-6);
    return (axis){first->least - (first->least == first->most ? room : 0),
                  last->most + (last->least == last->most ? room : 0), from, to, self->by_ratio};
}

// `x` runs right, and `y` up. It labels one of them.
static void put_ticks(FILE *out, axis x, axis y, bool labels_y, bool is_rate) {
    axis own = labels_y ? y : x;
    double span = own.high - own.low, step = round_up(own.by_ratio && span >= 2 ? fmax(span / 6, 1) : span / 6),
           first = ceil(own.low / step - 1e-3);
    for (int i = 0; i < 8 && (first + i) * step <= own.high + step * 1e-3; i++) {
        double value = (first + i) * step + 0.0, at = pixel(own, value);
        if (labels_y)
            nx_put(out, "<path class=grid d='M%.1f %.1fH%.1f'/><text x=%.1f y=%.1f text-anchor=end>", x.from - 4, at,
                   is_rate ? x.to : x.from, x.from - 7, at + 4);
        else
            nx_put(out, "<path class=grid d='M%.1f %.1fv4'/><text x=%.1f y=%.1f text-anchor=middle>", at, y.from, at,
                   y.from + 17);
        if (own.by_ratio)
            nx_put(out, "%.3g</text>", pow(10, value));
        else
            nx_put(out, is_rate ? "%.7g%%</text>" : "%.7g</text>", is_rate ? 100 * value : value);
    }
}

static void put_range(FILE *out, const nx_bands *all, const nx_bin *band) {
    nx_put(out, "%.4g", all->by_ratio ? pow(10, band->least) : band->least);
    if (band->least != band->most)
        nx_put(out, " to %.4g", all->by_ratio ? pow(10, band->most) : band->most);
}

static void put_count(FILE *out, int64_t failed, int64_t flights) {
    nx_put(out, ": %s of %s did not pass (%s)</title>", nx_with_commas(failed).text, nx_with_commas(flights).text,
           nx_per_cent((double)failed / (double)flights).text);
}

// ---- Against one number ----

static double middle(const nx_bin *band) { return band->sum / (double)band->flights; }

void nx_plot_rate(FILE *out, const nx_tally *tally, size_t varied) {
    nx_bands all;
    nx_usual_bands(tally, varied, &all);
    const nx_bin *end = all.bands + all.count;
    double overall = (double)nx_not_passed(tally) / (double)nx_counted(tally), top = 2.5 * overall;
    for (const nx_bin *band = all.bands; band < end; band++)
        top = fmax(top, 1.15 * (double)band->failed / (double)band->flights);
    double step = round_up(top / 5);
    axis x = span_of(&all, 56, 322), y = {0, fmin(ceil(top / step) * step, 1), 146, 10, false};
    nx_put(out, "<svg viewBox='0 0 340 170' role=img aria-label='The failure rate against this number'>");
    put_ticks(out, x, y, true, true);
    put_ticks(out, x, y, false, false);
    nx_put(out, "<path class=overall d='M%.1f %.1fH%.1f'/><path class=line d='", x.from, pixel(y, overall), x.to);
    for (const nx_bin *band = all.bands; band < end; band++)
        nx_put(out, "%c%.1f %.1f", band == all.bands ? 'M' : 'L', pixel(x, middle(band)),
               pixel(y, (double)band->failed / (double)band->flights));
    nx_put(out, "'/>");
    for (const nx_bin *band = all.bands; band < end; band++) {
        nx_rate rate = nx_failure_rate(band->failed, band->flights);
        double at = pixel(x, middle(band));
        nx_put(out, "<path class=doubt d='M%.1f %.1fV%.1f'/><circle cx=%.1f cy=%.1f r=2.6><title>", at,
               pixel(y, rate.low), pixel(y, rate.high), at, pixel(y, rate.rate));
        put_range(out, &all, band);
        put_count(out, band->failed, band->flights);
        nx_put(out, "</circle>");
    }
    nx_put(out, "</svg>");
}

// ---- Over two ----

typedef struct map {
    nx_bands across, up;
    int32_t flights[NX_MOST_BANDS][NX_MOST_BANDS], failed[NX_MOST_BANDS][NX_MOST_BANDS];
    double lowest, highest; // rates
    bool is_even;           // its shades are of one width, as failures are common
} map;

static void fill_map(map *self, const nx_tally *tally, size_t across, size_t up) {
    nx_join_bins(tally, across, 2, &self->across);
    nx_join_bins(tally, up, 2, &self->up);
    size_t width = tally->columns.varied + 1;
    for (const uint8_t *row = tally->sample; row < tally->sample + tally->sampled * width; row += width) {
        size_t i = self->across.of_bin[row[across]], j = self->up.of_bin[row[up]];
        self->flights[i][j]++;
        self->failed[i][j] += row[width - 1];
    }
    self->lowest = 1;
    for (size_t i = 0; i < self->across.count; i++) {
        for (size_t j = 0; j < self->up.count; j++) {
            double rate = self->flights[i][j] ? (double)self->failed[i][j] / self->flights[i][j] : NAN;
            self->lowest = fmin(self->lowest, rate);
            self->highest = fmax(self->highest, rate);
        }
    }
    self->is_even = 4 * nx_not_passed(tally) > nx_counted(tally);
}

// The highest rate that has this shade. Where failures are rare, each spans a factor of two.
static double top_of(const map *self, int shade) {
    return self->is_even ? self->highest - (self->highest - self->lowest) * (SHADES - shade) / SHADES
                         : ldexp(self->highest, shade - SHADES);
}

// The pixel between band `index` and the one before.
static double edge(const nx_bands *self, axis along, size_t index) {
    return !index                 ? along.from
           : index == self->count ? along.to
                                  : pixel(along, ((double)self->bands[index - 1].most + self->bands[index].least) / 2);
}

static void put_cell(FILE *out, const map *self, axis x, axis y, size_t i, size_t j) {
    double rate = (double)self->failed[i][j] / self->flights[i][j];
    int shade = rate > 0;
    while (shade && shade < SHADES && rate > top_of(self, shade))
        shade++;
    double left = edge(&self->across, x, i), top = edge(&self->up, y, j + 1);
    nx_put(out, "<rect class=s%d x=%.1f y=%.1f width=%.1f height=%.1f><title>", shade, left, top,
           edge(&self->across, x, i + 1) - left, edge(&self->up, y, j) - top);
    put_range(out, &self->across, &self->across.bands[i]);
    nx_put(out, ", ");
    put_range(out, &self->up, &self->up.bands[j]);
    put_count(out, self->failed[i][j], self->flights[i][j]);
    nx_put(out, "</rect>");
}

static void put_title(FILE *out, const nx_measure *measure, const char *place) {
    nx_put(out, "<text class=name text-anchor=middle transform='%s'>", place);
    nx_put_html(out, measure->name);
    nx_put(out, "%s", *measure->unit ? ", " : "");
    nx_put_html(out, measure->unit);
    nx_put(out, "</text>");
}

void nx_plot_map(FILE *out, const nx_tally *tally, size_t across, size_t up) {
    map self = {0};
    fill_map(&self, tally, across, up);
    axis x = span_of(&self.across, 78, 618), y = span_of(&self.up, 400, 10);
    nx_put(out, "<svg class=map viewBox='0 0 780 448' role=img aria-label='The failure rate over two numbers'>");
    for (size_t i = 0; i < self.across.count; i++)
        for (size_t j = 0; j < self.up.count; j++)
            if (self.flights[i][j])
                put_cell(out, &self, x, y, i, j);
    put_ticks(out, x, y, true, false);
    put_ticks(out, x, y, false, false);
    put_title(out, &tally->columns.measures[across], "translate(348 440)");
    put_title(out, &tally->columns.measures[up], "translate(14 205)rotate(-90)");
    nx_put(out, "<text class=name x=644 y=22>Did not pass</text>");
    for (int shade = SHADES; shade >= 0; shade--) {
        int top = 34 + 22 * (SHADES - shade);
        nx_put(out, "<rect class=s%d x=644 y=%d width=20 height=20 /><text x=672 y=%d>%s%s</text>", shade, top,
               top + 14, shade ? "up to " : "none", shade ? nx_per_cent(top_of(&self, shade)).text : "");
    }
    nx_put(out, "</svg>");
}
