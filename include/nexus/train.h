// Training a policy. docs/training.md tells more.
//
//     nx_training training = {sizeof training, .method = "bptt", .output = "hexa.safetensors"};
//     NX_TRY(nx_trainer_create(&launch, &training, &trainer, error));
//     nx_status status = nx_train_by_bptt(trainer, error);
//     nx_trainer_destroy(trainer);
//
// A *trainer* is what every method shares: it guards the files, tells of progress, keeps the checkpoint, and then
// evaluates and exports. A *method* improves the network in *iterations*:
//
//     for (nx_turn turn = NX_GO_ON; facts->done < facts->iterations && turn != NX_SAVE_AND_STOP;) {
//         ...
//         if ((turn = nx_trainer_count(trainer, steps, reward)) != NX_GO_ON)
//             NX_TRY(nx_trainer_save(trainer, pieces, piece_count, error));
//     }
#ifndef NEXUS_TRAIN_H
#define NEXUS_TRAIN_H

#include <nexus/policy.h>
#include <nexus/run.h>

// Each member is the flag of `nexus train` of that name. A zero leaves it to the method.
typedef struct nx_training {
    size_t size;        // sizeof(nx_training) as the caller compiled it
    const char *method; // its name
    const char *output; // the safetensors file. The ONNX file and the checkpoint go beside it
    const char *hidden; // "64,64"
    int64_t iterations;
    int64_t horizon; // steps that each world flies in an iteration
    double learning_rate;
    double checkpoint_every; // s
    bool resume, overwrite;
    const char *command; // that asked for it, for the policy's metadata; or null
} nx_training;

#define NX_TRAINING_RANDOMISE 0.2 // what `nexus train` gives a launch by default

typedef struct nx_trainer nx_trainer;

// The launch has a task. All that it and the training point to outlives the trainer. The launch's listener gets
// the progress, and can stop the training.
NX_API nx_status nx_trainer_create(const nx_launch *launch, const nx_training *training, nx_trainer **trainer,
                                   nx_error *error);
NX_API void nx_trainer_destroy(nx_trainer *trainer); // or nothing

typedef struct nx_trainer_facts {
    nx_conventions conventions;
    size_t layer_count, widths[NX_MAX_LAYERS + 1]; // of the observation, the hidden layers and the action
    int64_t iterations, done, steps;               // the last over all worlds
    double seconds;                                // of training, those before a resume included
    const char *onnx, *checkpoint;                 // paths
    // Once it has finished: of episodes that no training flies.
    int64_t episodes, successes;
    double earned; // on average
} nx_trainer_facts;

NX_API const nx_trainer_facts *nx_trainer_describe(const nx_trainer *trainer); // it lives as long as the trainer

// The method bptt, from begin to finish or to a stop. It back-propagates through the simulator, on the CPU.
NX_API nx_status nx_train_by_bptt(nx_trainer *trainer, nx_error *error);
// Its default for a task, by name.
NX_API double nx_task_learning_rate(const char *task);
// The result, or how to resume, for the user. It lives as long as the trainer.
NX_API const char *nx_trainer_summary(nx_trainer *trainer);

// ---- Writing a method ----

// A method calls this once, when it has chosen its own values. `settings` is any text that holds all of those that
// decide its result: a checkpoint is refused unless it agrees. With `resume`, the facts then count what was done.
NX_API nx_status nx_trainer_begin(nx_trainer *trainer, int64_t iterations, const char *settings, nx_error *error);

// A piece of a method's state.
typedef struct nx_saved_piece {
    const char *name;
    void *bytes;
    size_t size;
} nx_saved_piece;

// Fills each from the checkpoint. Call it where the facts count any iterations as done.
NX_API nx_status nx_trainer_restore(nx_trainer *trainer, const nx_saved_piece *pieces, size_t count, nx_error *error);

typedef enum nx_turn { NX_GO_ON, NX_SAVE, NX_SAVE_AND_STOP } nx_turn;

// After each iteration, with its steps over all worlds and their mean reward.
NX_API nx_turn nx_trainer_count(nx_trainer *trainer, int64_t steps, double reward);
// Writes the checkpoint.
NX_API nx_status nx_trainer_save(nx_trainer *trainer, const nx_saved_piece *pieces, size_t count, nx_error *error);

// Writes both files, removes the checkpoint, and flies the policy from unseen starts.
NX_API nx_status nx_trainer_finish(nx_trainer *trainer, const nx_layer *layers, size_t count, nx_error *error);

#endif
