#include "symbol/demangle.h"

#include "symbol/name.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

/* libiberty works on the stack, and refuses longer C++ names for that reason. */
enum { MAX_CXX_SIZE = DEMANGLE_RECURSION_LIMIT / 2, MAX_MANGLED_SIZE = MAX_DEMANGLED_SIZE };

enum form { SHORT = DMGL_RET_DROP, FULL = DMGL_VERBOSE };

enum { LONG_NUMBER = 3 }; /* digits in base 62 */

struct sink {
    struct buffer *to;
    size_t room;
    jmp_buf full;
};

typedef int demangler(const char *mangled, int options, demangle_callbackref callback, void *sink);

static void receive(const char *text, size_t size, void *context)
{
    struct sink *sink = context;
    buffer_bytes(sink->to, text, MIN(size, sink->room));
    if (size > sink->room)
        longjmp(sink->full, 1); /* libiberty has no other way to stop */
    sink->room -= size;
}

static bool run(demangler *language, const char *mangled, enum form form, struct buffer *to)
{
    size_t start = to->size;
    struct sink sink = {.to = to, .room = MAX_DEMANGLED_SIZE};
    if (!setjmp(sink.full)) {
        /* For Rust, verbose would add the hashes. */
        int options = language == rust_demangle_callback ? 0 : (int)form;
        if (language(mangled, DMGL_PARAMS | DMGL_ANSI | options, receive, &sink))
            return true;
    } else if (form == SHORT) {
        buffer_c_str(to, "...");
        return true;
    }
    to->size = start;
    return false;
}

/*
 * In a Rust name, "FG" or "DG" and a number bind that many lifetimes, and libiberty counts up to it
 * silently. Where a long number may follow, the name must also parse with another letter for "G",
 * which shows that the letters are only part of an identifier.
 */
static bool may_bind_too_many(const char *mangled, struct buffer *scratch)
{
    char harmless[MAX_MANGLED_SIZE + 1];
    bool is_suspect = false;
    size_t size = strlen(mangled);
    memcpy(harmless, mangled, size + 1);
    for (size_t i = 1; i + LONG_NUMBER < size; i++)
        if (mangled[i] == 'G' && strchr("FD", mangled[i - 1]) &&
            !memchr(mangled + i + 1, '_', LONG_NUMBER)) {
            harmless[i] = 'g';
            is_suspect = true;
        }
    size_t start = scratch->size;
    bool may_bind = is_suspect && !run(rust_demangle_callback, harmless, SHORT, scratch);
    scratch->size = start;
    return may_bind;
}

static bool demangle_whole(struct str symbol, enum form form, struct buffer *to)
{
    char mangled[MAX_MANGLED_SIZE + 1];
    if (symbol.size > MAX_MANGLED_SIZE || str_find(symbol, '\0') < symbol.size)
        return false;
    *put_bytes(mangled, symbol.data, symbol.size) = '\0';
    if (str_starts_with(symbol, STR("_R")) && may_bind_too_many(mangled, to))
        return false;
    /* Rust's older names are valid C++ names too, so it goes first. */
    bool may_be_rust = str_starts_with(symbol, STR("_R")) || str_contains(symbol, STR("17h"));
    return (may_be_rust && run(rust_demangle_callback, mangled, form, to)) ||
           (symbol.size <= MAX_CXX_SIZE && run(cplus_demangle_v3_callback, mangled, form, to));
}

/* For a C++ name that libiberty cannot take: the plain identifiers that it starts with. */
static bool demangle_start(struct str symbol, struct buffer *to)
{
    size_t start = to->size;
    if (!str_skip(&symbol, STR("_Z")))
        return false;
    while (symbol.size && str_contains(STR("ZNKL"), str_before(symbol, 1)))
        symbol = str_from(symbol, 1);
    const char *separator = str_skip(&symbol, STR("St")) ? "std::" : "";
    for (uint64_t size = 0; str_take_u64(&symbol, &size) && size && size < symbol.size;
         separator = "::") {
        buffer_printf(to, "%s%.*s", separator, STR_ARG(str_before(symbol, size)));
        symbol = str_from(symbol, size);
    }
    if (to->size > start)
        buffer_c_str(to, "...");
    return to->size > start;
}

/* Drops Mach-O's underscore. */
static bool is_mangled(struct str *symbol)
{
    if (str_starts_with(*symbol, STR("__")))
        *symbol = str_from(*symbol, 1);
    return str_starts_with(*symbol, STR("_Z")) || str_starts_with(*symbol, STR("_R"));
}

bool demangle(struct str name, struct buffer *to)
{
    struct split_name split = split_name(name);
    if (!is_mangled(&split.symbol) ||
        !(demangle_whole(split.symbol, SHORT, to) || demangle_start(split.symbol, to))) {
        buffer_str(to, name);
        return false;
    }
    if (split.separator)
        buffer_printf(to, " [%.*s]", STR_ARG(split.file));
    return true;
}

bool demangle_full(struct str name, struct buffer *to)
{
    struct str symbol = without_file_prefix(name), rest = symbol;
    buffer_str(to, str_before(name, name.size - symbol.size));
    if (is_mangled(&symbol) && demangle_whole(symbol, FULL, to))
        return true;
    buffer_str(to, rest);
    return false;
}
