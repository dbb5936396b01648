#include "dwarf/debug_search.h"

#include "dwarf/debug_sections.h"
#include "object/search.h"
#include "os/file.h"

#include <libdeflate.h>

/* With its last slash; empty for a bare name. */
static struct str directory_of(const char *path)
{
    return (struct str){path, (size_t)(os_base_name(path) - path)};
}

/* Links are followed, since those in .build-id lead to the file's own directory. */
static struct str real_directory_of(const char *path, char **real)
{
    return directory_of(os_real_path(path, real) ? path : *real);
}

/* Makes *path the parts joined, and tells whether that is a regular file. */
static bool try_path(struct buffer *path, const char *root, struct str directory,
                     const char *between, const char *name)
{
    path->size = 0;
    buffer_printf(path, "%s%.*s%s%s%c", root, STR_ARG(directory), between, name, 0);
    return !path->failed && os_is_regular_file(path->data);
}

bool find_split_file(const char *binary_path, const char *build_directory, const char *name,
                     struct buffer *path)
{
    struct str beside = directory_of(binary_path);
    return (!os_is_absolute(name) && build_directory &&
            try_path(path, build_directory, STR(""), "/", name)) ||
           try_path(path, "", STR(""), "", name) || try_path(path, "", beside, "", name) ||
           try_path(path, "", beside, "", os_base_name(name));
}

static bool have_build_ids(const struct object *binary, const struct object *file)
{
    return binary->build_id.size && file->build_id.size;
}

/* A debug file keeps the headers of the code sections, which nearly every rebuild changes. */
static bool is_other_build(const struct object *binary, const struct object *file)
{
    if (have_build_ids(binary, file))
        return !str_equal(binary->build_id, file->build_id);
    const struct object_section *own = object_find_section(binary, ".text");
    const struct object_section *other = object_find_section(file, ".text");
    return own && other && (own->address != other->address || own->size != other->size);
}

