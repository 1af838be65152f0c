// Block principal pivoting over a square-root Riccati recursion. A pass solves the program with a guess of which
// bounds hold, and flips the guesses that were wrong. The last tick's guess is usually right, so one pass is usual.
#include "nmpc_qp.h"

#include <blasfeo_d_aux.h>
#include <blasfeo_d_blasfeo_api.h>
#include <dlfcn.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// BLASFEO exits on a row offset that a routine lacks. Of these, only dtrmm_rlnn is given one, and it takes any.
#define FUNCTIONS(X)                                                                                                   \
    X(memsize_dmat)                                                                                                    \
    X(memsize_dvec) X(create_dmat) X(create_dvec) X(dtrmm_rlnn) X(dsyrk_dpotrf_ln_mn) X(dtrsv_ltn_mn) X(dgemv_t)

// A held input hangs on a spring this many times as stiff as its own cost. It then passes its bound by a hair just
// when the bound's multiplier has the right sign, so one comparison checks held and free inputs alike.
#define STIFFNESS 1e9
#define SLACK 1e-6 // by which a free input may pass its bound

enum { ALIGNMENT = 64, PATIENCE = 3 };

typedef struct nx_qp_solver {
#define DECLARE(name) __typeof__(blasfeo_##name) *(name);
    FUNCTIONS(DECLARE)
    void *library;
    char *memory;
    struct blasfeo_dmat product;
} solver;

static const char *missing_instructions(void) {
#if defined(__x86_64__) && defined(TARGET_X64_INTEL_SKYLAKE_X)
    if (!__builtin_cpu_supports("avx512vl"))
        return "AVX-512";
#endif
#if defined(__x86_64__) && defined(TARGET_NEED_FEATURE_AVX2)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2"))
        return "AVX2, FMA and BMI2";
#endif
    return NULL;
}

static nx_status load(solver *self, const char *package_dir, const char *prim, nx_error *error) {
    if (!NX_BLASFEO[0])
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: nmpc needs BLASFEO, which this build lacks; give --controller pid, or install BLASFEO as "
                       "a shared library and build nexus again",
                       prim);
    if (missing_instructions())
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: nmpc's BLASFEO needs a processor with %s; give --controller pid, or build with "
                       "NEXUS_SYSTEM_LIBRARIES=ON and a BLASFEO for this one",
                       prim, missing_instructions());
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", NX_BLASFEO[0] == '/' ? "" : package_dir, NX_BLASFEO);
    bool found = (self->library = dlopen(path, RTLD_NOW | RTLD_LOCAL)) != NULL;
#define FIND(name) found = found && (self->name = (__typeof__(self->name))dlsym(self->library, "blasfeo_" #name));
    FUNCTIONS(FIND)
    if (!found)
        return nx_fail(error, NX_SYSTEM, "%s: BLASFEO can't be loaded (%s); install nexus again", prim, dlerror());
    return NX_OK;
}

static size_t aligned(size_t size) { return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT; }

static nx_status allocate(nx_qp *qp, nx_error *error) {
    solver *self = qp->solver;
    int width = qp->inputs + qp->states, rows = width + 1;
    size_t nodes = (size_t)qp->steps + 1, vector = aligned(self->memsize_dvec(rows));
    size_t narrow = aligned(self->memsize_dmat(rows, qp->states)), wide = aligned(self->memsize_dmat(rows, width));
    size_t size = nodes * (vector + narrow + 2 * wide) + narrow;
    char *next = self->memory = aligned_alloc(ALIGNMENT, size);
    qp->nodes = calloc(nodes, sizeof *qp->nodes);
    if (!next || !qp->nodes)
        return nx_out_of_memory(error);
    memset(next, 0, size);
    for (nx_qp_node *node = qp->nodes; node < qp->nodes + nodes; node++, next += vector + narrow + 2 * wide) {
        self->create_dvec(rows, &node->solution, next);
        self->create_dmat(rows, qp->states, &node->dynamics, next + vector);
        self->create_dmat(rows, width, &node->cost, next + vector + narrow);
        self->create_dmat(rows, width, &node->factor, next + vector + narrow + wide);
        BLASFEO_DVECEL(&node->solution, width) = 1;
    }
    self->create_dmat(rows, qp->states, &self->product, next);
    return NX_OK;
}

nx_status nx_qp_open(nx_qp *qp, const char *package_dir, const char *prim, nx_error *error) {
    if (!(qp->solver = calloc(1, sizeof *qp->solver)))
        return nx_out_of_memory(error);
    NX_TRY(load(qp->solver, package_dir, prim, error));
    return allocate(qp, error);
}

void nx_qp_close(nx_qp *qp) {
    if (qp->solver) {
        if (qp->solver->library)
            dlclose(qp->solver->library);
        free(qp->solver->memory);
    }
    free(qp->solver);
    free(qp->nodes);
    *qp = (nx_qp){0};
}

