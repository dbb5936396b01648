#include "base/error.h"

#include "base/str.h"
#include "os/system.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum part {
    PART_FILE,
    PART_LINE,
    PART_HEADLINE,
    PART_PLACE,
    PART_CAUSE,
    PART_REMEDY,
    PART_NOTE,
    PART_COUNT
};

struct pk_error {
    pk_code code;
    int errno_value;
    bool is_loss;
    char *parts[PART_COUNT]; /* with the marks of SETTING() */
    char *message;
    const char *note; /* within the message's block */
    pk_speller *spell;
};

/* Never written to: it must be had without allocating, and on any thread. */
static const pk_error no_memory = {.code = PK_NO_MEMORY};

pk_error *error_no_memory(void)
{
    return (pk_error *)&no_memory;
}

static const char *usual_remedy(pk_code code)
{
    switch (code) {
    case PK_TRUNCATED:
        return "check for a full disk or a killed writer, then make the file again";
    case PK_MALFORMED:
        return "correct the file or make it again";
    case PK_LIMIT:
        return "check that the file is not damaged";
    default:
        return NULL;
    }
}

static pk_error *give_up(pk_error *error)
{
    pk_error_free(error);
    return error_no_memory();
}

/*
 * Control characters in a file's bytes must not reach a terminal or start a new line, and an
 * invisible character is likely to be the fault. Only a note has a `line_break`.
 */
static char *append_printable(char *to, struct str text, unsigned char line_break)
{
    while (text.size) {
        unsigned char byte = (unsigned char)*text.data;
        unsigned code_point;
        size_t invisible = is_ascii(*text.data) ? 0 : str_invisible_at_start(text, &code_point);
        if (invisible)
            to += snprintf(to, sizeof "<U+0000>", "<U+%04X>", code_point);
        else if ((byte < ' ' && byte != '\t' && byte != line_break) || byte == 0x7f)
            to += snprintf(to, sizeof "\\x00", "\\x%02x", byte);
        else
            *to++ = *text.data;
        text = str_from(text, MAX(invisible, 1));
    }
    return to;
}

enum { MAX_SPELLING = 96 };

/* Appends a part in which each name between the marks of SETTING() is spelled. */
static char *append_spelled(char *to, const char *part, pk_speller *spell, unsigned char line_break)
{
    for (const char *mark; (mark = strchr(part, *NAME_STARTS));) {
        to = append_printable(to, (struct str){part, (size_t)(mark - part)}, line_break);
        size_t size = strspn(mark + 1, "abcdefghijklmnopqrstuvwxyz0123456789_");
        if (!size || size >= MAX_SPELLING || mark[1 + size] != *NAME_ENDS) {
            to = append_printable(to, (struct str){mark, 1}, line_break);
            part = mark + 1;
            continue;
        }
        char name[MAX_SPELLING] = {0};
        char words[MAX_SPELLING] = {0};
        memcpy(name, mark + 1, size);
        if (spell)
            spell(name, words, sizeof words);
        to = append_printable(to, str_of(spell ? words : name), line_break);
        part = mark + size + 2;
    }
    return append_printable(to, str_of(part), line_break);
}

/* An escape takes at most four bytes for each of the text's. */
static size_t spelled_size(const char *part)
{
    size_t size = strlen(part);
    for (; (part = strchr(part, *NAME_STARTS)); part++)
        size += MAX_SPELLING;
    return (4 * size) + 2;
}

