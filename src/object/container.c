/*
 * Archives and universal files. Numbers are sizes in bytes.
 *
 *   archive     "!<arch>\n" or "!<thin>\n", then members, each at an even offset:
 *               name 16, date 12, user 6, group 6, mode 8, size 10, "`\n", all as text; the bytes
 *   universal   magic 4, count 4, then for each slice: CPU type 4, subtype 4, offset, size,
 *               alignment 4; big-endian; offset and size have 4 bytes, or 8 with 4 more reserved
 *
 * GNU and Windows archives end a name with "/", and write a long one as "/OFFSET" into the member
 * "//". BSD writes "#1/LENGTH" and puts the name before the bytes. A thin archive holds only the
 * bytes of its own tables, and its names are paths.
 */
#include "object/container.h"

#include "object/reader.h"
#include "os/file.h"

#define UNIVERSAL_32 UINT32_C(0xcafebabe)
#define UNIVERSAL_64 UINT32_C(0xcafebabf)

enum { MAGIC_SIZE = 8, MEMBER_HEADER_SIZE = 60 };

struct archive {
    struct container *container;
    const char *slice;
    uint64_t at, end;
    bool is_thin;
    struct str long_names;
};

static pk_error *read_text(struct container *container, uint64_t offset, uint64_t size,
                           struct str *text)
{
    char *bytes = ARENA_ARRAY(&container->arena, char, size);
    TRY_ALLOC(bytes);
    *text = (struct str){bytes, size};
    return input_file_read(&container->infile, offset, bytes, size);
}

static pk_error *damaged_archive(const struct archive *archive)
{
    return error_at_byte(error_new(PK_MALFORMED, "the header of an archive member is damaged"),
                         archive->at);
}

static pk_error *cut_short(const char *part)
{
    return error_remedy(error_new(PK_TRUNCATED, "the file is cut short in %s", part),
                        "copy or build it again");
}

/* Gives the real name for that in the header, and takes a BSD name off the member's bytes. */
static pk_error *resolve_name(struct archive *archive, struct container_member *member,
                              struct str *name)
{
    enum { MAX_NAME_SIZE = 4096 };
    uint64_t number;
    if (str_skip(name, STR("#1/"))) {
        if (!str_to_u64(*name, &number) || number > member->size || archive->is_thin)
            return damaged_archive(archive);
        TRY(read_text(archive->container, member->start, number, name));
        member->start += number;
        member->size -= number;
    } else if (str_skip(name, STR("/"))) {
        if (!str_to_u64(*name, &number) || number >= archive->long_names.size)
            return damaged_archive(archive);
        struct str rest = str_from(archive->long_names, number);
        rest.size = MIN(rest.size, MAX_NAME_SIZE);
        *name = str_take_until(&rest, '\n');
    }
    name->size = str_find(*name, '\0');
    name->size -= str_ends_with(*name, STR("/"));
    return NULL;
}

/* The names in a thin archive count from the archive's own directory. */
static const char *path_of_thin_member(struct container *container, const char *name)
{
    const char *own = container->infile.path;
    size_t kept = os_is_absolute(name) ? 0 : (size_t)(os_base_name(own) - own);
    char *path = ARENA_ARRAY(&container->arena, char, kept + strlen(name) + 1);
    if (path)
        put_bytes(put_bytes(path, own, kept), name, strlen(name) + 1);
    return path;
}

static pk_error *read_member(struct archive *archive)
{
    struct container *container = archive->container;
    char header[MEMBER_HEADER_SIZE];
    if (archive->end - archive->at < sizeof header)
        return cut_short("the header of an archive member");
    TRY(input_file_read(&container->infile, archive->at, header, sizeof header));
    struct container_member member = {.slice = archive->slice,
                                      .start = archive->at + sizeof header};
    struct str name = str_trim_end((struct str){header, 16});
    if (!str_to_u64(str_trim((struct str){header + 48, 10}), &member.size) || header[58] != '`')
        return damaged_archive(archive);
    /* "/", "//", "/SYM64/" and Windows' "/<...>/" are the archive's own tables. */
    bool is_table = header[0] == '/' && !is_digit(header[1]);
    uint64_t stored = archive->is_thin && !is_table ? 0 : member.size;
    if (stored > archive->end - member.start)
        return cut_short("an archive member");
    uint64_t next = member.start + align_up(stored, 2);
    if (str_equal(name, STR("//")))
        TRY(read_text(container, member.start, member.size, &archive->long_names));
    if (!is_table)
        TRY(resolve_name(archive, &member, &name));
    archive->at = next;
    if (is_table || str_starts_with(name, STR("__.SYMDEF")))
        return NULL;
    TRY_ALLOC(member.name = arena_string(&container->arena, name.data, name.size));
    if (archive->is_thin)
        TRY_ALLOC(member.path = path_of_thin_member(container, member.name));
    TRY_ALLOC(vec_push(&container->members, member));
    return NULL;
}

/* Adds the object, or the members of the archive, at a place in the file. */
static pk_error *add_members(struct container *container, const char *slice, uint64_t start,
                             uint64_t size)
{
    char bytes[MAGIC_SIZE];
    struct str magic = {bytes, MIN(size, sizeof bytes)};
    TRY(input_file_read(&container->infile, start, bytes, magic.size));
    struct archive archive = {container, slice, start + MAGIC_SIZE, start + size,
                              .is_thin = str_equal(magic, STR("!<thin>\n"))};
    if (!archive.is_thin && !str_equal(magic, STR("!<arch>\n"))) {
        struct container_member whole = {.slice = slice, .start = start, .size = size};
        TRY_ALLOC(vec_push(&container->members, whole));
        return NULL;
    }
    container->is_archive = true;
    while (archive.at < archive.end)
        TRY(read_member(&archive));
    return NULL;
}

