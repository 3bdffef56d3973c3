#include <stdio.h>
#include <string.h>

#include "engine/base/mem.h"
#include "engine/base/report.h"
#include "mount/command.h"

static const struct command *const commands[] = {
#define X(name) &name##_command,
    COMMANDS(X)
#undef X
};

static void print_overview(FILE *out)
{
    fputs("Usage: rowfs COMMAND [ARGUMENT...]\n"
          "Tables of versioned cells, mounted as directories.\n\n",
          out);
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'rowfs COMMAND --help' explains one, and 'rowfs --version' gives the version.\n"
          "Inside a mount, 'cat .help' says what can be done in that directory.\n",
          out);
}

static int run(const char *name, int argc, char **argv)
{
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return command_run(commands[i], argc, argv);
    }
    report(LOG_ERR, "no command '%s'; 'rowfs --help' lists them", name);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    /* mount(8) serves `-t rowfs` by running a program of this name. */
    if (strcmp(program_invocation_short_name, "mount.rowfs") == 0)
        return run("mount", argc, argv);
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
        print_overview(stdout);
    else if (strcmp(argv[1], "--version") == 0)
        puts("rowfs " ROWFS_VERSION);
    else
        return run(argv[1], argc - 1, argv + 1);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
