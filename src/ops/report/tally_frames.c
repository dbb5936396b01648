/* Functions with one outermost frame stand together, so each task has whole trees of the graph. */
#include "base/parallel.h"
#include "ops/report/tallies.h"

/* The graph is drawn by recursion in the browser. */
enum { MAX_FRAME_DEPTH = 200 };

struct frame {
    uint64_t weight;
    uint32_t parent, depth; /* NO_INDEX at depth 1 */
    name_id name;
};

struct forest {
    VEC(struct frame) frames;
    struct u64_map numbers; /* by parent and name */
    row_list rows;
};

struct tallying {
    const sample_functions *functions;
    struct leaders *leaders;
};

static void forest_free(struct forest *forest)
{
    vec_free(&forest->frames);
    u64_map_free(&forest->numbers);
    vec_free(&forest->rows);
}

static pk_error *find_frame(struct forest *forest, uint32_t parent, name_id name, uint32_t *index)
{
    TRY(number_pair(&forest->numbers, parent, name, index));
    uint32_t depth = parent == NO_INDEX ? 1 : forest->frames.items[parent].depth + 1;
    if (*index == forest->frames.count)
        TRY_ALLOC(vec_push(&forest->frames, (struct frame){0, parent, depth, name}));
    return NULL;
}

static void add_weight(struct frame *frame, uint64_t weight)
{
    frame->weight = saturating_add(frame->weight, weight);
}

static pk_error *add_tree(struct forest *forest, uint32_t parent, const pk_sample_node *node)
{
    uint32_t frame;
    TRY(find_frame(forest, parent, node->name, &frame));
    add_weight(&forest->frames.items[frame], own_weight(node));
    for (uint32_t i = 0; i < node->inlinee_count; i++)
        if (!is_counted_elsewhere(&node->inlinees[i]))
            TRY(add_tree(forest, frame, &node->inlinees[i]));
    return NULL;
}

static pk_error *add_function(struct forest *forest, const struct sample_function *function)
{
    uint32_t parent = NO_INDEX;
    for (uint32_t caller = 0; caller + 1 < function->frame_count; caller++)
        TRY(find_frame(forest, parent, function->frames[caller].name, &parent));
    return add_tree(forest, parent, &function->node);
}

static pk_error *offer_frames(struct forest *forest, uint64_t first_id, struct leaders *leaders)
{
    size_t total = 0;
    for (size_t i = forest->frames.count; i--;) {
        struct frame frame = forest->frames.items[i];
        if (frame.parent != NO_INDEX)
            add_weight(&forest->frames.items[frame.parent], frame.weight);
        total += frame.weight != 0;
        if (frame.weight < leaders->least || frame.depth > MAX_FRAME_DEPTH)
            continue;
        uint64_t parent = frame.parent == NO_INDEX ? NO_PARENT : first_id + frame.parent;
        TRY_ALLOC(vec_push(&forest->rows,
                           (struct row){frame.weight, first_id + i, frame.name, .parent = parent}));
    }
    return leaders_offer(leaders, &forest->rows, total);
}

static name_id root_of(const struct sample_function *function)
{
    return function->frame_count ? function->frames[0].name : function->node.name;
}

static bool continues_tree(const sample_functions *functions, size_t i)
{
    return i && i < functions->count &&
           root_of(&functions->items[i]) == root_of(&functions->items[i - 1]);
}

/* Takes the trees that start in the range. */
static pk_error *tally_trees(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct tallying *job = context;
    while (begin < end && continues_tree(job->functions, begin))
        begin++;
    if (begin == end)
        return NULL;
    SCOPED(forest_free) struct forest forest = {0};
    for (size_t i = begin; i < end || continues_tree(job->functions, i); i++)
        TRY(add_function(&forest, &job->functions->items[i]));
    return offer_frames(&forest, (uint64_t)begin << 32, job->leaders);
}

static pk_error *offer_functions(const struct weights *weights, struct leaders *leaders)
{
    AUTO_FREE row_list rows = {0};
    for (size_t rank = 0; rank < MIN(weights->covered, leaders->limit); rank++) {
        name_id name = weights_ranked(weights, rank);
        TRY_ALLOC(vec_push(
            &rows, (struct row){weights->of[name].weight, rank, name, .parent = NO_PARENT}));
    }
    return leaders_offer(leaders, &rows, weights->covered);
}

pk_error *tally_frames(const pk_env *env, const struct weights *weights, struct leaders *frames)
{
    if (weights->samples)
        TRY(parallel_ranges(env, weights->samples->functions.count, SAMPLE_GRAIN, tally_trees,
                            &(struct tallying){&weights->samples->functions, frames}));
    else
        TRY(offer_functions(weights, frames));
    leaders_sort(frames);
    return NULL;
}
