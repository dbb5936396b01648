#include "cov/patterns.h"

#include "os/regex.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The ']' that ends the bracket expression at `at`, or the end of the text. */
static const char *end_of_brackets(const char *at)
{
    at += at[1] == '^' ? 2 : 1;
    for (at += *at == ']'; *at && *at != ']'; at++) {
        const char *class_end = at[0] == '[' && at[1] == ':' ? strstr(at, ":]") : NULL;
        at = class_end ? class_end + 1 : at;
    }
    return at;
}

/*
 * C libraries accept more than LLVM does: to them "a|" matches every path, and "\w" is a class.
 * Copies the expression as LLVM reads it, and gives NULL or the reason why LLVM refuses it.
 */
static const char *translate(const char *from, char *to, char *escaped_letter)
{
    bool is_empty = true; /* the present alternative */
    bool can_repeat = false;
    for (const char *at = from; *at; at++) {
        bool is_bound = *at == '{' && isdigit((unsigned char)at[1]);
        bool repeats = is_bound || strchr("*+?", *at);
        if (repeats && !can_repeat)
            return "a repetition has nothing to repeat";
        if (is_empty && (*at == '|' || (*at == ')' && at > from && at[-1] == '|')))
            return "an alternative is empty";
        is_empty = *at == '(' || *at == '|';
        can_repeat = !is_empty && !repeats && *at != '^';
        const char *last = at;
        if (*at == '[') {
            last = end_of_brackets(at);
        } else if (is_bound) {
            last += strcspn(at, "}");
        } else if (*at == '{') {
            *to++ = '\\';
        } else if (*at == '\\' && at[1]) {
            bool is_letter = isalpha((unsigned char)*++last);
            *escaped_letter = (char)(is_letter ? *last : *escaped_letter);
            at += is_letter || strchr("<>`'", *last);
        }
        last -= !*last;
        memcpy(to, at, (size_t)(last - at) + 1);
        to += last - at + 1;
        at = last;
    }
    *to = '\0';
    return is_empty ? "it is empty, or ends with an empty alternative" : NULL;
}

static const char *add_regex(struct patterns *patterns, const char *expression,
                             char reason[OS_REGEX_REASON_SIZE])
{
    patterns->regexes = (struct os_regex **)cli_resize(
        (void *)patterns->regexes, patterns->count + 1, sizeof(struct os_regex *));
    int failure = os_regex_compile(expression, false, &patterns->regexes[patterns->count], reason);
    if (failure == ENOMEM)
        cli_fail("out of memory");
    patterns->count += !failure;
    return failure ? reason : NULL;
}

void patterns_add(struct patterns *patterns, const char *option, struct words expressions)
{
    for (size_t i = 0; i < expressions.count; i++) {
        const char *given = expressions.items[i];
        char *translated = cli_resize(NULL, strlen(given) + 1, 2);
        char letter = 0;
        char reason[OS_REGEX_REASON_SIZE];
        const char *fault = translate(given, translated, &letter);
        fault = fault ? fault : add_regex(patterns, translated, reason);
        if (fault)
            cli_warn(
                "-%s: '%s' is not a POSIX extended regular expression, and matches nothing: %s",
                option, given, fault);
        else if (letter)
            cli_warn("-%s: in '%s', \\%c is just the letter %c; for a class, write one such as "
                     "[[:alnum:]_]",
                     option, given, letter, letter);
        free(translated);
    }
}

/* Matches whole names. The first version of these lists has expressions in which only * differs. */
static char *regex_of_glob(const char *glob, bool is_regex)
{
    char *regex = cli_resize(NULL, strlen(glob) + 3, 2);
    char *to = regex;
    *to++ = '^';
    *to++ = '(';
    bool in_braces = false;
    for (const char *at = glob; *at; at++) {
        if (*at == '*') {
            *to++ = '.';
            *to++ = '*';
        } else if (is_regex) {
            *to++ = *at;
        } else if (*at == '[' && *end_of_brackets(at)) {
            size_t size = (size_t)(end_of_brackets(at) - at) + 1;
            memcpy(to, at, size);
            to[1] = (char)(to[1] == '!' ? '^' : to[1]);
            to += size;
            at += size - 1;
        } else if (*at == '?' || *at == '{' || (in_braces && strchr(",}", *at))) {
            in_braces = *at == '{' || (in_braces && *at != '}');
            *to++ = ".(|)"[strcspn("?{,}", (char[]){*at, 0})];
        } else {
            at += *at == '\\' && at[1];
            if (strchr("\\^$.|?*+()[{", *at))
                *to++ = '\\';
            *to++ = *at;
        }
    }
    memcpy(to, ")$", sizeof ")$");
    return regex;
}

static void add_glob(struct patterns *patterns, const char *glob, bool is_regex, const char *path,
                     size_t line)
{
    if (!is_regex && !strpbrk(glob, "*?[{\\")) {
        words_push(&patterns->exact, glob);
        return;
    }
    char reason[OS_REGEX_REASON_SIZE];
    if (add_regex(patterns, regex_of_glob(glob, is_regex), reason))
        cli_fail("%s:%zu: malformed pattern '%s': %s", path, line, glob, reason);
}

static int compare_words(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static char *take_line(char **rest)
{
    char *line = *rest + strspn(*rest, " \t");
    char *end = line + strcspn(line, "\n");
    *rest = end + (*end != '\0');
    while (end > line && isspace((unsigned char)end[-1]))
        end--;
    *end = '\0';
    return line;
}

void patterns_add_allowlist(struct patterns *patterns, const char *path)
{
    static const char prefix[] = "allowlist_fun:";
    static const char first_version[] = "#!special-case-list-v1";
    char *rest;
    cli_check(pk_input_read_text(&(pk_input){.path = path}, &rest));
    bool is_regex = strncmp(rest, first_version, strlen(first_version)) == 0;
    bool is_our_section = true;
    size_t known = patterns->count + patterns->exact.count;
    for (size_t number = 1; *rest; number++) {
        char *line = take_line(&rest);
        if (!*line || *line == '#')
            continue;
        char *last = line + strlen(line) - 1;
        if (*line == '[' && *last == ']') {
            struct patterns section = {0};
            *last = '\0';
            add_glob(&section, line + 1, is_regex, path, number);
            is_our_section = patterns_match(&section, "llvmcov");
        } else if (*line == '[' || !strchr(line, ':')) {
            cli_fail("%s:%zu: malformed line '%s'; write %sPATTERN", path, number, line, prefix);
        } else if (is_our_section && strncmp(line, prefix, strlen(prefix)) == 0 &&
                   !strchr(line, '=')) {
            add_glob(patterns, line + strlen(prefix), is_regex, path, number);
        }
    }
    if (known == patterns->count + patterns->exact.count)
        cli_warn("%s: the list has no line of the form %sPATTERN, so it keeps no function", path,
                 prefix);
    if (patterns->exact.count)
        qsort((void *)patterns->exact.items, patterns->exact.count, sizeof(char *), compare_words);
}

bool patterns_match(const struct patterns *patterns, const char *text)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (os_regex_matches(patterns->regexes[i], text, strlen(text)))
            return true;
    return patterns->exact.count &&
           bsearch((const void *)&text, (const void *)patterns->exact.items, patterns->exact.count,
                   sizeof(char *), compare_words);
}
