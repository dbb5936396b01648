/*
 * A body is all ULEB128 numbers:
 *
 *     scope count, then each scope's index into the unit's paths
 *     expression count, then two operands for each
 *     for each scope: region count, then for each region
 *         head                  an operand for code; else 4 | scope << 3 for an expansion,
 *                               or kind << 3, followed by
 *                                   branch:     true operand, false operand
 *                                   condition:  those two, id + 1, next if true + 1, next if false
 * + 1 decision:   place in the bitmap, condition count line less that of the region before, column,
 * further lines, end column
 *
 * An operand is index << 2 | tag: 0 zero, 1 counter, 2 subtraction, 3 addition. So it is the users
 * of an expression that tell its operator. Bit 31 of the end column marks a gap, and two columns of
 * 0 mean whole lines.
 */
#include "formats/coverage/body.h"

#include "formats/coverage/decisions.h"

enum { TAG_ZERO, TAG_COUNTER, TAG_SUBTRACT, TAG_ADD, TAG_BITS = 2, TAG_MASK = 3 };
enum { EXPANSION_BIT = 4, KIND_SHIFT = 3, MIN_REGION_SIZE = 5 };
#define GAP_BIT (UINT32_C(1) << 31)

enum expression_state { UNSEEN, WAITING, ORDERED };

struct expression {
    uint32_t operands[2];
    enum expression_state state;
};

/* Reads with a sticky fault, like a cursor, but for the one kind of number that a body has. */
struct reader {
    const uint8_t *next, *end;
    const char *fault;
};

struct decoding {
    struct body_decoder *decoder;
    struct cov_body body;
    struct cov_scope *scopes;
    struct scope_link *links;
    const char *fault;
};

/* What resolving the expansions needs of a scope. */
struct scope_link {
    uint32_t parent;
    uint32_t first_value, first_expanded; /* of its first region of any kind; NO_INDEX if none */
    uint32_t depth;                       /* 0 until it is linked */
};

static ALWAYS_INLINE uint32_t take_number(struct reader *reader)
{
    if (LIKELY(reader->next != reader->end && *reader->next < 0x80))
        return *reader->next++;
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 35 && reader->next != reader->end; shift += 7) {
        uint8_t byte = *reader->next++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80 && value <= UINT32_MAX)
            return (uint32_t)value;
    }
    reader->fault = "it is cut short, or a number in it is too large";
    reader->next = reader->end;
    return 0;
}

static ALWAYS_INLINE uint32_t take_count(struct reader *reader, size_t least_item_size)
{
    uint32_t count = take_number(reader);
    if (LIKELY(count * least_item_size <= (size_t)(reader->end - reader->next) && count < 1U << 28))
        return count;
    reader->fault = "a count in it is larger than the record";
    return 0;
}

static struct reader reader_over(struct str bytes)
{
    return (struct reader){(const uint8_t *)bytes.data, (const uint8_t *)bytes.data + bytes.size,
                           NULL};
}

pk_error *body_split(struct str bytes, const uint32_t *unit_paths, size_t unit_path_count,
                     path_ids *paths, struct encoded_body *body)
{
    struct reader reader = reader_over(bytes);
    uint32_t count = take_count(&reader, 1);
    *body = (struct encoded_body){.rest = STR("")};
    TRY_ALLOC(vec_reserve(paths, count));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t index = take_number(&reader);
        if (index >= unit_path_count || reader.fault)
            return NULL;
        paths->items[i] = unit_paths[index];
    }
    *body = (struct encoded_body){
        paths->items, {(const char *)reader.next, (size_t)(reader.end - reader.next)}, count};
    return NULL;
}

bool body_is_never_entered(const struct encoded_body *body)
{
    struct reader reader = reader_over(body->rest);
    return !take_number(&reader) && take_number(&reader) && !take_number(&reader) && !reader.fault;
}

void body_decoder_free(struct body_decoder *decoder)
{
    vec_free(&decoder->regions);
    vec_free(&decoder->branches);
    vec_free(&decoder->steps);
    vec_free(&decoder->expressions);
    vec_free(&decoder->stack);
    vec_free(&decoder->links);
    vec_free(&decoder->events);
}

