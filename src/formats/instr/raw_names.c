#include "formats/instr/raw_names.h"

#include "formats/instr/name_cache.h"
#include "formats/instr_errors.h"

/* Finds names by key. Records mostly follow the order of the names, so no table is needed. */
struct name_search {
    const struct decoded_name *names;
    size_t count, next;
    size_t steps_left; /* before searching in order has cost as much as a table */
    struct u64_map table;
};

static pk_error *find_key(struct name_search *search, uint64_t key, size_t *found)
{
    while (search->steps_left) {
        size_t at = search->next;
        size_t end = MIN(search->count, at + search->steps_left);
        while (at < end && search->names[at].key != key)
            at++;
        search->steps_left -= at - search->next;
        search->next = at + 1 < search->count ? at + 1 : 0;
        *found = at;
        if (at < end)
            return NULL;
    }
    if (!search->table.entries.count) {
        TRY_ALLOC(u64_map_reserve(&search->table, search->count));
        for (size_t i = 0; i < search->count; i++)
            TRY_ALLOC(u64_map_insert(&search->table, search->names[i].key, i));
    }
    const uint64_t *index = u64_map_find(&search->table, key);
    *found = index ? *index : search->count;
    return NULL;
}

static void name_search_free(struct name_search *search)
{
    u64_map_free(&search->table);
}

static pk_error *name_functions(const struct raw_header *header, const decoded_name_list *names,
                                struct raw_function *functions, size_t count)
{
    SCOPED(name_search_free)
    struct name_search search = {
        .names = names->items, .count = names->count, .steps_left = 8 * names->count};
    for (size_t i = 0; i < count; i++) {
        struct raw_function *function = &functions[i];
        size_t found;
        TRY(find_key(&search, function->key, &found));
        if (found == names->count)
            return error_at_byte(
                MALFORMED(
                    "function name is empty: the names section has no name with the key %#" PRIx64,
                    function->key),
                header->records + (i * header->fields.size));
        function->name = names->items[found].id;
        function->is_rust = names->items[found].is_rust;
        function->object = names->items[found].chunk;
    }
    return NULL;
}

pk_error *raw_name_functions(const struct raw_reader *reader, const struct raw_header *header,
                             const str_list *names, struct raw_function *functions, size_t count)
{
    AUTO_FREE decoded_name_list decoded = {0};
    TRY(intern_names(reader->env, reader->dictionary, names, false, &decoded));
    TRY(name_functions(header, &decoded, functions, count));
    for (size_t i = 0; i < count; i++)
        functions[i].object = NO_INDEX;
    return NULL;
}

pk_error *raw_help_with_names(struct raw_reader *reader, const struct input_file *infile,
                              const struct raw_header *header)
{
    AUTO_FREE decoded_name_list names = {0};
    size_t size = header->shape.names_size;
    reader->chunk.size = 0;
    char *stored = buffer_space(&reader->chunk, size);
    TRY_ALLOC(stored);
    TRY(input_file_read(infile, header->names, stored, size));
    pk_error *error = name_cache_decode(reader->env, reader->name_cache, reader->dictionary,
                                        (struct str){stored, size}, 0, &names);
    if (error && error_is_shortage(error))
        return error;
    pk_error_free(error);
    return NULL;
}

static pk_error *read_section(const struct raw_reader *reader, const struct input_file *infile,
                              uint64_t offset, size_t size, struct raw_layout *layout,
                              char **stored, size_t functions, decoded_name_list *names)
{
    TRY_ALLOC(*stored = ARENA_ARRAY(&layout->arena, char, size));
    TRY(input_file_read(infile, offset, *stored, size));
    pk_error *error = name_cache_decode(reader->env, reader->name_cache, reader->dictionary,
                                        (struct str){*stored, size}, functions, names);
    return error_at_byte(error_headline(error, HEADLINE_MALFORMED), offset);
}

pk_error *raw_read_names(const struct raw_reader *reader, const struct input_file *infile,
                         const struct raw_header *header, struct raw_layout *layout)
{
    AUTO_FREE decoded_name_list names = {0};
    TRY(read_section(reader, infile, header->names, header->shape.names_size, layout,
                     &layout->stored_names, layout->function_count, &names));
    TRY(name_functions(header, &names, layout->functions, layout->function_count));

    names.count = 0;
    TRY(read_section(reader, infile, header->vtable_names, header->shape.vtable_names_size, layout,
                     &layout->stored_vtable_names, 0, &names));
    for (size_t i = 0; i < names.count; i++)
        TRY_ALLOC(vec_push(&layout->vtable_names, names.items[i].id));
    return NULL;
}
