#include "common/options.h"

#include "common/help.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void words_push(struct words *words, const char *word)
{
    if ((words->count & (words->count - 1)) == 0)
        words->items =
            (const char **)cli_resize((void *)words->items, 2 * words->count, sizeof *words->items);
    words->items[words->count++] = word;
}

void options_add(struct options *options, const struct option_spec *specs, size_t count)
{
    options->specs = cli_resize(options->specs, options->count + count, sizeof *specs);
    memcpy(options->specs + options->count, specs, count * sizeof *specs);
    options->count += count;
}

struct use {
    const struct cli *cli;
    const struct option_spec *spec;
    const char *spelling; /* the name or the alias */
};

_Noreturn OS_PRINTF_LIKE(2, 3) static void reject(struct use use, const char *format, ...)
{
    (void)fprintf(stderr, "%s: for the %s%s option: ", use.cli->program, help_dashes(use.spelling),
                  use.spelling);
    va_list list;
    va_start(list, format);
    (void)vfprintf(stderr, format, list);
    va_end(list);
    (void)fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

static bool parse_flag(struct use use, const char *value)
{
    static const char *const spellings[] = {"0",     "1",    "false", "true",
                                            "FALSE", "TRUE", "False", "True"};
    if (!value || !*value)
        return true;
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (strcmp(value, spellings[i]) == 0)
            return i % 2;
    reject(use, "'%s' is invalid value for boolean argument! Try 0 or 1", value);
}

static uint64_t parse_unsigned(struct use use, const char *value, uint64_t most, const char *type)
{
    char *end;
    errno = 0;
    uint64_t number = strtoull(value, &end, 0);
    if (!isdigit((unsigned char)*value) || *end || errno || number > most)
        reject(use, "'%s' value invalid for %s argument!", value, type);
    return number;
}

static int32_t parse_signed(struct use use, const char *value)
{
    bool negative = *value == '-';
    int64_t size =
        (int64_t)parse_unsigned(use, value + negative, (uint64_t)INT32_MAX + negative, "integer");
    return (int32_t)(negative ? -size : size);
}

static bool is_named(const struct option_spec *spec, const char *value_name)
{
    return spec->value_name && strcmp(spec->value_name, value_name) == 0;
}

static double parse_real(struct use use, const char *value)
{
    char *end;
    double number = strtod(value, &end);
    bool has_unit = is_named(use.spec, "PERCENT") && strcmp(end, "%") == 0;
    if (end == value || (*end && !has_unit) || isnan(number))
        reject(use, "'%s' value invalid for floating point argument!", value);
    return number;
}

static void parse_numbers(struct use use, const char *value, struct numbers *numbers)
{
    size_t size = strlen(value) + 1;
    char *copy = memcpy(cli_resize(NULL, size, 1), value, size);
    numbers->items = cli_resize(numbers->items, numbers->count + size, sizeof *numbers->items);
    for (char *item = copy; item < copy + size; item += strlen(item) + 1) {
        item[strcspn(item, ",")] = '\0';
        numbers->items[numbers->count++] = (uint32_t)parse_unsigned(use, item, UINT32_MAX, "uint");
    }
    free(copy);
}

static int parse_choice(struct use use, const char *value)
{
    const struct choice *choice = use.spec->choices;
    if (!choice && value)
        reject(use, "does not allow a value! '%s' specified.", value);
    if (!choice)
        return use.spec->value;
    for (; choice->name; choice++)
        if (strcmp(choice->name, value) == 0)
            return choice->value;
    reject(use, "Cannot find option named '%s'! See --help for the choices.", value);
}

/* An option as the command line gave it. */
struct setting {
    const struct option_spec *spec;
    const char *value; /* or NULL */
};

/* The variable of an option that holds one value, or NULL. Options such as --text and --binary
 * share one. */
static const void *single_target(const struct option_spec *spec)
{
    const void *targets[] = {spec->text, spec->choice, spec->u32, spec->u64, spec->i32, spec->real};
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (targets[i])
            return targets[i];
    return NULL;
}

static void check_repeat(struct use use, struct setting earlier, const char *value)
{
    const struct option_spec *spec = use.spec;
    if (earlier.spec != spec && !value && earlier.spec->value != spec->value)
        cli_warn("--%s replaces the earlier --%s", spec->name, earlier.spec->name);
    if (earlier.spec != spec || !value || !*earlier.value || strcmp(earlier.value, value) == 0)
        return;
    /* LLVM's callers may override the output. */
    if ((is_named(spec, "FILE") || is_named(spec, "OLD")) && strcmp(spec->name, "output") != 0)
        reject(use, "it takes one file, and was given both '%s' and '%s'", earlier.value, value);
    cli_warn("%s%s was given twice; '%s' replaces '%s'", help_dashes(spec->name), spec->name, value,
             earlier.value);
}

static void store(struct use use, const char *value)
{
    const struct option_spec *spec = use.spec;
    if (spec->given)
        *spec->given = true;
    if (spec->flag)
        *spec->flag = parse_flag(use, value);
    else if (spec->choice)
        *spec->choice = parse_choice(use, value);
    else if (spec->text)
        *spec->text = value;
    else if (spec->words)
        words_push(spec->words, value);
    else if (spec->numbers)
        parse_numbers(use, value, spec->numbers);
    else if (spec->u32)
        *spec->u32 = (uint32_t)parse_unsigned(use, value, UINT32_MAX, "uint");
    else if (spec->u64)
        *spec->u64 = parse_unsigned(use, value, UINT64_MAX, "ulong");
    else if (spec->i32)
        *spec->i32 = parse_signed(use, value);
    else
        *spec->real = parse_real(use, value);
}

static bool find(const struct options *options, const char *name, size_t size, struct use *use)
{
    for (size_t i = 0; i < 2 * options->count; i++) {
        use->spec = &options->specs[i / 2];
        use->spelling = i % 2 ? use->spec->alias : use->spec->name;
        if (use->spelling && strlen(use->spelling) == size &&
            memcmp(use->spelling, name, size) == 0)
            return true;
    }
    return false;
}

bool options_has(const struct options *options, const char *name)
{
    return find(options, name, strlen(name), &(struct use){0});
}

/* The options that were given, but for false flags and empty values. */
static struct words names_set;

void options_warn_ignored(const char *when, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        bool is_set = false;
        for (size_t k = 0; k < names_set.count; k++)
            is_set |= strcmp(names_set.items[k], names[i]) == 0;
        if (is_set)
            cli_warn("--%s is ignored %s", names[i], when);
    }
}

