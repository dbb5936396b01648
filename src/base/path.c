#include "base/path.h"

#include "os/file.h"

struct joining {
    struct buffer *to;
    size_t root;  /* the size of "/", "C:\" or "\\"; 0 for a relative path */
    size_t fixed; /* no ".." takes back the root, or the ".." that a relative path starts with */
    char separator;
    bool takes_backslashes;
};

static size_t root_size(struct str path)
{
    if (path.size > 2 && path.data[1] == ':' && (path.data[2] == '\\' || path.data[2] == '/'))
        return 3;
    if (str_starts_with(path, STR("\\\\")) || (OS_IS_WINDOWS && str_starts_with(path, STR("//"))))
        return 2;
    return str_starts_with(path, STR("/"));
}

bool path_is_absolute(struct str path)
{
    return root_size(path) > 0;
}

static void append_components(struct joining *path, struct str rest)
{
    struct buffer *to = path->to;
    while (rest.size) {
        struct str name = str_before(rest, str_find(rest, '/'));
        if (path->takes_backslashes)
            name.size = str_find(name, '\\');
        rest = str_from(rest, MIN(name.size + 1, rest.size));
        bool goes_up = str_equal(name, STR(".."));
        if (goes_up && to->size > path->fixed) {
            size_t last = str_find_last(buffer_text(to), path->separator);
            to->size = MAX(last == to->size ? 0 : last, path->fixed);
        } else if (name.size && !str_equal(name, STR(".")) && !(goes_up && path->root)) {
            buffer_repeat(to, path->separator, to->size > path->root);
            buffer_str(to, name);
            path->fixed = goes_up ? to->size : path->fixed;
        }
    }
}

void path_join_normalized(struct buffer *to, struct str directory, struct str path)
{
    struct str *first = directory.size ? &directory : &path;
    size_t root = root_size(*first);
    struct joining joining = {to, root, root, '/', OS_IS_WINDOWS || root > 1};
    if (root)
        joining.separator = first->data[root - 1];
    to->size = 0;
    buffer_str(to, str_before(*first, root));
    if (root)
        *first = str_from(*first, root);
    append_components(&joining, directory);
    append_components(&joining, path);
    char *end = buffer_space(to, 1);
    if (end)
        *end = '\0';
}
