// `nexus train`. The method bptt runs here, and any other in python/nexus_uav/training.
#include "cli/commands.h"
#include "cli/signals.h"

#include <nexus/train.h>

#include <stdlib.h>
#include <string.h>

static const nx_training defaults = {sizeof defaults, .method = "bptt"};

#define FLAG(flag, its_value, its_kind, member, text) CLI_OWN_FLAG(flag, its_value, its_kind, nx_training, member, text)

static const cli_flag flags[] = {
    {FLAG("-o", "F.safetensors", CLI_TEXT, output, "the policy to write; F.onnx goes beside it"), .heading = "Training",
     .missing = "name the policy to write, as in -o policy.safetensors"},
    {FLAG("--method", "bptt|ppo", CLI_CHOICE, method, "through the simulator's gradients (default), or with PyTorch")},
    {FLAG("--hidden", "N,N", CLI_TEXT, hidden, "the widths of the hidden layers (default: 64,64)")},
    {FLAG("--iterations", "N", CLI_INT64, iterations, "how long to train; the method has a default for these three"),
     CLI_AT_LEAST(1)},
    {FLAG("--horizon", "N", CLI_INT64, horizon, "steps that each world flies in an iteration"), CLI_AT_LEAST(1)},
    {FLAG("--learning-rate", "X", CLI_REAL, learning_rate, "at its highest")},
    {FLAG("--checkpoint-every", "S", CLI_REAL, checkpoint_every,
          "seconds between saves of F.checkpoint (default: 10)")},
    {FLAG("--resume", NULL, CLI_SWITCH, resume, "go on from it, as after Ctrl-C")},
    {FLAG("--overwrite", NULL, CLI_SWITCH, overwrite, "replace those three files, if they exist")},
};

static void quote(FILE *to, const char *word) {
    bool plain = !word[strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./")];
    fputs(plain ? " " : " '", to);
    for (; *word; word++)
        *word == '\'' ? fputs("'\\''", to) : fputc(*word, to);
    fputs(plain ? "" : "'", to);
}

// As a shell takes it, less the flags that change nothing in the policy. Null if memory runs out.
static char *spell_command(const cli_options *options) {
    static const char *const idle[] = {"--resume", "--overwrite", "--checkpoint-every", "--threads"};
    char *text = NULL;
    size_t size;
    FILE *to = open_memstream(&text, &size);
    if (!to)
        return NULL;
    fputs("nexus train", to);
    for (const cli_given *given = options->given; given < options->given + options->given_count; given++) {
        bool counts = true;
        for (size_t i = 0; i < NX_COUNT(idle); i++)
            counts &= strcmp(given->flag->name, idle[i]) != 0;
        if (counts)
            quote(to, given->flag->name);
        if (counts && given->text)
            quote(to, given->text);
    }
    fclose(to);
    return text;
}

static int train_by_bptt(const nx_launch *launch, const nx_training *training) {
    nx_error error;
    nx_trainer *trainer;
    cli_catch_signals();
    if (nx_trainer_create(launch, training, &trainer, &error) != NX_OK)
        return cli_caught_signal() ? CLI_SIGNALLED + cli_caught_signal() : cli_exit_code(error.status, &error);
    cli_stop_in_own_time();
    int code = cli_exit_code(nx_train_by_bptt(trainer, &error), &error);
    if (!code) {
        puts(nx_trainer_summary(trainer));
        code = nx_trainer_describe(trainer)->episodes ? 0 : CLI_SIGNALLED + cli_caught_signal();
    }
    nx_trainer_destroy(trainer);
    return code;
}

static int train(const cli_options *options) {
    nx_training training = *(const nx_training *)options->own;
    nx_launch launch = options->launch;
    launch.listener.wants_stop = cli_wants_stop;
    launch.scene = launch.scene || launch.model ? launch.scene : "empty";
    launch.randomise = cli_was_given(options, "--randomise") ? launch.randomise : NX_TRAINING_RANDOMISE;
    char *command = spell_command(options);
    training.command = command;
    cli_options for_python = *options;
    for_python.words = (nx_texts){&training.command, command != NULL};
    int code = strcmp(training.method, "bptt") == 0 ? train_by_bptt(&launch, &training)
                                                    : cli_become_python(&for_python, "training/__main__.py");
    free(command);
    return code;
}

const cli_command cli_train_command = {
    .name = "train",
    .usage = "Train a policy for a task, which `nexus run --controller policy --policy F` flies.\n\n"
             "Usage: nexus train --vehicle V --task goto -o F.safetensors [flags]\n\n"
             "Example:\n"
             "  nexus train --vehicle hexa --task goto -o hexa.safetensors\n\n"
             "The scene is empty, and --randomise 0.2, unless you say otherwise. --threads N limits the cores.\n",
    .takes = "--vehicle --scene --layer --model --catalog --library --set --task --estimator --dt --substeps --seed "
             "--worlds --vary --randomise --device --threads",
    CLI_FLAGS(flags),
    CLI_OWN(defaults),
    .run = train,
};