/* The index of an operand's value, or NO_INDEX for an expression that has no step yet. */
static ALWAYS_INLINE uint32_t known_value(struct decoding *job, uint32_t operand)
{
    uint32_t index = operand >> TAG_BITS;
    if ((operand & TAG_MASK) == TAG_ZERO)
        return 0;
    if ((operand & TAG_MASK) == TAG_COUNTER) {
        job->body.counter_count = MAX(job->body.counter_count, index + 1);
        return job->body.first_counter + index;
    }
    if (UNLIKELY(index >= job->decoder->expressions.count)) {
        job->fault = "it names an expression that it does not have";
        return 0;
    }
    return job->decoder->expressions.items[index].state == ORDERED ? index + 1 : NO_INDEX;
}

/* Gives steps to an expression and to all that it needs, operands first. */
static uint32_t order_expression(struct decoding *job, uint32_t root)
{
    struct body_decoder *decoder = job->decoder;
    uint32_t *stack = decoder->stack.items;
    size_t depth = 0;
    for (stack[depth++] = root; depth && !job->fault;) {
        uint32_t operand = stack[depth - 1];
        struct expression *expression = &decoder->expressions.items[operand >> TAG_BITS];
        uint32_t left = known_value(job, expression->operands[0]);
        uint32_t right = known_value(job, expression->operands[1]);
        expression->state = WAITING;
        if (left != NO_INDEX && right != NO_INDEX) {
            decoder->steps.items[decoder->steps.count++] = (struct cov_step){
                (operand >> TAG_BITS) + 1, left, right, (operand & TAG_MASK) == TAG_SUBTRACT};
            expression->state = ORDERED;
            depth--;
            continue;
        }
        uint32_t needed = expression->operands[left != NO_INDEX];
        if (decoder->expressions.items[needed >> TAG_BITS].state == WAITING)
            job->fault = "an expression in it depends on itself";
        else
            stack[depth++] = needed;
    }
    return (root >> TAG_BITS) + 1;
}

static ALWAYS_INLINE uint32_t value_of(struct decoding *job, uint32_t operand)
{
    uint32_t value = known_value(job, operand);
    return value != NO_INDEX ? value : order_expression(job, operand);
}

static ALWAYS_INLINE pk_error *read_expressions(struct decoding *job, struct reader *reader)
{
    struct body_decoder *decoder = job->decoder;
    uint32_t count = take_count(reader, 2);
    TRY_ALLOC(vec_reserve(&decoder->expressions, count) && vec_reserve(&decoder->steps, count) &&
              vec_reserve(&decoder->stack, count));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t left = take_number(reader);
        decoder->expressions.items[i] = (struct expression){{left, take_number(reader)}, UNSEEN};
    }
    decoder->expressions.count = count;
    job->body.first_counter = count + 1;
    return NULL;
}

/* One region of any kind, as it is read. */
struct entry {
    cov_place start, end;
    uint32_t kind, expanded;
    uint32_t values[2], numbers[3];
};

static ALWAYS_INLINE void read_head(struct decoding *job, struct reader *reader,
                                    struct entry *entry)
{
    uint32_t head = take_number(reader);
    if (head & TAG_MASK) {
        entry->values[0] = value_of(job, head);
        return;
    }
    entry->kind = head & EXPANSION_BIT ? REGION_EXPANSION : head >> KIND_SHIFT;
    if (head & EXPANSION_BIT) {
        entry->expanded = head >> KIND_SHIFT;
        if (entry->expanded >= job->body.scope_count)
            job->fault = "an expansion in it leads nowhere";
    } else if (entry->kind == REGION_BRANCH || entry->kind == REGION_CONDITION) {
        entry->values[0] = value_of(job, take_number(reader));
        entry->values[1] = value_of(job, take_number(reader));
        for (size_t i = 0; entry->kind == REGION_CONDITION && i < 3; i++)
            entry->numbers[i] = take_number(reader);
    } else if (entry->kind == REGION_DECISION) {
        entry->numbers[0] = take_number(reader);
        entry->numbers[1] = take_number(reader);
    } else if (entry->kind != REGION_CODE && entry->kind != REGION_SKIPPED) {
        job->fault = "a region in it is of an unknown kind";
    }
}

