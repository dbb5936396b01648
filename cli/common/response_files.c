#include "common/response_files.h"

#include "os/file.h"

#include <ctype.h>
#include <string.h>

enum { MAX_DEPTH = 64, MAX_EXPANSIONS = 100000, MAX_MEBIBYTES = 256 };

struct expansion {
    struct words words;
    size_t files_read, bytes_read;
};

static void add_word(struct expansion *expansion, const char *word, int depth);

/* Unquotes the word at *text in place, and leaves *text after it. On Windows a backslash is a
 * part of a path, and escapes only a double quote. */
static char *take_word(char **text, const char *path)
{
    char *word = *text;
    char *to = word;
    char *from = word;
    char quote = '\0';
    for (; *from && (quote || !isspace((unsigned char)*from)); from++) {
        if (*from == '\\' && (OS_IS_WINDOWS ? from[1] == '"' : from[1] != '\0'))
            *to++ = *++from;
        else if (*from == quote)
            quote = '\0';
        else if (!quote && (*from == '"' || *from == '\''))
            quote = *from;
        else
            *to++ = *from;
    }
    if (quote)
        cli_fail("%s: a %c is never closed; put a backslash before one that is part of a name",
                 path, quote);
    *text = *from ? from + 1 : from;
    *to = '\0';
    return word;
}

/* Scripts write one unquoted path per line, so a line that names a file is one word. */
static char *take_path_line(char **text)
{
    char *line = *text;
    size_t size = strcspn(line, "\r\n");
    while (isblank((unsigned char)line[size - 1]))
        size--;
    if (strcspn(line, " '\"\\\r\n") >= size)
        return NULL;
    char ending = line[size];
    line[size] = '\0';
    if (os_exists(line)) {
        *text += size + (ending != '\0');
        return line;
    }
    line[size] = ending;
    return NULL;
}

static void add_file(struct expansion *expansion, const char *path, int depth)
{
    if (depth == MAX_DEPTH || ++expansion->files_read > MAX_EXPANSIONS)
        cli_fail("%s: response files go over the limit of %d levels or %d in all; check for one "
                 "that includes itself",
                 path, MAX_DEPTH, MAX_EXPANSIONS);
    char *text;
    cli_check(pk_input_read_text(&(pk_input){.path = path}, &text));
    expansion->bytes_read += strlen(text);
    if (expansion->bytes_read >> 20 >= MAX_MEBIBYTES)
        cli_fail("%s: response files go over the limit of %d MiB in all; list the inputs with -f "
                 "instead",
                 path, MAX_MEBIBYTES);
    for (bool starts_line = true; *text;) {
        if (isspace((unsigned char)*text)) {
            starts_line |= *text++ == '\n';
            continue;
        }
        char *word = starts_line ? take_path_line(&text) : NULL;
        const char *line_end = text + strcspn(text, " \t\n");
        starts_line = word || *line_end == '\n';
        add_word(expansion, word ? word : take_word(&text, path), depth + 1);
    }
}

static void add_word(struct expansion *expansion, const char *word, int depth)
{
    if (word[0] == '@' && os_exists(word + 1))
        add_file(expansion, word + 1, depth);
    else
        words_push(&expansion->words, word);
}

struct words expand_response_files(int argc, char **argv)
{
    struct expansion expansion = {0};
    bool literal = false;
    for (int i = 0; i < argc; i++) {
        literal |= strcmp(argv[i], "--") == 0;
        if (literal)
            words_push(&expansion.words, argv[i]);
        else
            add_word(&expansion, argv[i], 0);
    }
    return expansion.words;
}
