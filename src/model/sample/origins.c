#include "model/sample/origins.h"

#include "base/md5.h"

pk_error *sample_origins_add(struct sample_origins *origins, struct str name,
                             struct sample_origin origin)
{
    if (!origin.file.size && !origin.timestamp)
        return NULL;
    name_id id;
    TRY_ALLOC(vec_reserve(&origins->by_name, 1));
    TRY(names_intern(&origins->names, name, md5_key(name), &origins->texts, &id));
    if (id == origins->by_name.count)
        origins->by_name.items[origins->by_name.count++] = (struct sample_origin){0};
    struct sample_origin *kept = &origins->by_name.items[id];
    if (origin.timestamp && (!kept->timestamp || origin.timestamp < kept->timestamp))
        kept->timestamp = origin.timestamp;
    int order = origin.file.size ? str_compare(origin.file, kept->file) : 0;
    origins->files_conflict |= order && kept->file.size;
    if (order && (order < 0 || !kept->file.size)) {
        TRY_ALLOC(origin.file.data =
                      arena_copy(&origins->texts, origin.file.data, origin.file.size));
        kept->file = origin.file;
    }
    return NULL;
}

pk_error *sample_origins_add_all(struct sample_origins *origins, const struct sample_origins *more)
{
    origins->files_conflict |= more->files_conflict;
    for (name_id i = 0; i < more->by_name.count; i++)
        TRY(sample_origins_add(origins, names_text(&more->names, i), more->by_name.items[i]));
    return NULL;
}

struct sample_origin sample_origin_of(const struct sample_origins *origins, struct str name,
                                      uint64_t key)
{
    name_id id = names_find(&origins->names, name, key);
    return id == NO_NAME ? (struct sample_origin){0} : origins->by_name.items[id];
}

void sample_origins_free(struct sample_origins *origins)
{
    names_free(&origins->names);
    vec_free(&origins->by_name);
    arena_free(&origins->texts);
}