static ALWAYS_INLINE void read_range(struct decoding *job, struct reader *reader, uint64_t *line,
                                     struct entry *entry)
{
    *line += take_number(reader);
    uint32_t column = take_number(reader);
    uint64_t end_line = *line + take_number(reader);
    uint32_t end_column = take_number(reader);
    if (end_column & GAP_BIT) {
        entry->kind = REGION_GAP;
        entry->expanded = 0;
        end_column &= ~GAP_BIT;
    }
    if (!column && !end_column) {
        column = 1;
        end_column = UINT32_MAX;
    }
    entry->start = place_at((uint32_t)*line, column);
    entry->end = place_at((uint32_t)end_line, end_column);
    if (UNLIKELY(end_line > MAX_SOURCE_LINES))
        job->fault = "a region in it lies past line 10,000,000";
    else if (UNLIKELY(entry->start > entry->end))
        job->fault = "a region in it ends before it starts";
}

static ALWAYS_INLINE pk_error *read_scope(struct decoding *job, struct reader *reader,
                                          uint32_t scope)
{
    struct body_decoder *decoder = job->decoder;
    uint32_t count = take_count(reader, MIN_REGION_SIZE);
    TRY_ALLOC(vec_reserve(&decoder->regions, count) && vec_reserve(&decoder->branches, count) &&
              vec_reserve(&decoder->events, count));
    job->scopes[scope].first_region = (uint32_t)decoder->regions.count;
    job->scopes[scope].first_branch = (uint32_t)decoder->branches.count;
    uint64_t line = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct entry entry = {.kind = REGION_CODE};
        read_head(job, reader, &entry);
        read_range(job, reader, &line, &entry);
        if (UNLIKELY(job->fault))
            return NULL;
        if (!i) {
            job->links[scope].first_value = entry.values[0];
            job->links[scope].first_expanded =
                entry.kind == REGION_EXPANSION ? entry.expanded : NO_INDEX;
        }
        uint32_t index = (uint32_t)decoder->branches.count;
        if (entry.kind <= REGION_GAP) {
            index = (uint32_t)decoder->regions.count++;
            decoder->regions.items[index] =
                (struct cov_region){entry.start, entry.end, entry.values[0], entry.kind & 7,
                                    entry.expanded & 0x1fffffff};
        } else if (entry.kind != REGION_DECISION) {
            decoder->branches.items[decoder->branches.count++] =
                (struct cov_branch){entry.start,
                                    entry.end,
                                    {entry.values[0], entry.values[1]},
                                    entry.kind == REGION_CONDITION};
        }
        if (entry.kind == REGION_EXPANSION && job->scopes[entry.expanded].site == NO_INDEX) {
            job->scopes[entry.expanded].site = index;
            job->links[entry.expanded].parent = scope;
        }
        if (entry.kind >= REGION_DECISION)
            decoder->events.items[decoder->events.count++] =
                (struct mcdc_event){entry.start,
                                    entry.end,
                                    scope,

                                    entry.kind == REGION_DECISION ? NO_INDEX : index,
                                    {entry.numbers[0], entry.numbers[1], entry.numbers[2]}};
    }
    return NULL;
}

/* Sets a scope's top and trail, after those of its parent. `below` scopes are waiting for it. */
static void link_scope(struct decoding *job, uint32_t index, uint32_t below)
{
    struct cov_scope *scope = &job->scopes[index];
    struct scope_link *link = &job->links[index];
    if (scope->site == NO_INDEX) {
        scope->top = index;
        scope->top_site = NO_INDEX;
        scope->trail = index == job->body.main_scope ? 0 : hash_u64(index);
        link->depth = 1;
        return;
    }
    if (!job->links[link->parent].depth && below < MAX_EXPANSION_DEPTH)
        link_scope(job, link->parent, below + 1);
    uint32_t depth = job->links[link->parent].depth;
    if (!depth || depth >= MAX_EXPANSION_DEPTH) {
        job->fault = "its expansions form a circle, or nest more than 2,000 deep";
        return;
    }
    const struct cov_scope *parent = &job->scopes[link->parent];
    scope->top = parent->top;
    scope->top_site = parent->top_site == NO_INDEX ? scope->site : parent->top_site;
    scope->trail = hash_pair(parent->trail, job->decoder->regions.items[scope->site].start);
    link->depth = depth + 1;
}

