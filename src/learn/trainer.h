// What an nx_trainer holds.
#ifndef NX_LEARN_TRAINER_H
#define NX_LEARN_TRAINER_H

#include "launch/policy/tensor_file.h"

#include <nexus/train.h>

struct nx_trainer {
    nx_arena arena;
    nx_launch launch; // with no listener, so that the runs that it makes are silent and never stop halfway
    nx_listener listener;
    nx_training training;
    nx_trainer_facts facts;
    nx_run *run;     // one world of the launch, which never flies
    double duration; // s: of an episode
    const char *settings;
    nx_tensor_file resumed;
    json_t *sums; // of its pieces, by name
    // On the wall clock.
    double began, told, saved;
    double reward; // summed over the iterations since it last told
    int64_t rewards;
    // Of the evaluation.
    int64_t endings[NX_ENDINGS];
    double median_miss; // m
    bool has_aim;
};

// Where the training resumes, gives the two that its checkpoint has from `training`, so that a default may change
// between releases. Else it leaves them.
nx_status nx_recall_choices(nx_trainer *self, double *horizon, double *learning_rate, nx_error *error);
// Refuses to go on from a checkpoint of another training.
nx_status nx_open_checkpoint(nx_trainer *self, nx_error *error);
// For a piece whose size may differ between releases.
nx_status nx_find_saved_piece(nx_trainer *self, const char *name, const void **bytes, size_t *size, nx_error *error);

#endif
