#include "model/sample/origins.h"

#include "base/buffer.h"
#include "base/md5.h"

/* GCC gives this one to static functions whose names clash, and ignores it in a profile. */
#define FILE_SUFFIX ".lto_priv."
enum { MAX_SUFFIX_SIZE = sizeof FILE_SUFFIX + MAX_DECIMAL_SIZE };

static struct str without_directories(struct str file)
{
    size_t slash = str_find_last(file, '/');
    return slash < file.size ? str_from(file, slash + 1) : file;
}

int sample_file_compare(struct str a, struct str b)
{
    return str_compare(without_directories(a), without_directories(b));
}

static bool file_comes_first(struct str file, struct str kept)
{
    int order = sample_file_compare(file, kept);
    return !kept.size || (order ? order : str_compare(file, kept)) < 0;
}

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
    if (origin.file.size && file_comes_first(origin.file, kept->file)) {
        origins->has_files = true;
        TRY_ALLOC(origin.file.data =
                      arena_copy(&origins->texts, origin.file.data, origin.file.size));
        kept->file = origin.file;
    }
    return NULL;
}

pk_error *sample_origins_add_all(struct sample_origins *origins, const struct sample_origins *more)
{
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

static struct str suffix_of(struct str file, char room[MAX_SUFFIX_SIZE])
{
    char *digits = put_bytes(room, FILE_SUFFIX, strlen(FILE_SUFFIX));
    return (struct str){room,
                        (size_t)(put_decimal(digits, md5_key(without_directories(file))) - room)};
}

static struct str without_suffix(struct str name, struct str suffix)
{
    return str_ends_with(name, suffix) ? str_before(name, name.size - suffix.size) : name;
}

pk_error *sample_origins_qualify(struct sample_origins *origins, struct str file, struct str *name)
{
    if (!file.size)
        return NULL;
    char room[MAX_SUFFIX_SIZE];
    struct str suffix = suffix_of(file, room);
    struct str plain = without_suffix(*name, suffix);
    char *text = ARENA_ARRAY(&origins->texts, char, plain.size + suffix.size);
    TRY_ALLOC(text);
    put_bytes(put_bytes(text, plain.data, plain.size), suffix.data, suffix.size);
    *name = (struct str){text, plain.size + suffix.size};
    TRY(sample_origins_add(origins, plain, (struct sample_origin){.file = file}));
    return sample_origins_add(origins, *name, (struct sample_origin){.file = file});
}

struct str sample_unqualified(const struct sample_origins *origins, struct str name, uint64_t key)
{
    struct str file = sample_origin_of(origins, name, key).file;
    char room[MAX_SUFFIX_SIZE];
    return file.size ? without_suffix(name, suffix_of(file, room)) : name;
}

void sample_origins_free(struct sample_origins *origins)
{
    names_free(&origins->names);
    vec_free(&origins->by_name);
    arena_free(&origins->texts);
}
