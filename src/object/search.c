#include "object/search.h"

#include "object/container.h"
#include "object/reader.h"
#include "os/file.h"

pk_error *read_file_start(const char *path, char *bytes, size_t *size)
{
    int fd;
    TRY(os_check(os_open(path, &fd), path, "open the file"));
    int failure = os_read_at(fd, 0, bytes, *size, size);
    os_close(fd);
    return os_check(failure, path, "read the file");
}

pk_error *program_has_role(const char *path, enum section_role role, bool *has)
{
    char bytes[OBJECT_START_SIZE];
    struct str start = {bytes, sizeof bytes};
    *has = false;
    TRY(read_file_start(path, bytes, &start.size));
    if (!is_universal_file(start) && !object_may_be_linked(start))
        return NULL;
    SCOPED(container_close) struct container container = {0};
    TRY(container_open(&container, &(const pk_input){.path = path}));
    for (size_t i = 0; !container.is_archive && !*has && i < container.members.count; i++) {
        SCOPED(object_close) struct object object = {0};
        pk_error *error = container_open_member(&container, i, &object);
        if (error && pk_error_code(error) != PK_UNRECOGNIZED)
            return error;
        *has = !error && object.is_linked && object_find_role(&object, role);
        pk_error_free(error);
    }
    return NULL;
}

bool find_by_build_id(const char *directory, struct str build_id, struct buffer *path)
{
    static const char *const suffixes[] = {".debug", ""};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        path->size = 0;
        buffer_printf(path, "%s/.build-id/", directory);
        buffer_hex(path, build_id.data, 1);
        buffer_char(path, '/');
        buffer_hex(path, build_id.data + 1, build_id.size - 1);
        buffer_bytes(path, suffixes[i], strlen(suffixes[i]) + 1);
        if (!path->failed && os_is_regular_file(path->data))
            return true;
    }
    return false;
}
