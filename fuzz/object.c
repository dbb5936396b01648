/* Object files of every format, archives and universal files: headers, sections and symbols. */
#include "support.h"

#include "base/parallel.h"
#include "object/container.h"

static pk_error *read_member(const struct container *container, size_t index)
{
    SCOPED(object_close) struct object object = {0};
    SCOPED(arena_free) struct arena arena = {0};
    AUTO_FREE object_symbols symbols = {0};
    TRY(container_open_member(container, index, &object));
    for (enum section_role role = ROLE_NONE + 1; role < ROLE_COUNT; role++) {
        struct str bytes;
        TRY(object_read_role(&ONE_THREAD, &object, role, &arena, &bytes));
        if (bytes.data[bytes.size])
            abort();
    }
    TRY(object_read_symbols(&object, &symbols));
    for (size_t i = 0; i < symbols.count; i++)
        if (symbols.items[i].section >= object.sections.count ||
            strlen(symbols.items[i].name) > object.size)
            abort();
    return NULL;
}

static pk_error *read_all(const pk_input *input)
{
    SCOPED(container_close) struct container container = {0};
    TRY(container_open(&container, input));
    /* The members of a thin archive would be any files of this machine. */
    for (size_t i = 0; i < container.members.count; i++)
        if (!container.members.items[i].path)
            TRY(read_member(&container, i));
    return container_select_slice(&container, container.is_universal ? "arm64" : NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    succeeds(read_all(&(pk_input){.data = data, .size = size}));
    return 0;
}
