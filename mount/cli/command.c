#include "mount/cli/command.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "engine/base/mem.h"
#include "engine/base/report.h"

enum {
    OPTIONS_MAX = 32,
    FIRST_OPTION_CODE = 256, /* getopt's code for a long option is this plus its index */
    HELP_COLUMN = 26,
};

static const struct command_option help_option = {"help", 'h', NULL, "show this help"};

/* A command's options and --help, in the forms that getopt_long() takes. */
struct grammar {
    const struct command_option *options[OPTIONS_MAX];
    size_t count;
    struct option names[2 * OPTIONS_MAX + 1];
    size_t name_count;
    char letters[2 * OPTIONS_MAX + 2];
};

static void grammar_add(struct grammar *grammar, const struct command_option *option)
{
    size_t index = grammar->count++;
    char *letter = strchr(grammar->letters, '\0');
    struct option name = {
        .name = option->name,
        .has_arg = option->value ? required_argument : no_argument,
        .val = FIRST_OPTION_CODE + (int)index,
    };

    grammar->options[index] = option;
    grammar->names[grammar->name_count++] = name;
    if (option->abbreviation) {
        name.name = option->abbreviation;
        grammar->names[grammar->name_count++] = name;
    }
    if (option->letter) {
        letter[0] = option->letter;
        letter[1] = option->value ? ':' : '\0';
    }
}

static void grammar_init(struct grammar *grammar, const struct command_option *options)
{
    *grammar = (struct grammar){.letters = ":"};
    for (; options && options->name && grammar->count + 1 < OPTIONS_MAX; options++)
        grammar_add(grammar, options);
    grammar_add(grammar, &help_option);
}

static const struct command_option *grammar_find(const struct grammar *grammar, int code)
{
    if (code >= FIRST_OPTION_CODE)
        return grammar->options[code - FIRST_OPTION_CODE];
    for (size_t i = 0; code && i < grammar->count; i++) {
        if (grammar->options[i]->letter == code)
            return grammar->options[i];
    }
    return NULL;
}

static void print_option(const struct command_option *option)
{
    int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");

    width += printf("--%s", option->name);
    if (option->value)
        width += printf(" %s", option->value);
    if (width + 2 > HELP_COLUMN) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
}

static void print_help(const struct command *command, const struct grammar *grammar)
{
    printf("Usage: rowfs %s %s%s\n%s.\n\n", command->name, command->options ? "[OPTION...] " : "",
           command->operands, command->summary);
    for (size_t i = 0; i < grammar->count; i++)
        print_option(grammar->options[i]);
    if (command->help)
        printf("\n%s", command->help);
}

static int refuse_option(const struct grammar *grammar, int code, const char *word)
{
    const struct command_option *option = grammar_find(grammar, optopt);

    if (option && code == ':')
        return wrong_usage("--%s needs a value: %s", option->name, option->value);
    if (option)
        return wrong_usage("--%s takes no value", option->name);
    if (optopt)
        return wrong_usage("no option -%c; put -- before an operand that starts with -", optopt);
    return wrong_usage("no option %s", word);
}

static int parse_options(const struct grammar *grammar, int argc, char **argv,
                         struct arguments *arguments)
{
    size_t capacity = 0;
    int code;

    while ((code = getopt_long(argc, argv, grammar->letters, grammar->names, NULL)) != -1) {
        const struct command_option *option = grammar_find(grammar, code);

        if (!option)
            return refuse_option(grammar, code, argv[optind - 1]);
        if (array_append(arguments->options, arguments->option_count, capacity,
                         (struct given_option){option, optarg ? optarg : ""}) < 0)
            return -ENOMEM;
    }
    arguments->operands = argv + optind;
    arguments->operand_count = argc - optind;
    return 0;
}

static int check_and_run(const struct command *command, const struct arguments *arguments)
{
    if (arguments->operand_count < command->min_operands)
        return wrong_usage("%s needs %s", command->name, command->operands);
    if (command->max_operands != OPERANDS_ANY && arguments->operand_count > command->max_operands)
        return wrong_usage("%s takes %s, so '%s' is one too many", command->name, command->operands,
                           arguments->operands[command->max_operands]);
    return command->run(arguments);
}

const char *option_value(const struct arguments *arguments, const char *name)
{
    for (size_t i = arguments->option_count; i > 0; i--) {
        if (strcmp(arguments->options[i - 1].option->name, name) == 0)
            return arguments->options[i - 1].value;
    }
    return NULL;
}

int command_run(const struct command *command, int argc, char **argv)
{
    struct arguments arguments = {0};
    struct grammar grammar;
    int status;

    grammar_init(&grammar, command->options);
    status = parse_options(&grammar, argc, argv, &arguments);
    if (status == 0 && option_value(&arguments, "help"))
        print_help(command, &grammar);
    else if (status == 0)
        status = check_and_run(command, &arguments);
    free(arguments.options);

    if ((fflush(stdout) != 0 || ferror(stdout)) && status == 0)
        status = fail_errno("cannot write to standard output");
    if (status < 0 || status == EXIT_USAGE)
        report(LOG_ERR, "%s", *error_message() ? error_message() : strerror(-status));
    if (status == EXIT_USAGE)
        fprintf(stderr, "Try 'rowfs %s --help'.\n", command->name);
    return status < 0 ? EXIT_FAILURE : status;
}