static pk_error *open_named(const struct object *binary, const char *path, struct object *file)
{
    TRY(object_open(file, &(const pk_input){.path = path}));
    if (!is_other_build(binary, file))
        return NULL;
    SCOPED(buffer_free) struct buffer cause = {0};
    if (have_build_ids(binary, file)) {
        buffer_c_str(&cause, "its build id is ");
        buffer_hex(&cause, file->build_id.data, file->build_id.size);
        buffer_printf(&cause, ", but %s has ", binary->path);
        buffer_hex(&cause, binary->build_id.data, binary->build_id.size);
    } else {
        buffer_printf(&cause, "its .text differs in place or size from that of %s", binary->path);
    }
    TRY(buffer_check(&cause));
    pk_error *error = error_new(PK_INCOMPATIBLE, "%.*s", STR_ARG(buffer_text(&cause)));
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

static pk_error *has_checksum(const struct input_file *file, uint32_t checksum, bool *agrees)
{
    char bytes[16 << 10];
    uint32_t found = 0;
    for (uint64_t done = 0; done < file->size; done += sizeof bytes) {
        size_t size = MIN(file->size - done, sizeof bytes);
        TRY(input_file_read(file, done, bytes, size));
        found = libdeflate_crc32(found, bytes, size);
    }
    *agrees = found == checksum;
    return NULL;
}

/* Without build ids, only the link's checksum tells a file that an earlier build left behind. */
static pk_error *search_by_link(const struct object *binary, const char *link, uint32_t checksum,
                                struct object *file)
{
    static const struct {
        const char *root, *between;
    } places[] = {{"", ""}, {"", ".debug/"}, {SYSTEM_DEBUG_DIRECTORY, ""}};

    AUTO_FREE char *real = NULL;
    struct str directory = real_directory_of(binary->path, &real);
    SCOPED(buffer_free) struct buffer path = {0};
    for (size_t i = 0; i < COUNT_OF(places) && !file->format; i++) {
        if (try_path(&path, places[i].root, directory, places[i].between, link))
            TRY(open_candidate(binary, path.data, file));
        bool agrees = true;
        if (file->format && !have_build_ids(binary, file))
            TRY(has_checksum(&file->infile, checksum, &agrees));
        if (!agrees)
            object_close(file);
    }
    return buffer_check(&path);
}

pk_error *open_separate_debug_file(const struct object *binary, const char *path,
                                   struct object *file)
{
    if (path)
        return open_named(binary, path, file);
    SCOPED(buffer_free) struct buffer found = {0};
    if (binary->build_id.size && find_by_build_id(SYSTEM_DEBUG_DIRECTORY, binary->build_id, &found))
        TRY(open_candidate(binary, found.data, file));
    else if (binary->format == OBJECT_MACHO &&
             try_path(&found, binary->path, STR(".dSYM"), "/Contents/Resources/DWARF/",
                      os_base_name(binary->path)))
        TRY(open_candidate(binary, found.data, file));
    TRY(buffer_check(&found));
    if (file->format)
        return NULL;
    /* The link is a file name, padded to a multiple of 4, and the file's CRC-32. */
    SCOPED(arena_free) struct arena scratch = {0};
    struct str link;
    TRY(object_read_section(binary, object_find_section(binary, ".gnu_debuglink"), &scratch,
                            &link));
    struct cursor in = cursor_over(link.data, link.size);
    in.big_endian = binary->big_endian;
    cursor_seek(&in, align_up(strlen(link.data) + 1, 4));
    uint32_t checksum = cursor_u32(&in);
    return in.failed ? NULL : search_by_link(binary, link.data, checksum, file);
}

struct supplement_link {
    struct str path, id;
};

/*
 * .gnu_debugaltlink: path, NUL, build id. DWARF 5's .debug_sup: version 2, "is the supplement" 1,
 * path, NUL, the id's size as ULEB128, id. The supplement repeats its id there, with no path.
 */
static pk_error *read_supplement_link(const struct object *object, struct arena *arena,
                                      struct supplement_link *link)
{
    const struct object_section *standard = object_find_section(object, ".debug_sup");
    struct str bytes;
    TRY(object_read_section(object,
                            standard ? standard : object_find_section(object, ".gnu_debugaltlink"),
                            arena, &bytes));
    struct cursor in = cursor_over(bytes.data, bytes.size);
    cursor_seek(&in, standard ? 3 : 0);
    link->path = cursor_c_string(&in);
    link->id = cursor_str(&in, standard ? cursor_uleb(&in) : cursor_left(&in));
    return NULL;
}

/* Keeps the candidate open only if it has the id. */
static pk_error *open_if_supplement(const char *path, struct str id, struct object *file)
{
    SCOPED(arena_free) struct arena scratch = {0};
    struct supplement_link own;
    TRY(object_open(file, &(const pk_input){.path = path}));
    TRY(read_supplement_link(file, &scratch, &own));
    if (!str_equal(own.id.size ? own.id : file->build_id, id))
        object_close(file);
    return NULL;
}

pk_error *open_supplementary_file(const struct object *debug_file, struct object *file)
{
    SCOPED(arena_free) struct arena scratch = {0};
    struct supplement_link link;
    TRY(read_supplement_link(debug_file, &scratch, &link));
    if (!link.path.size)
        return NULL;
    AUTO_FREE char *real = NULL;
    struct str beside = real_directory_of(debug_file->path, &real);
    const char *name = link.path.data;
    SCOPED(buffer_free) struct buffer path = {0};
    if (try_path(&path, "", os_is_absolute(name) ? STR("") : beside, "", name))
        TRY(open_if_supplement(path.data, link.id, file));
    if (!file->format && try_path(&path, "", beside, "", os_base_name(name)))
        TRY(open_if_supplement(path.data, link.id, file));
    if (!file->format && link.id.size && find_by_build_id(SYSTEM_DEBUG_DIRECTORY, link.id, &path))
        TRY(open_if_supplement(path.data, link.id, file));
    TRY(buffer_check(&path));
    if (file->format)
        return NULL;
    return error_remedy(error_new(PK_NOT_FOUND,
                                  "part of its debug info is in %s, which is missing or from "
                                  "another build",
                                  name),
                        "put that file, which dwz made, beside this one");
}
