#include "base/path.h"

bool path_is_absolute(struct str path)
{
    return str_starts_with(path, STR("/")) || str_starts_with(path, STR("\\\\")) ||
           (path.size > 2 && path.data[1] == ':' && (path.data[2] == '\\' || path.data[2] == '/'));
}

/* Nothing before `*fixed` can be taken back: the root, or the ".." that a relative path starts
 * with. */
static void append_components(struct buffer *to, struct str rest, size_t *fixed, bool is_rooted)
{
    while (rest.size) {
        struct str name = str_take_until(&rest, '/');
        bool goes_up = str_equal(name, STR(".."));
        if (goes_up && to->size > *fixed) {
            size_t slash = str_find_last(buffer_text(to), '/');
            to->size = MAX(slash == to->size ? 0 : slash, *fixed);
        } else if (name.size && !str_equal(name, STR(".")) && !(goes_up && is_rooted)) {
            buffer_repeat(to, '/', to->size > (size_t)is_rooted);
            buffer_str(to, name);
            *fixed = goes_up ? to->size : *fixed;
        }
    }
}

void path_join_normalized(struct buffer *to, struct str directory, struct str path)
{
    bool is_rooted = str_starts_with(directory.size ? directory : path, STR("/"));
    to->size = 0;
    buffer_repeat(to, '/', is_rooted);
    size_t fixed = to->size;
    append_components(to, directory, &fixed, is_rooted);
    append_components(to, path, &fixed, is_rooted);
    char *end = buffer_space(to, 1);
    if (end)
        *end = '\0';
}
