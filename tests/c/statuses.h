// Assertions on a call that takes `&error`.
#ifndef NX_TESTS_STATUSES_H
#define NX_TESTS_STATUSES_H

#include "scratch_folder.h"

#include <nexus/error.h>

#define OK(call)                                                                                                       \
    do {                                                                                                               \
        nx_error error;                                                                                                \
        if ((call) != NX_OK)                                                                                           \
            fail_msg("%s", error.message);                                                                             \
    } while (0)

#define REFUSED(call, words)                                                                                           \
    do {                                                                                                               \
        nx_error error;                                                                                                \
        assert_int_not_equal(call, NX_OK);                                                                             \
        assert_contains(error.message, words);                                                                         \
    } while (0)

#endif