bool is_universal_file(struct str start)
{
    /* A Java class has the same magic, and then a version of 45 or more. */
    enum { MAX_SLICES = 44 };
    struct cursor in = {(const uint8_t *)start.data, start.size, .big_endian = true};
    uint32_t magic = cursor_u32(&in);
    uint32_t count = cursor_u32(&in);
    return (magic == UNIVERSAL_32 || magic == UNIVERSAL_64) && count && count <= MAX_SLICES;
}

static pk_error *list_members(struct container *container)
{
    struct str head = input_file_head(&container->infile);
    struct cursor in = {(const uint8_t *)head.data, head.size, .big_endian = true};
    bool is_wide = cursor_u32(&in) == UNIVERSAL_64;
    uint32_t count = cursor_u32(&in);
    container->is_universal = is_universal_file(head);
    if (!container->is_universal)
        return add_members(container, NULL, 0, container->infile.size);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t cpu_type = cursor_u32(&in);
        const char *slice = macho_slice_name(cpu_type, cursor_u32(&in));
        uint64_t start = is_wide ? cursor_u64(&in) : cursor_u32(&in);
        uint64_t size = is_wide ? cursor_u64(&in) : cursor_u32(&in);
        cursor_skip(&in, is_wide ? 8 : 4);
        if (in.failed || saturating_add(start, size) > container->infile.size)
            return cut_short("a slice");
        TRY(add_members(container, slice, start, size));
    }
    return NULL;
}

pk_error *container_open(struct container *container, const pk_input *input)
{
    *container = (struct container){0};
    TRY(input_file_open(&container->infile, input));
    return error_in_file(list_members(container), container->infile.path);
}

void container_close(struct container *container)
{
    vec_free(&container->members);
    arena_free(&container->arena);
    input_file_close(&container->infile);
}

static pk_error *no_such_slice(const struct container *container, const char *architecture)
{
    SCOPED(buffer_free) struct buffer slices = {0};
    const struct container_member *members = container->members.items;
    for (size_t i = 0; i < container->members.count; i++)
        if (!i || members[i].slice != members[i - 1].slice)
            buffer_printf(&slices, "%s%s", i ? ", " : "", members[i].slice);
    TRY(buffer_check(&slices));
    pk_error *error = error_new(PK_INVALID_ARGUMENT, "this universal file has code for %.*s%s%s",
                                STR_ARG(buffer_text(&slices)), architecture ? ", but not for " : "",
                                architecture ? architecture : "");
    return error_in_file(error_remedy(error, "name one of these architectures"),
                         container->infile.path);
}

pk_error *container_select_slice(struct container *container, const char *architecture)
{
    struct container_member *members = container->members.items;
    size_t count = container->members.count, kept = 0;
    if (!container->is_universal || !count)
        return NULL;
    if (!architecture || !*architecture)
        return members[0].slice == members[count - 1].slice ? NULL : no_such_slice(container, NULL);
    for (size_t i = 0; i < count; i++)
        if (strcmp(members[i].slice, architecture) == 0)
            members[kept++] = members[i];
    if (!kept)
        return no_such_slice(container, architecture);
    container->members.count = kept;
    return NULL;
}

pk_error *container_open_member(const struct container *container, size_t index,
                                struct object *object)
{
    const struct container_member *member = &container->members.items[index];
    if (member->path)
        return object_open(object, &(const pk_input){.path = member->path});
    *object = (struct object){.path = container->infile.path,
                              .file = &container->infile,
                              .start = member->start,
                              .size = member->size};
    if (member->name) {
        SCOPED(buffer_free) struct buffer path = {0};
        buffer_printf(&path, "%s(%s)", object->path, member->name);
        TRY(buffer_check(&path));
        TRY_ALLOC(object->path = arena_string(&object->arena, path.data, path.size));
    }
    return object_read_headers(object);
}

/* A dSYM bundle is a directory with one file in a fixed place. */
static pk_error *open_file_or_bundle(struct container *container, const char *path)
{
    SCOPED(buffer_free) struct buffer inner = {0};
    SCOPED(os_listing_free) struct os_listing listing = {0};
    buffer_printf(&inner, "%s/Contents/Resources/DWARF%c", path, 0);
    TRY(buffer_check(&inner));
    if (os_list_directory(inner.data, &listing) || listing.count != 1)
        return container_open(container, &(const pk_input){.path = path});
    inner.size--;
    buffer_printf(&inner, "/%s%c", listing.entries[0].name, 0);
    TRY(buffer_check(&inner));
    return container_open(container, &(const pk_input){.path = inner.data});
}

static pk_error *not_linked(const char *path, const char *what)
{
    pk_error *error = error_new(PK_UNSUPPORTED, "it is %s", what);
    return error_in_file(error_remedy(error, "give the linked program or shared library"), path);
}

pk_error *visit_program(const char *path, program_visitor *visit, void *context)
{
    SCOPED(container_close) struct container container = {0};
    TRY(open_file_or_bundle(&container, path));
    if (container.is_archive)
        return not_linked(path, "a static library");
    for (size_t i = 0; i < container.members.count; i++) {
        SCOPED(object_close) struct object object = {0};
        TRY(container_open_member(&container, i, &object));
        if (!object.is_linked)
            return not_linked(path, "an object file, whose addresses are not final");
        TRY(error_in_file(visit(context, &object), object.path));
    }
    return NULL;
}
