/* An instrumentation profile calls a static function "FILE;NAME", and a sample profile "NAME". */
#include "ops/supplement/targets.h"

#include "base/md5.h"

#include <strings.h>

/* -funique-internal-linkage-names puts this, and the MD5 of the file's name, after a symbol. */
#define UNIQUE_MARK ".__uniq."

struct candidates {
    struct names names;
    VEC(uint32_t) records; /* by name */
    struct arena arena;
};

static void candidates_free(struct candidates *candidates)
{
    names_free(&candidates->names);
    vec_free(&candidates->records);
    arena_free(&candidates->arena);
}

static size_t find_unique_mark(struct str name)
{
    const char *mark =
        name.size ? memmem(name.data, name.size, UNIQUE_MARK, strlen(UNIQUE_MARK)) : NULL;
    return mark ? (size_t)(mark - name.data) : name.size;
}

static bool has_unique_names(const pk_sample_profile *samples)
{
    for (size_t i = 0; i < samples->functions.count; i++)
        if (sample_has_uniq_suffix(samples->names[samples->functions.items[i].node.name]))
            return true;
    return false;
}

static void append_unique_suffix(struct buffer *to, struct str file)
{
    uint8_t digest[16];
    md5_digest(file, digest);
    uint128 number = 0;
    for (size_t i = 0; i < sizeof digest; i++)
        number = number << 8 | digest[i];
    char digits[40];
    size_t start = sizeof digits;
    do
        digits[--start] = (char)('0' + (int)(number % 10));
    while (number /= 10);
    buffer_c_str(to, UNIQUE_MARK);
    buffer_bytes(to, digits + start, sizeof digits - start);
}

/* The endings by which LLVM knows a source file. */
static bool is_source_file(struct str file)
{
    static const char *const endings[] = {".cpp", "cc", ".c", ".hpp", ".h"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t size = strlen(endings[i]);
        if (file.size >= size && strncasecmp(file.data + file.size - size, endings[i], size) == 0)
            return true;
    }
    return false;
}

static pk_error *add_static(struct candidates *statics, struct str name, uint32_t record,
                            bool unique_names, struct buffer *scratch)
{
    struct str file = str_take_until(&name, ';');
    if (!name.size || !is_source_file(file))
        return NULL;
    size_t mark = find_unique_mark(name);
    scratch->size = 0;
    buffer_str(scratch, unique_names ? name : str_before(name, mark));
    if (unique_names && mark == name.size)
        append_unique_suffix(scratch, file);
    TRY(buffer_check(scratch));
    name_id id;
    TRY(names_intern(&statics->names, buffer_text(scratch), md5_key(buffer_text(scratch)),
                     &statics->arena, &id));
    if (id < statics->records.count)
        statics->records.items[id] = AMBIGUOUS_TARGET;
    else
        TRY_ALLOC(vec_push(&statics->records, record));
    return NULL;
}

/* A merged profile keeps the records of one name together. */
static bool is_only_record(const pk_instr_profile *profile, size_t i)
{
    const struct instr_record *records = profile->records.items;
    return (!i || records[i - 1].name != records[i].name) &&
           (i + 1 == profile->records.count || records[i + 1].name != records[i].name);
}

pk_error *find_targets(const pk_env *env, const pk_instr_profile *profile,
                       const pk_sample_profile *samples, uint32_t **targets)
{
    SCOPED(candidates_free) struct candidates statics = {0};
    SCOPED(buffer_free) struct buffer scratch = {0};
    AUTO_FREE name_id *static_names = NULL;
    AUTO_FREE uint32_t *record_of_name = NEW_ARRAY(uint32_t, instr_names(profile).count);
    TRY_ALLOC(record_of_name);
    memset(record_of_name, 0xff, instr_names(profile).count * sizeof *record_of_name);
    bool unique_names = has_unique_names(samples);
    for (uint32_t i = 0; i < profile->records.count; i++) {
        if (!is_only_record(profile, i))
            continue;
        name_id name = profile->records.items[i].name;
        record_of_name[name] = i;
        TRY(add_static(&statics, instr_name(profile, name), i, unique_names, &scratch));
    }
    TRY(match_names(env, sample_names(samples), instr_names(profile), targets));
    TRY(match_names(env, sample_names(samples), name_list_of(&statics.names), &static_names));
    for (size_t i = 0; i < samples->name_count; i++) {
        uint32_t *target = &(*targets)[i];
        if (*target != NO_NAME)
            *target = record_of_name[*target];
        if (*target == NO_INDEX && static_names[i] < statics.records.count)
            *target = statics.records.items[static_names[i]];
    }
    return NULL;
}
