#include "formats/object/debug_search.h"

#include "formats/object/debug_sections.h"

#include <elfutils/libdwelf.h>

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

/* With its last slash; empty for a bare name. */
static struct str directory_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return (struct str){path, slash ? (size_t)(slash + 1 - path) : 0};
}

/* Makes *path the parts joined, and tells whether that is a regular file. */
static bool try_path(struct buffer *path, const char *root, struct str directory,
                     const char *between, const char *name)
{
    struct stat status;
    path->size = 0;
    buffer_printf(path, "%s%.*s%s%s%c", root, STR_ARG(directory), between, name, 0);
    return !path->failed && stat(path->data, &status) == 0 && S_ISREG(status.st_mode);
}

bool find_split_file(const char *binary_path, const char *build_directory, const char *name,
                     struct buffer *path)
{
    struct str beside = directory_of(binary_path);
    return (*name != '/' && build_directory &&
            try_path(path, build_directory, STR(""), "/", name)) ||
           try_path(path, "", STR(""), "", name) || try_path(path, "", beside, "", name) ||
           try_path(path, "", beside, "", name + directory_of(name).size);
}

static bool is_other_build(const struct object *binary, const struct object *file)
{
    return binary->build_id.size && file->build_id.size &&
           !str_equal(binary->build_id, file->build_id);
}

static pk_error *open_named(const struct object *binary, const char *path, struct object *file)
{
    TRY(object_open(file, &(const pk_input){.path = path}));
    if (!is_other_build(binary, file))
        return NULL;
    SCOPED(buffer_free) struct buffer ids = {0};
    buffer_hex(&ids, file->build_id.data, file->build_id.size);
    buffer_printf(&ids, ", but %s has ", binary->source.path);
    buffer_hex(&ids, binary->build_id.data, binary->build_id.size);
    TRY(buffer_check(&ids));
    pk_error *error =
        error_new(PK_INCOMPATIBLE, "its build id is %.*s", STR_ARG(buffer_text(&ids)));
    return error_in_file(error_remedy(error, "give the debug file of the same build"), path);
}

/* Keeps the candidate open only if it serves. */
static pk_error *open_candidate(const struct object *binary, const char *path, struct object *file)
{
    TRY(object_open(file, &(const pk_input){.path = path}));
    if (is_other_build(binary, file) || !object_has_debug_info(file))
        object_close(file);
    return NULL;
}

static pk_error *search_by_build_id(const struct object *binary, struct object *file)
{
    SCOPED(buffer_free) struct buffer name = {0};
    SCOPED(buffer_free) struct buffer path = {0};
    buffer_hex(&name, binary->build_id.data, 1);
    buffer_char(&name, '/');
    buffer_hex(&name, binary->build_id.data + 1, binary->build_id.size - 1);
    TRY(buffer_check(&name));
    if (try_path(&path, SYSTEM_DEBUG_DIRECTORY "/.build-id/", buffer_text(&name), "", ".debug"))
        return open_candidate(binary, path.data, file);
    return buffer_check(&path);
}

static pk_error *search_by_link(const struct object *binary, const char *link, struct object *file)
{
    static const struct {
        const char *root, *between;
    } places[] = {{"", ""}, {"", ".debug/"}, {SYSTEM_DEBUG_DIRECTORY, ""}};

    AUTO_FREE char *real = realpath(binary->source.path, NULL);
    struct str directory = directory_of(real ? real : binary->source.path);
    SCOPED(buffer_free) struct buffer path = {0};
    for (size_t i = 0; i < COUNT_OF(places) && !file->elf; i++)
        if (try_path(&path, places[i].root, directory, places[i].between, link))
            TRY(open_candidate(binary, path.data, file));
    return buffer_check(&path);
}

pk_error *open_separate_debug_file(const struct object *binary, const char *path,
                                   struct object *file)
{
    if (path)
        return open_named(binary, path, file);
    if (binary->build_id.size)
        TRY(search_by_build_id(binary, file));
    GElf_Word checksum;
    const char *link = file->elf ? NULL : dwelf_elf_gnu_debuglink(binary->elf, &checksum);
    return link ? search_by_link(binary, link, file) : NULL;
}