static pk_error *compose(pk_error *error)
{
    static const char *const separators[PART_NOTE] = {[PART_LINE] = ":", [PART_REMEDY] = "; "};
    const char *parts[PART_COUNT];
    size_t size = 1;
    for (size_t i = 0; i < PART_COUNT; i++) {
        parts[i] =
            i == PART_REMEDY && !error->parts[i] ? usual_remedy(error->code) : error->parts[i];
        size += parts[i] ? spelled_size(parts[i]) : 0;
    }
    free(error->message);
    char *end = error->message = malloc(size);
    if (!end)
        return give_up(error);
    for (size_t i = 0; i < PART_NOTE; i++) {
        if (!parts[i] || !*parts[i] || (i == PART_LINE && end == error->message))
            continue;
        if (end != error->message)
            end = append_printable(end, str_of(separators[i] ? separators[i] : ": "), 0);
        end = append_spelled(end, parts[i], error->spell, 0);
    }
    *end++ = '\0';
    error->note = parts[PART_NOTE] ? end : NULL;
    if (error->note)
        *append_spelled(end, parts[PART_NOTE], error->spell, '\n') = '\0';
    return error;
}

PRINTF_LIKE(3, 0)
static pk_error *set_part_list(pk_error *error, enum part part, const char *format, va_list list)
{
    if (!error || error == &no_memory || error->parts[part])
        return error;
    char *text = os_vformat(format, list);
    if (!text)
        return give_up(error);
    error->parts[part] = text;
    return compose(error);
}

#define RETURN_WITH_PART(error, part, format)                                                      \
    va_list list;                                                                                  \
    va_start(list, format);                                                                        \
    pk_error *result = set_part_list(error, part, format, list);                                   \
    va_end(list);                                                                                  \
    return result

PRINTF_LIKE(3, 4)
static pk_error *set_part(pk_error *error, enum part part, const char *format, ...)
{
    RETURN_WITH_PART(error, part, format);
}

static pk_error *blank_error(pk_code code)
{
    pk_error *error = calloc(1, sizeof *error);
    if (!error)
        return error_no_memory();
    error->code = code;
    return error;
}

pk_error *error_new(pk_code code, const char *cause, ...)
{
    RETURN_WITH_PART(blank_error(code), PART_CAUSE, cause);
}

pk_error *error_headline(pk_error *error, const char *format, ...)
{
    RETURN_WITH_PART(error, PART_HEADLINE, format);
}

pk_error *error_remedy(pk_error *error, const char *format, ...)
{
    RETURN_WITH_PART(error, PART_REMEDY, format);
}

pk_error *error_note(pk_error *error, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    char *text = os_vformat(format, list);
    va_end(list);
    if (!text)
        return error ? give_up(error) : NULL;
    error = set_part(error, PART_NOTE, "note: %s", text);
    free(text);
    return error;
}

pk_error *error_sequel(pk_error *error, const char *text)
{
    return set_part(error, PART_NOTE, "%s", text);
}

pk_error *error_as_loss(pk_error *warning)
{
    if (warning && warning != &no_memory)
        warning->is_loss = true;
    return warning;
}

pk_error *error_in_file(pk_error *error, const char *path)
{
    return path ? set_part(error, PART_FILE, "%s", path) : error;
}

pk_error *error_at_byte(pk_error *error, uint64_t offset)
{
    return set_part(error, PART_PLACE, "byte %" PRIu64, offset);
}

pk_error *error_at_line(pk_error *error, uint64_t line)
{
    return set_part(error, PART_PLACE, "line %" PRIu64, line);
}

pk_error *error_at_line_as_llvm(pk_error *error, uint64_t line)
{
    return error_at_line(set_part(error, PART_LINE, "%" PRIu64, line), line);
}

static const char *errno_remedy(int number)
{
    switch (number) {
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
        return "check the path";
    case EACCES:
    case EPERM:
    case EROFS:
        return "check the permissions of the file and its directory";
    case ENOSPC:
#ifdef EDQUOT
    case EDQUOT:
#endif
    case EFBIG:
        return "make room or write elsewhere";
    case EMFILE:
    case ENFILE:
        return "raise the limit on open files, or use fewer threads";
    default:
        return "";
    }
}

