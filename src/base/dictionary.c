#include "base/dictionary.h"

#include "base/md5.h"
#include "base/parallel.h"

enum { PREFETCH_DISTANCE = 8, NAMES_PER_TASK = 4096, NAMES_WORTH_THREADS = 12000 };

struct dictionary *dictionary_new(void)
{
    struct dictionary *dictionary = NEW_ARRAY(struct dictionary, 1);
    if (dictionary)
        *dictionary = (struct dictionary){.references = 1};
    return dictionary;
}

struct dictionary *dictionary_retain(struct dictionary *dictionary)
{
    dictionary->references++;
    return dictionary;
}

void dictionary_release(struct dictionary *dictionary)
{
    if (!dictionary || --dictionary->references)
        return;
    names_free(&dictionary->names);
    arena_free(&dictionary->arena);
    free(dictionary);
}

pk_error *dictionary_expect(struct dictionary *dictionary, size_t count)
{
    os_write_lock(&dictionary->lock);
    bool has_room =
        names_reserve(&dictionary->names, count - MIN(count, names_count(&dictionary->names)));
    os_write_unlock(&dictionary->lock);
    return has_room ? NULL : error_no_memory();
}

static ALWAYS_INLINE void prefetch_ahead(const struct names *names, struct name_batch batch,
                                         size_t index)
{
    if (index + PREFETCH_DISTANCE < batch.count)
        hash_index_prefetch(&names->index, batch.keys[index + PREFETCH_DISTANCE]);
}

size_t dictionary_find(struct dictionary *dictionary, struct name_batch batch)
{
    const struct names *names = &dictionary->names;
    size_t missing = 0;
    name_id next = NO_NAME;
    os_read_lock(&dictionary->lock);
    for (size_t i = 0; i < batch.count; i++) {
        /* Inputs tend to list names in the order of the input that brought them. */
        bool follows = next < names_count(names) && names_key(names, next) == batch.keys[i] &&
                       str_equal(names_text(names, next), batch.texts[i]);
        if (!follows)
            prefetch_ahead(names, batch, i);
        batch.ids[i] = follows ? next : names_find(names, batch.texts[i], batch.keys[i]);
        missing += batch.ids[i] == NO_NAME;
        next = batch.ids[i] + 1;
    }
    os_read_unlock(&dictionary->lock);
    return missing;
}

static pk_error *add_locked(struct names *names, struct name_batch batch, struct arena *copy_to)
{
    size_t missing = 0;
    for (size_t i = 0; i < batch.count; i++)
        missing += batch.ids[i] == NO_NAME;
    TRY_ALLOC(names_reserve(names, missing));
    for (size_t i = 0; i < batch.count; i++) {
        prefetch_ahead(names, batch, i);
        if (batch.ids[i] == NO_NAME)
            TRY(names_intern(names, batch.texts[i], batch.keys[i], copy_to, &batch.ids[i]));
    }
    return NULL;
}

pk_error *dictionary_add(struct dictionary *dictionary, struct name_batch batch,
                         struct arena *owner)
{
    os_write_lock(&dictionary->lock);
    if (owner)
        arena_adopt(&dictionary->arena, owner);
    pk_error *error = add_locked(&dictionary->names, batch, owner ? NULL : &dictionary->arena);
    os_write_unlock(&dictionary->lock);
    return error;
}

struct interning {
    struct dictionary *dictionary;
    const struct str *texts;
    uint64_t *keys;
    name_id *ids;
    atomic_size_t missing;
    bool expects_new;
};

static pk_error *hash_and_find(void *context, size_t begin, size_t end, unsigned worker)
{
    struct interning *job = context;
    md5_keys(job->texts + begin, end - begin, job->keys + begin);
    if (job->expects_new) {
        memset(job->ids + begin, 0xff, (end - begin) * sizeof *job->ids);
        job->missing += end - begin;
        return NULL;
    }
    job->missing +=
        dictionary_find(job->dictionary, (struct name_batch){job->texts + begin, job->keys + begin,
                                                             job->ids + begin, end - begin});
    return NULL;
}

pk_error *dictionary_intern(const pk_env *env, struct dictionary *dictionary,
                            const struct str *texts, size_t count, struct arena *owner,
                            uint64_t *keys, name_id *ids)
{
    struct interning job = {
        .dictionary = dictionary, .texts = texts, .keys = keys, .ids = ids, .expects_new = owner};
    TRY(parallel_ranges(threads_if(count >= NAMES_WORTH_THREADS, env), count, NAMES_PER_TASK,
                        hash_and_find, &job));
    if (!job.missing)
        return NULL;
    return dictionary_add(dictionary, (struct name_batch){texts, keys, ids, count}, owner);
}

struct str dictionary_text(struct dictionary *dictionary, name_id name)
{
    os_read_lock(&dictionary->lock);
    struct str text = names_text(&dictionary->names, name);
    os_read_unlock(&dictionary->lock);
    return text;
}

size_t dictionary_count(struct dictionary *dictionary)
{
    os_read_lock(&dictionary->lock);
    size_t count = names_count(&dictionary->names);
    os_read_unlock(&dictionary->lock);
    return count;
}