/* An expansion counts what the first region of its scope counts, which may be an expansion too. */
static uint32_t first_value(const struct decoding *job, uint32_t scope)
{
    for (size_t hops = 0;
         hops < MAX_EXPANSION_DEPTH && job->links[scope].first_expanded != NO_INDEX; hops++)
        scope = job->links[scope].first_expanded;
    return job->links[scope].first_value;
}

static void link_body(struct decoding *job)
{
    struct cov_body *body = &job->body;
    struct cov_region *regions = job->decoder->regions.items;
    while (body->main_scope < body->scope_count && job->scopes[body->main_scope].site != NO_INDEX)
        body->main_scope++;
    const struct cov_scope *main = &job->scopes[body->main_scope];
    if (body->main_scope == body->scope_count || main[1].first_region == main->first_region) {
        job->fault = "it has no region of code";
        return;
    }
    body->start = regions[main->first_region].start;
    for (uint32_t i = main->first_region; i < main[1].first_region; i++)
        body->end = MAX(body->end, regions[i].end);
    for (uint32_t scope = 0; scope < body->scope_count && !job->fault; scope++)
        if (!job->links[scope].depth)
            link_scope(job, scope, 0);
    for (size_t i = 0; body->scope_count > 1 && i < job->decoder->regions.count; i++)
        if (regions[i].kind == REGION_EXPANSION)
            regions[i].value = first_value(job, regions[i].expanded);
    body->entry_value = regions[0].value;
}

static pk_error *read_body(struct decoding *job, const struct encoded_body *encoded)
{
    struct body_decoder *decoder = job->decoder;
    struct reader reader = reader_over(encoded->rest);
    uint32_t count = encoded->scope_count;
    for (uint32_t i = 0; i < count; i++) {
        job->scopes[i] = (struct cov_scope){.path = encoded->paths[i], .site = NO_INDEX};
        job->links[i] = (struct scope_link){.first_expanded = NO_INDEX};
    }
    TRY(read_expressions(job, &reader));
    for (uint32_t i = 0; i < count && !job->fault; i++)
        TRY(read_scope(job, &reader, i));
    job->scopes[count] = (struct cov_scope){.first_region = (uint32_t)decoder->regions.count,
                                            .first_branch = (uint32_t)decoder->branches.count};
    if (reader.fault)
        job->fault = reader.fault;
    if (!job->fault)
        link_body(job);
    return NULL;
}

#define COPY_ITEMS(arena, vec) arena_copy(arena, (vec)->items, (vec)->count * sizeof *(vec)->items)

pk_error *body_decode(struct body_decoder *decoder, const struct encoded_body *encoded,
                      struct arena *arena, const struct cov_body **body, const char **fault)
{
    decoder->regions.count = decoder->branches.count = decoder->steps.count = 0;
    decoder->expressions.count = decoder->events.count = decoder->links.count = 0;
    struct cov_body *made = ARENA_ARRAY(arena, struct cov_body, 1);
    struct decoding job = {.decoder = decoder, .body.scope_count = encoded->scope_count};
    job.body.scopes = job.scopes = ARENA_ARRAY(arena, struct cov_scope, encoded->scope_count + 1);
    TRY_ALLOC(made && job.scopes && vec_reserve(&decoder->links, encoded->scope_count));
    job.links = decoder->links.items;
    TRY(read_body(&job, encoded));
    *body = NULL;
    *fault = encoded->scope_count ? job.fault : "its list of source files is missing or damaged";
    if (*fault)
        return NULL;
    job.body.step_count = (uint32_t)decoder->steps.count;
    TRY_ALLOC((job.body.regions = COPY_ITEMS(arena, &decoder->regions)) &&
              (job.body.branches = COPY_ITEMS(arena, &decoder->branches)) &&
              (job.body.steps = COPY_ITEMS(arena, &decoder->steps)));
    if (decoder->events.count)
        TRY(assemble_decisions(decoder->events.items, decoder->events.count, arena, &job.body));
    *made = job.body;
    *body = made;
    return NULL;
}