pk_error *error_from_errno(int number, const char *path, const char *action)
{
    if (number == ENOMEM)
        return error_no_memory();
    char text[OS_ERROR_TEXT_SIZE];
    pk_error *error = error_new(number == ENOENT ? PK_NOT_FOUND : PK_IO, "cannot %s", action);
    if (error != &no_memory)
        error->errno_value = number;
    error = error_headline(error, "%s", os_error_text(number, text));
    return error_in_file(error_remedy(error, "%s", errno_remedy(number)), path);
}

pk_error *pk_error_spell(const pk_error *error, pk_speller *spell)
{
    pk_error *copy = error == &no_memory ? error_no_memory() : blank_error(error->code);
    if (copy == &no_memory)
        return copy;
    copy->errno_value = error->errno_value;
    copy->is_loss = error->is_loss;
    copy->spell = spell;
    for (enum part part = 0; part < PART_COUNT; part++)
        if (error->parts[part])
            copy = set_part(copy, part, "%s", error->parts[part]);
    return copy;
}

pk_error *error_copy(const pk_error *error)
{
    return pk_error_spell(error, error->spell);
}

pk_error *error_respell(pk_error *error, const pk_env *env)
{
    if (!error || !env || !env->spell)
        return error;
    pk_error *spelled = pk_error_spell(error, env->spell);
    pk_error_free(error);
    return spelled;
}

static pk_error *check_unset(const void *bytes, size_t begin, size_t end)
{
    for (size_t i = begin; i < end; i++)
        if (((const char *)bytes)[i])
            return error_new(PK_UNSUPPORTED, "an option needs a newer libprofkit than " PK_VERSION
                                             ", or its struct was not zeroed first");
    return NULL;
}

pk_error *check_cancelled(const pk_env *env)
{
    if (!env)
        return NULL;
    if (env->is_cancelled && env->is_cancelled(env->user))
        return error_new(PK_CANCELLED, "the operation was cancelled");
    return check_unset(env, offsetof(pk_env, reserved), sizeof *env);
}

pk_error *warn(const pk_env *env, pk_error *warning)
{
    if (!warning || warning == &no_memory)
        return warning;
    if (env && env->on_warning)
        env->on_warning(env->user, warning);
    pk_error_free(warning);
    return NULL;
}

pk_error *options_copy(void *ours, size_t our_size, size_t known_size, const void *theirs)
{
    memset(ours, 0, our_size);
    if (!theirs)
        return NULL;
    size_t their_size = *(const size_t *)theirs;
    if (their_size < sizeof their_size)
        return error_new(PK_INVALID_ARGUMENT, "the options' size field is not set; use PK_OPTIONS");
    TRY(check_unset(theirs, known_size, their_size));
    memcpy(ours, theirs, MIN(known_size, their_size));
    return NULL;
}

const char *pk_version(void)
{
    return PK_VERSION;
}

pk_code pk_error_code(const pk_error *error)
{
    return error->code;
}

const char *pk_error_message(const pk_error *error)
{
    return error == &no_memory ? "out of memory; free some, or use fewer threads" : error->message;
}

bool error_is_shortage(const pk_error *error)
{
    int number = error->errno_value;
#ifdef EDQUOT
    number = number == EDQUOT ? ENOSPC : number;
#endif
    return error->code == PK_NO_MEMORY || error->code == PK_CANCELLED || number == EMFILE ||
           number == ENFILE || number == EAGAIN || number == ENOBUFS || number == ENOSPC ||
           number == EFBIG;
}

int pk_error_errno(const pk_error *error)
{
    return error->errno_value;
}

bool pk_error_loses_counts(const pk_error *error)
{
    return error->is_loss || error->code == PK_CONFLICT || error->code == PK_OVERFLOW;
}

const char *pk_error_file(const pk_error *error)
{
    return error->parts[PART_FILE];
}

const char *pk_error_note(const pk_error *error)
{
    return error->note;
}

void pk_error_free(pk_error *error)
{
    if (!error || error == &no_memory)
        return;
    for (size_t i = 0; i < PART_COUNT; i++)
        free(error->parts[i]);
    free(error->message);
    free(error);
}
