/*
 * @FILE arguments. Their parser belongs to the command, which exits on an error and frees nothing,
 * so what it calls is replaced here.
 */
#include "path_list.h"

#include <setjmp.h>

static jmp_buf failure;
static VEC(char *) texts;

static pk_error *read_and_remember(const pk_input *input, char **text)
{
    pk_error *error = pk_input_read_text(input, text);
    if (!vec_push(&texts, *text))
        abort();
    return error;
}

#define pk_input_read_text read_and_remember
#include "../cli/common/response_files.c" // NOLINT(bugprone-suspicious-include)

void cli_fail(const char *format, ...)
{
    longjmp(failure, 1);
}

void cli_check(pk_error *error)
{
    if (!succeeds(error))
        longjmp(failure, 1);
}

void words_push(struct words *words, const char *word)
{
    words->count += strlen(word);
}

static void parse(void)
{
    char argument[] = "@" LIST_NAME;
    if (!setjmp(failure))
        expand_response_files(1, (char *[]){argument});
    while (texts.count)
        free(texts.items[--texts.count]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return parse_in_folder(data, size, parse);
}
