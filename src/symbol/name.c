#include "symbol/name.h"

/* Objective-C methods, as in "-[View draw:]", and demangled names have colons of their own. */
static size_t find_file_colon(struct str name)
{
    size_t found = name.size;
    for (size_t i = 0; i < name.size && name.data[i] != '['; i++) {
        if (name.data[i] != ':')
            continue;
        if (i + 1 < name.size && name.data[i + 1] == ':')
            i++;
        else
            found = i;
    }
    return found;
}

struct split_name split_name(struct str name)
{
    size_t at = str_find_last(name, ';');
    if (at == name.size && (at = str_find_last(name, ':')) < name.size &&
        (name.data[name.size - 1] == ']' || (at && name.data[at - 1] == ':')))
        at = find_file_colon(name);
    if (at + 1 >= name.size)
        return (struct split_name){.file = STR(""), .symbol = name};
    return (struct split_name){str_before(name, at), str_from(name, at + 1), name.data[at]};
}

struct str mangled_part(struct str name)
{
    if (str_starts_with(name, STR("_Z")))
        return str_before(name, str_find(name, ';'));
    for (size_t i = 0; i < name.size; i++) {
        struct str after = str_from(name, i + 1);
        if ((name.data[i] == ';' || name.data[i] == ':') && str_starts_with(after, STR("_Z")))
            return str_before(after, str_find(after, ';'));
    }
    return name;
}

size_t find_unique_mark(struct str name)
{
    /* Few names have a dot, and looking for one byte is several times faster. */
    size_t dot = str_find(name, '.');
    return dot < name.size ? dot + str_search(str_from(name, dot), UNIQUE_MARK) : dot;
}

/* Cuts off a last suffix such as ".part.1", given as ".part.". */
static struct str strip_numbered(struct str name, struct str marker)
{
    size_t dot = str_find_last(name, '.');
    if (dot == name.size || !str_ends_with(str_before(name, dot + 1), marker))
        return name;
    return str_before(name, dot + 1 - marker.size);
}

/* Compilers append these in the opposite order. */
struct str strip_clone_suffixes(struct str name)
{
    if (str_find(name, '.') == name.size)
        return name;
    return strip_numbered(strip_numbered(name, STR(".llvm.")), STR(".part."));
}

struct str strip_unique_suffix(struct str name)
{
    return strip_numbered(name, UNIQUE_MARK);
}

struct str strip_symbol_suffixes(struct str name)
{
    static const char *const plain[] = {".cleanup", ".destroy", ".resume", ".cold", ".warm"};
    static const char *const numbered[] = {".llvm.", ".part.", ".isra.", ".constprop.",
                                           ".lto_priv."};
    if (str_find(name, '.') == name.size)
        return name;
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        if (str_ends_with(name, str_of(plain[i])))
            name.size -= strlen(plain[i]);
    for (size_t i = 0; i < COUNT_OF(numbered); i++)
        name = strip_numbered(name, str_of(numbered[i]));
    return name;
}

struct str strip_data_suffixes(struct str name)
{
    size_t mark = find_unique_mark(name);
    size_t start = mark < name.size ? mark + UNIQUE_MARK.size : 0;
    size_t dot = start + str_find(str_from(name, start), '.');
    return dot ? str_before(name, dot) : name;
}
