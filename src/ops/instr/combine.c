#include "ops/instr/combine.h"

/* One function being put together. */
struct function {
    struct combiner *combiner;
    struct instr_record record;
    struct origin origin;
    struct origin bitmap_origin, site_origins[PK_VALUE_KINDS];
    bool overflowed, repeats_a_size;
};

static int compare_shapes(const struct instr_record *a, const struct instr_record *b)
{
    const uint64_t fields[2][4] = {{a->hash, a->counter_count, a->bitmap_size, instr_is_pseudo(a)},
                                   {b->hash, b->counter_count, b->bitmap_size, instr_is_pseudo(b)}};
    int order = memcmp(fields[0], fields[1], sizeof fields[0]);
    return order ? order : memcmp(a->site_counts, b->site_counts, sizeof a->site_counts);
}

static int by_shape_then_origin(const void *left, const void *right)
{
    const struct contribution *a = left;
    const struct contribution *b = right;
    int order = compare_shapes(&a->record, &b->record);
    return order ? order : COMPARE(a->total->origin.first, b->total->origin.first);
}

static int by_hash_then_arrival(const void *left, const void *right)
{
    const struct contribution *a = left;
    const struct contribution *b = right;
    if (a->record.hash != b->record.hash)
        return COMPARE(a->record.hash, b->record.hash);
    if (a->precedence != b->precedence)
        return COMPARE(b->precedence, a->precedence);
    return a->shape_first != b->shape_first
               ? COMPARE(a->shape_first, b->shape_first)
               : COMPARE(a->total->origin.first, b->total->origin.first);
}

/* Brings each hash's contributions together, and within it each shape's, earliest first. */
static void arrange(struct contribution *items, size_t count, bool prefers_more_counters)
{
    qsort(items, count, sizeof *items, by_shape_then_origin);
    for (size_t i = 0; i < count; i++) {
        bool continues = i && compare_shapes(&items[i - 1].record, &items[i].record) == 0;
        items[i].shape_first = continues ? items[i - 1].shape_first : items[i].total->origin.first;
        items[i].precedence = prefers_more_counters ? items[i].record.counter_count : 0;
    }
    qsort(items, count, sizeof *items, by_hash_then_arrival);
}

static pk_error *note_loss(struct function *function, enum loss_kind kind, struct origin kept,
                           struct origin other, uint32_t kept_size, uint32_t other_size)
{
    TRY_ALLOC(vec_push(&function->combiner->losses, (struct loss){kind, function->record.name, kept,
                                                                  other, kept_size, other_size}));
    return NULL;
}

/*
 * A bitmap or a kind of site that the function lacks so far is taken over; any other size is not.
 */
static pk_error *reconcile(struct function *function, const struct instr_record *shape,
                           struct origin origin)
{
    struct instr_record *record = &function->record;
    if (record->bitmap_size != shape->bitmap_size)
        TRY(note_loss(function, LOST_BITMAP, function->bitmap_origin, origin, record->bitmap_size,
                      shape->bitmap_size));
    if (!record->bitmap_size && shape->bitmap_size) {
        TRY_ALLOC(record->bitmap =
                      ARENA_ZEROED(&function->combiner->arena, uint8_t, shape->bitmap_size));
        record->bitmap_size = shape->bitmap_size;
        function->bitmap_origin = origin;
    }
    for (size_t kind = 0; kind < PK_VALUE_KINDS; kind++) {
        if (record->site_counts[kind] == shape->site_counts[kind])
            continue;
        TRY(note_loss(function, SITES_DIFFER, function->site_origins[kind], origin,
                      record->site_counts[kind], shape->site_counts[kind]));
        if (!record->site_counts[kind]) {
            record->site_counts[kind] = shape->site_counts[kind];
            function->site_origins[kind] = origin;
        }
    }
    return NULL;
}

static pk_error *add_contribution(struct function *function,
                                  const struct contribution *contribution)
{
    const struct total *total = contribution->total;
    struct instr_record *record = &function->record;
    function->overflowed |=
        counters_add(record->counters, &contribution->record, 1) || total->overflowed;
    function->repeats_a_size |= total->repeats_a_size;
    for (size_t i = 0;
         record->bitmap_size == contribution->record.bitmap_size && i < record->bitmap_size; i++)
        record->bitmap[i] |= contribution->record.bitmap[i];
    for (uint32_t next = total->first_value; next != NO_INDEX;) {
        const struct total_value *stored = &contribution->values[next];
        struct placed_value placed = {stored->value, stored->position};
        next = stored->next;
        if (record->site_counts[placed.value.kind] !=
            contribution->record.site_counts[placed.value.kind])
            continue;
        if (instr_value_is_name(placed.value.kind))
            placed.value.value = new_key(function->combiner->renaming, placed.value.value);
        TRY_ALLOC(vec_push(&function->combiner->values, placed));
    }
    return NULL;
}

static int compare_sites(const pk_value *a, const pk_value *b)
{
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->site, b->site);
}

static int by_site_then_value(const void *left, const void *right)
{
    const pk_value *a = &((const struct placed_value *)left)->value;
    const pk_value *b = &((const struct placed_value *)right)->value;
    int order = compare_sites(a, b);
    return order ? order : COMPARE(a->value, b->value);
}

