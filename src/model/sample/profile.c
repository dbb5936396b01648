#include "model/sample/profile.h"

#include "base/md5.h"
#include "base/sort.h"

/* One real key in twenty billion is shorter, and no compiler names a function by a number. */
enum { SHORTEST_UNMARKED_KEY = 10 };

pk_error *sample_profile_new(pk_sample_profile **profile)
{
    SCOPED(sample_profile_release) pk_sample_profile *made = NEW_ZEROED(pk_sample_profile, 1);
    *profile = NULL;
    TRY_ALLOC(made && per_worker_reserve_count(&made->workers, MAX_WORKERS));
    *profile = sample_profile_move(&made);
    return NULL;
}

static void free_work(struct sample_work *work)
{
    arena_free(&work->arena);
}

void sample_workers_free(sample_workers *workers)
{
    per_worker_free(workers, free_work);
}

void pk_sample_free(pk_sample_profile *profile)
{
    if (!profile)
        return;
    vec_free(&profile->functions);
    vec_free(&profile->symbols);
    vec_free(&profile->unkept);
    sample_origins_free(&profile->origins);
    free(profile->names);
    free(profile->keys);
    arena_free(&profile->texts);
    sample_workers_free(&profile->workers);
    free(profile);
}

pk_error *sample_check_function_count(size_t count)
{
    if (count < NO_INDEX)
        return NULL;
    return error_new(PK_LIMIT, "there are more functions than the limit of four billion");
}

bool sample_texts_add(sample_texts *texts, struct arena *arena, struct str text)
{
    text.data = arena_copy(arena, text.data, text.size);
    return text.data && vec_push(texts, text);
}

bool sample_text_is_key(struct str text, uint32_t flags, uint64_t *key)
{
    size_t shortest = flags & PK_SAMPLE_MD5 ? 1 : SHORTEST_UNMARKED_KEY;
    return text.size >= shortest && text.size <= MAX_DECIMAL_SIZE &&
           (*text.data != '0' || text.size == 1) && str_to_u64(text, key);
}

int sample_name_compare(struct str a, struct str b, uint32_t flags)
{
    uint64_t a_key;
    uint64_t b_key;
    bool a_is_key = flags & PK_SAMPLE_MD5 && sample_text_is_key(a, flags, &a_key);
    bool b_is_key = flags & PK_SAMPLE_MD5 && sample_text_is_key(b, flags, &b_key);
    if (a_is_key && b_is_key)
        return COMPARE(a_key, b_key);
    return a_is_key || b_is_key ? b_is_key - a_is_key : str_compare(a, b);
}

static name_id find_text(const pk_sample_profile *profile, struct str text)
{
    for (size_t low = 0, high = profile->name_count; low < high;) {
        size_t middle = (low + high) / 2;
        int order = sample_name_compare(profile->names[middle], text, profile->flags);
        if (!order)
            return (name_id)middle;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return NO_NAME;
}

name_id sample_find_name(const pk_sample_profile *profile, struct str text)
{
    name_id name = find_text(profile, text);
    if (name != NO_NAME)
        return name;
    char digits[MAX_DECIMAL_SIZE];
    const char *end = put_decimal(digits, md5_key(text));
    return find_text(profile, (struct str){digits, (size_t)(end - digits)});
}

int sample_function_compare(const struct sample_function *a, const struct sample_function *b)
{
    if (!a->frame_count && !b->frame_count)
        return COMPARE(a->node.name, b->node.name);
    for (size_t i = 0; i < MIN(a->frame_count, b->frame_count); i++) {
        if (a->frames[i].name != b->frames[i].name)
            return COMPARE(a->frames[i].name, b->frames[i].name);
        if (a->frames[i].site != b->frames[i].site)
            return COMPARE(a->frames[i].site, b->frames[i].site);
    }
    return COMPARE(a->frame_count, b->frame_count);
}

uint32_t sample_function_hash(const struct sample_function *function)
{
    uint64_t hash = hash_u64(function->node.name);
    for (size_t i = 0; i < function->frame_count; i++)
        hash = hash_pair(hash + function->frames[i].name, function->frames[i].site);
    return (uint32_t)hash;
}

static int by_function(const void *a, const void *b)
{
    return sample_function_compare(a, b);
}

struct sample_function *sample_find_function(const sample_functions *functions,
                                             const struct sample_function *key)
{
    if (!functions->count)
        return NULL;
    return bsearch(key, functions->items, functions->count, sizeof *key, by_function);
}

pk_error *sample_order_by_total(const sample_functions *functions, uint32_t **order)
{
    AUTO_FREE struct keyed *totals = NEW_ARRAY(struct keyed, functions->count);
    TRY_ALLOC(totals);
    for (size_t i = 0; i < functions->count; i++)
        totals[i] = (struct keyed){~functions->items[i].node.total, i};
    TRY_ALLOC(sort_keyed(totals, functions->count));
    TRY_ALLOC(*order = NEW_ARRAY(uint32_t, functions->count));
    for (size_t i = 0; i < functions->count; i++)
        (*order)[i] = (uint32_t)totals[i].value;
    return NULL;
}

void sample_render_loc(struct buffer *to, sample_loc loc)
{
    char *at = buffer_space(to, MAX_SAMPLE_LOC_SIZE);
    if (at)
        buffer_advance(to, put_sample_loc(at, loc));
}

void sample_render_function_name(struct buffer *to, const struct str *names,
                                 const struct sample_function *function)
{
    for (size_t i = 0; i + 1 < function->frame_count; i++) {
        buffer_str(to, names[function->frames[i].name]);
        buffer_char(to, ':');
        sample_render_loc(to, function->frames[i].site);
        buffer_str(to, STR(" @ "));
    }
    buffer_str(to, names[function->node.name]);
}

static int by_falling_count(const void *left, const void *right)
{
    const struct sample_record *a = left;
    const struct sample_record *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->name, b->name);
}

bool sample_calls_by_count(const pk_sample_node *node, size_t line, sample_records *calls)
{
    calls->count = 0;
    for (size_t i = line + 1; i < node->record_count && node->records[i].kind == PK_SAMPLE_CALL;
         i++)
        if (!vec_push(calls, node->records[i]))
            return false;
    if (calls->count > 1)
        qsort(calls->items, calls->count, sizeof *calls->items, by_falling_count);
    return true;
}