/* `settings` has the last setting of each variable, and ends with {0}. */
static void note_setting(struct use use, const char *value, struct setting *settings)
{
    const void *target = single_target(use.spec);
    if (!target)
        return;
    while (settings->spec && single_target(settings->spec) != target)
        settings++;
    if (settings->spec)
        check_repeat(use, *settings, value);
    *settings = (struct setting){use.spec, value};
}

/* Returns how many words the option took. */
static size_t parse_option(const struct options *options, const struct cli *cli, size_t index,
                           struct setting *settings)
{
    const char *word = cli->words.items[index];
    const char *name = word + (word[1] == '-' ? 2 : 1);
    size_t size = strcspn(name, "=");
    const char *value = name[size] ? name + size + 1 : NULL;
    struct use use = {.cli = cli};
    if (!find(options, name, size, &use)) {
        /* -j8, as make has it. */
        if (!size || !isdigit((unsigned char)name[1]) || !find(options, name, 1, &use) ||
            !use.spec->u32)
            help_unknown_option(options, cli, word, name, size);
        value = name + 1;
    }
    bool takes_next = !value && help_takes_value(use.spec);
    if (takes_next && index + 1 == cli->words.count)
        reject(use, "requires a value!");
    if (takes_next)
        value = cli->words.items[index + 1];
    /* In `--lcov -- ctest`, the value was forgotten. LLVM's tools would take the next word. */
    if (takes_next && !cli->drop_in && strncmp(value, "--", 2) == 0)
        reject(use, "requires a value! If it is '%s', write it after an = sign.", value);
    use.spelling = use.spec->name;
    store(use, value);
    note_setting(use, value, settings);
    bool is_set = use.spec->flag ? *use.spec->flag : !value || *value;
    if (is_set)
        words_push(&names_set, use.spec->name);
    if (is_set && use.spec->inert)
        cli_warn("--%s is ignored here, as it is by LLVM", use.spec->name);
    return takes_next ? 2 : 1;
}

struct options options_of(const struct command *command, struct cli *cli)
{
    struct options options = {0};
    if (command->declare)
        command->declare(&options, cli);
    help_add_builtin_options(&options);
    return options;
}

static struct words *operand_list(const struct options *options, struct words *operands)
{
    for (size_t i = 0; i < options->count; i++)
        if (options->specs[i].takes_operands && options->specs[i].words->count)
            return options->specs[i].words;
    return operands;
}

struct words options_parse(const struct options *options, const struct cli *cli)
{
    struct setting *settings = cli_resize(NULL, options->count + 1, sizeof *settings);
    memset(settings, 0, (options->count + 1) * sizeof *settings);
    struct words operands = {0};
    bool only_operands = false;
    for (size_t i = 0; i < cli->words.count;) {
        const char *word = cli->words.items[i];
        if (only_operands || word[0] != '-' || !word[1]) {
            words_push(operand_list(options, &operands), cli->words.items[i++]);
            only_operands |= options->stop_at_operand;
        } else if (strcmp(word, "--") == 0) {
            only_operands = true;
            i++;
        } else {
            i += parse_option(options, cli, i, settings);
            help_obey_builtin_options(options, cli);
        }
    }
    free(settings);
    return operands;
}

void options_need_operands(const struct cli *cli, struct words operands, size_t least, size_t most)
{
    if (operands.count >= least && operands.count <= most)
        return;
    bool too_few = operands.count < least;
    size_t bound = too_few ? least : most;
    (void)fprintf(stderr, "%s: %s specified!\n%s %zu positional argument%s: See: %s %s --help\n",
                  cli->program,
                  too_few ? "Not enough positional command line arguments"
                          : "Too many positional arguments",
                  too_few ? "Must specify at least" : "Can specify at most", bound,
                  too_few && bound == 1 ? "" : "s", cli->program, cli->command->name);
    exit(EXIT_FAILURE);
}