static int by_site_then_falling_count(const void *left, const void *right)
{
    const struct placed_value *a = left;
    const struct placed_value *b = right;
    int order = compare_sites(&a->value, &b->value);
    if (order)
        return order;
    return a->value.count != b->value.count ? COMPARE(b->value.count, a->value.count)
                                            : COMPARE(a->position, b->position);
}

static size_t sum_equal_values(struct function *function, struct placed_value *values, size_t count)
{
    qsort(values, count, sizeof *values, by_site_then_value);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept && !is_unknown_target(&values[i].value) &&
            by_site_then_value(&values[kept - 1], &values[i]) == 0) {
            struct placed_value *sum = &values[kept - 1];
            function->overflowed |= values[i].value.count > UINT64_MAX - sum->value.count;
            sum->value.count = saturating_add(sum->value.count, values[i].value.count);
            if (function->origin.records == 1)
                sum->position = MIN(sum->position, values[i].position);
            continue;
        }
        values[kept] = values[i];
        /* Equal counts keep their order in a function that occurs once, and else go by value. */
        if (function->origin.records > 1)
            values[kept].position = (uint32_t)kept;
        kept++;
    }
    return kept;
}

static pk_error *finish_values(struct function *function)
{
    struct placed_value *values = function->combiner->values.items;
    size_t count = sum_equal_values(function, values, function->combiner->values.count);
    qsort(values, count, sizeof *values, by_site_then_falling_count);
    struct instr_record *record = &function->record;
    TRY_ALLOC(record->values = ARENA_ARRAY(&function->combiner->arena, pk_value, count));
    for (size_t i = 0; i < count; i++)
        if (i < MAX_SITE_VALUES ||
            compare_sites(&values[i - MAX_SITE_VALUES].value, &values[i].value))
            record->values[record->value_count++] = values[i].value;
    return NULL;
}

static pk_error *start_function(struct function *function, name_id name,
                                const struct instr_record *shape, struct origin origin)
{
    struct arena *arena = &function->combiner->arena;
    function->record = *shape;
    function->record.name = name;
    function->bitmap_origin = function->site_origins[0] = function->site_origins[1] =
        function->site_origins[2] = origin;
    TRY_ALLOC(function->record.counters = ARENA_ZEROED(arena, uint64_t, shape->counter_count));
    if (shape->bitmap_size)
        TRY_ALLOC(function->record.bitmap = ARENA_ZEROED(arena, uint8_t, shape->bitmap_size));
    return NULL;
}

static pk_error *combine_hash(struct combiner *combiner, name_id name,
                              const struct contribution *items, size_t count)
{
    struct function function = {.combiner = combiner, .origin = NO_ORIGIN};
    combiner->values.count = 0;
    for (size_t start = 0, end; start < count; start = end) {
        struct origin origin = NO_ORIGIN;
        for (end = start; end < count && items[end].shape_first == items[start].shape_first; end++)
            origin_combine(&origin, items[end].total->origin);
        const struct instr_record *shape = &items[start].record;
        if (start && (shape->counter_count != function.record.counter_count ||
                      instr_is_pseudo(shape) != instr_is_pseudo(&function.record))) {
            TRY(note_loss(&function, LOST_COUNTERS, function.origin, origin,
                          function.record.counter_count, shape->counter_count));
            continue;
        }
        TRY(start ? reconcile(&function, shape, origin)
                  : start_function(&function, name, shape, origin));
        origin_combine(&function.origin, origin);
        for (size_t i = start; i < end; i++)
            TRY(add_contribution(&function, &items[i]));
    }
    if (combiner->values.count)
        TRY(finish_values(&function));
    if (function.overflowed)
        TRY(note_loss(&function, SATURATED, function.origin, function.origin, 0, 0));
    if (function.repeats_a_size)
        TRY(note_loss(&function, REPEATED_SIZE, function.origin, function.origin, 0, 0));
    TRY_ALLOC(vec_push(&combiner->records, function.record));
    return NULL;
}

pk_error *combine_name(struct combiner *combiner, name_id name)
{
    struct contribution *items = combiner->contributions.items;
    size_t count = combiner->contributions.count;
    arrange(items, count, combiner->prefers_more_counters);
    if (LIKELY(items[0].record.hash == items[count - 1].record.hash))
        return combine_hash(combiner, name, items, count);

    combiner->order.count = 0;
    for (size_t i = 0; i < count; i++)
        if (!i || items[i].record.hash != items[i - 1].record.hash)
            TRY_ALLOC(vec_push(&combiner->order, (struct keyed){items[i].shape_first, i}));
    TRY_ALLOC(sort_keyed(combiner->order.items, combiner->order.count));
    for (size_t i = 0; i < combiner->order.count; i++) {
        size_t start = combiner->order.items[i].value;
        size_t end = start;
        while (end < count && items[end].record.hash == items[start].record.hash)
            end++;
        TRY(combine_hash(combiner, name, items + start, end - start));
    }
    return NULL;
}

void combiner_free(struct combiner *combiner)
{
    vec_free(&combiner->contributions);
    vec_free(&combiner->records);
    vec_free(&combiner->losses);
    vec_free(&combiner->values);
    vec_free(&combiner->order);
    arena_free(&combiner->arena);
}