// The Cholesky factor of the cost from this node on, given the next node's.
static void factor_node(const nx_qp *qp, nx_qp_node *node) {
    solver *self = qp->solver;
    int inputs = qp->inputs, width = inputs + qp->states, carried = node < qp->nodes + qp->steps ? qp->states : 0;
    struct blasfeo_dmat *product = &self->product, *cost = &node->cost;
    if (carried) {
        struct blasfeo_dmat *next = &node[1].factor;
        self->dtrmm_rlnn(width + 1, carried, 1, next, inputs, inputs, &node->dynamics, 0, 0, product, 0, 0);
        for (int i = 0; i < carried; i++)
            BLASFEO_DMATEL(product, width, i) += BLASFEO_DMATEL(next, width, inputs + i);
    }
    double curvature[NX_MAX_ROTORS], slope[NX_MAX_ROTORS];
    for (int i = 0; i < inputs; i++) {
        curvature[i] = BLASFEO_DMATEL(cost, i, i);
        slope[i] = BLASFEO_DMATEL(cost, width, i);
        if (node->held[i]) {
            double spring = STIFFNESS * curvature[i];
            BLASFEO_DMATEL(cost, i, i) += spring;
            BLASFEO_DMATEL(cost, width, i) -= spring * (node->held[i] < 0 ? node->lower : node->upper)[i];
        }
    }
    self->dsyrk_dpotrf_ln_mn(width + 1, width, carried, product, 0, 0, product, 0, 0, cost, 0, 0, &node->factor, 0, 0);
    for (int i = 0; i < inputs; i++) {
        BLASFEO_DMATEL(cost, i, i) = curvature[i];
        BLASFEO_DMATEL(cost, width, i) = slope[i];
    }
}

// BLASFEO puts zeros in place of a pivot that is not positive, a NaN among them, so the pivots are checked too.
static bool roll_forward(const nx_qp *qp) {
    int inputs = qp->inputs, rows = inputs + qp->states + 1;
    bool sound = true;
    for (nx_qp_node *node = qp->nodes; node <= qp->nodes + qp->steps; node++) {
        struct blasfeo_dvec *z = &node->solution;
        memset(z->pa, 0, (size_t)inputs * sizeof(double));
        qp->solver->dtrsv_ltn_mn(rows, inputs, &node->factor, 0, 0, z, 0, z, 0);
        for (int i = 0; i < inputs; i++)
            sound &= isfinite(z->pa[i]) && BLASFEO_DMATEL(&node->factor, i, i) > 0;
        if (node < qp->nodes + qp->steps)
            qp->solver->dgemv_t(rows, qp->states, 1, &node->dynamics, 0, 0, z, 0, 0, z, 0, &node[1].solution, inputs);
    }
    return sound;
}

// BLASFEO also computes on a matrix's padding, where a NaN would stay and spoil the next solve.
static nx_qp_outcome wipe(const nx_qp *qp) {
    memset(qp->solver->product.mem, 0, (size_t)qp->solver->product.memsize);
    for (nx_qp_node *node = qp->nodes; node <= qp->nodes + qp->steps; node++) {
        memset(node->factor.mem, 0, (size_t)node->factor.memsize);
        memset(node->solution.pa, 0, (size_t)(qp->inputs + qp->states) * sizeof(double));
    }
    return NX_QP_BROKEN;
}

static signed char right_guess(const nx_qp_node *node, int input) {
    double value = node->solution.pa[input], lower = node->lower[input], upper = node->upper[input];
    if (node->held[input])
        return (node->held[input] < 0 ? value <= lower : value >= upper) ? node->held[input] : 0;
    return (signed char)((value > upper + SLACK) - (value < lower - SLACK));
}

static int count_wrong(const nx_qp *qp) {
    int wrong = 0;
    for (const nx_qp_node *node = qp->nodes; node <= qp->nodes + qp->steps; node++)
        for (int i = 0; i < qp->inputs; i++)
            wrong += right_guess(node, i) != node->held[i];
    return wrong;
}

// Flips the first `count` wrong guesses, and gives the last node that changed: the factors after it still stand.
static int flip(const nx_qp *qp, int count) {
    for (nx_qp_node *node = qp->nodes;; node++) {
        for (int i = 0; i < qp->inputs; i++) {
            signed char right = right_guess(node, i);
            count -= right != node->held[i];
            node->held[i] = right;
            if (!count)
                return (int)(node - qp->nodes);
        }
    }
}

// Flipping all at once can cycle. While that gains nothing it flips the first alone, which can't (Judice and Pires).
nx_qp_outcome nx_qp_solve(nx_qp *qp, int most_passes) {
    int stale = qp->steps, fewest = INT_MAX, patience = 0;
    for (qp->passes = 1;; qp->passes++) {
        for (int i = stale; i >= 0; i--)
            factor_node(qp, &qp->nodes[i]);
        if (!roll_forward(qp))
            return wipe(qp);
        int wrong = count_wrong(qp);
        if (!wrong || qp->passes >= most_passes)
            return wrong ? NX_QP_CUT_SHORT : NX_QP_SOLVED;
        patience = wrong < fewest ? PATIENCE : patience - 1;
        fewest = wrong < fewest ? wrong : fewest;
        stale = flip(qp, patience > 0 ? wrong : 1);
    }
}
