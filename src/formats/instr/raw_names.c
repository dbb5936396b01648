#include "formats/instr/raw_names.h"

#include "formats/instr_errors.h"

/* Finds names by key. Records mostly follow the order of the names, so no table is needed. */
struct name_search {
    const uint64_t *keys;
    size_t count, next;
    size_t steps_left; /* before searching in order has cost as much as a table */
    struct u64_map table;
};

static pk_error *find_key(struct name_search *search, uint64_t key, size_t *found)
{
    for (; search->steps_left; search->steps_left--) {
        *found = search->next;
        search->next = search->next + 1 == search->count ? 0 : search->next + 1;
        if (search->keys[*found] == key)
            return NULL;
    }
    if (!search->table.entries.count) {
        TRY_ALLOC(u64_map_reserve(&search->table, search->count));
        for (size_t i = 0; i < search->count; i++)
            TRY_ALLOC(u64_map_insert(&search->table, search->keys[i], i));
    }
    const uint64_t *index = u64_map_find(&search->table, key);
    *found = index ? *index : search->count;
    return NULL;
}

static void name_search_free(struct name_search *search)
{
    u64_map_free(&search->table);
}

pk_error *raw_name_functions(const struct raw_reader *reader, const struct raw_header *header,
                             const str_list *names, struct arena *owner,
                             struct raw_function *functions, size_t count)
{
    AUTO_FREE uint64_t *keys = NEW_ARRAY(uint64_t, names->count);
    AUTO_FREE name_id *ids = NEW_ARRAY(name_id, names->count);
    TRY_ALLOC(keys && ids);
    TRY(dictionary_intern(reader->env, reader->dictionary, names->items, names->count, owner, keys,
                          ids));
    SCOPED(name_search_free)
    struct name_search search = {
        .keys = keys, .count = names->count, .steps_left = 8 * names->count};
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
        function->name = ids[found];
    }
    return NULL;
}

static pk_error *read_section(const struct raw_reader *reader, const struct input_file *infile,
                              uint64_t offset, size_t size, struct raw_layout *layout,
                              char **stored, struct arena *arena, str_list *names)
{
    TRY_ALLOC(*stored = ARENA_ARRAY(&layout->arena, char, size));
    TRY(input_file_read(infile, offset, *stored, size));
    pk_error *error =
        name_blob_decode(reader->env, (struct str){*stored, size}, false, arena, names);
    return error_at_byte(error_headline(error, HEADLINE_MALFORMED), offset);
}

pk_error *raw_read_names(const struct raw_reader *reader, const struct input_file *infile,
                         const struct raw_header *header, struct raw_layout *layout)
{
    SCOPED(arena_free) struct arena texts = {0};
    AUTO_FREE str_list names = {0};
    TRY(read_section(reader, infile, header->names, header->shape.names_size, layout,
                     &layout->stored_names, &texts, &names));
    TRY(raw_name_functions(reader, header, &names, &texts, layout->functions,
                           layout->function_count));

    names.count = 0;
    TRY(read_section(reader, infile, header->vtable_names, header->shape.vtable_names_size, layout,
                     &layout->stored_vtable_names, &texts, &names));
    AUTO_FREE uint64_t *keys = NEW_ARRAY(uint64_t, names.count);
    TRY_ALLOC(keys && vec_reserve(&layout->vtable_names, names.count));
    layout->vtable_names.count = names.count;
    return dictionary_intern(reader->env, reader->dictionary, names.items, names.count, NULL, keys,
                             layout->vtable_names.items);
}
