/*
 * A subcommand of `rowfs`. Each lives in mount/cli/commands/ and has a line in COMMANDS below.
 *
 * A subcommand declares its options and operands; parsing them, --help and the exit status are
 * then the same for all.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "engine/base/error.h"

enum {
    EXIT_USAGE = 2,
    OPERANDS_ANY = -1,
};

/* A table of options ends with one that has no name. */
struct command_option {
    const char *name;  /* "format" for --format */
    char letter;       /* or 0 */
    const char *value; /* what --help calls its value; NULL if it takes none */
    const char *help;
    const char *abbreviation; /* a released one that a newer option would make ambiguous */
};

struct given_option {
    const struct command_option *option;
    const char *value; /* empty if it takes none */
};

/* The strings are the process's own arguments, and live as long as it does. */
struct arguments {
    char **operands;
    int operand_count;
    struct given_option *options; /* in the order given */
    size_t option_count;
};

struct command {
    const char *name;
    const char *operands;                 /* as --help shows them: "MNT/TABLE FILE" */
    const char *summary;                  /* one short line, with no full stop */
    const char *help;                     /* details and examples; ends with a newline */
    const struct command_option *options; /* or NULL */
    int min_operands, max_operands;

    /* Returns the exit status, or a negative errno whose reason is printed before exiting 1. */
    int (*run)(const struct arguments *arguments);
};

/* In the order that `rowfs --help` lists them. X(name) is `const struct command name_command`. */
#define COMMANDS(X)                                                                                \
    X(mount)                                                                                       \
    X(umount)                                                                                      \
    X(serve)                                                                                       \
    X(create)                                                                                      \
    X(drop)                                                                                        \
    X(import)                                                                                      \
    X(export)                                                                                      \
    X(batch)                                                                                       \
    X(sql)                                                                                         \
    X(wait)                                                                                        \
    X(status)                                                                                      \
    X(top)                                                                                         \
    X(copy)                                                                                        \
    X(backup)                                                                                      \
    X(check)                                                                                       \
    X(salvage)                                                                                     \
    X(key)                                                                                         \
    /* end */

#define X(name) extern const struct command name##_command;
COMMANDS(X)
#undef X

/* What runs when mount(8) calls the program by the name mount.rowfs. */
extern const struct command mount_helper_command;

/* The value that an option was last given: empty if it takes none, NULL if it was not given. */
const char *option_value(const struct arguments *arguments, const char *name);

/* `return wrong_usage("no format '%s'", name);` prints that, with a pointer to --help. */
#define wrong_usage(...) (error_set(__VA_ARGS__), EXIT_USAGE)

/* Parses argv (whose first item is the subcommand's name), runs it, and returns the exit status. */
int command_run(const struct command *command, int argc, char **argv);
