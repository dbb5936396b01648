#include "ops/sample/merge_losses.h"

#include <inttypes.h>

struct loss {
    const struct sample_addend *addend;
    const char *function;
};

/* There is no table of names yet, so the function is printed through one of its own. */
static pk_error *name_function(struct merge_state state, struct sample_function function,
                               struct arena *arena, const char **name)
{
    AUTO_FREE struct str *names = NEW_ARRAY(struct str, (size_t)function.frame_count + 1);
    AUTO_FREE struct sample_frame *frames = NEW_ARRAY(struct sample_frame, function.frame_count);
    TRY_ALLOC(names && frames);
    for (uint32_t i = 0; i < function.frame_count; i++) {
        names[i] = name_pool_text(state.pool, function.frames[i].name);
        frames[i] = (struct sample_frame){function.frames[i].site, i};
    }
    names[function.frame_count] = name_pool_text(state.pool, function.node.name);
    function.node.name = function.frame_count;
    function.frames = frames;
    SCOPED(buffer_free) struct buffer text = {0};
    sample_render_function_name(&text, names, &function);
    TRY_ALLOC(!text.failed && (*name = arena_string(arena, text.data, text.size)));
    return NULL;
}

static void render_conflict(struct merge_state state, const struct sample_addend *addend,
                            struct buffer *to)
{
    uint64_t checksum = addend->function->node.checksum;
    uint64_t kept = state.sum->profile->functions.items[addend->place].node.checksum;
    const char *first =
        sample_input_path(&state.inputs[state.sum->entries.items[addend->place].first_input]);
    if (checksum && checksum != kept)
        buffer_printf(to,
                      "its checksum %" PRIu64 " differs from %" PRIu64
                      " in %s, so these samples are left out",
                      checksum, kept, first);
    else
        buffer_printf(to,
                      "samples of it or of an inlined callee are left out, as their checksum "
                      "differs from the first; the function was first in %s",
                      first);
    buffer_char(to, '\0');
}

static int by_input_and_name(const void *left, const void *right)
{
    const struct loss *a = left;
    const struct loss *b = right;
    int order = COMPARE(a->addend->input, b->addend->input);
    return order ? order : strcmp(a->function, b->function);
}

pk_error *sample_report_addends(struct loss_listener listener, struct merge_state state,
                                const struct sample_addend *addends, size_t count)
{
    SCOPED(arena_free) struct arena names = {0};
    AUTO_FREE VEC(struct loss) losses = {0};
    for (size_t i = 0; i < count; i++) {
        if (LIKELY(!(addends[i].function->flags & SAMPLE_LOSSES)))
            continue;
        struct loss loss = {.addend = &addends[i]};
        TRY(name_function(state, *addends[i].function, &names, &loss.function));
        TRY_ALLOC(vec_push(&losses, loss));
    }
    if (losses.count)
        qsort(losses.items, losses.count, sizeof *losses.items, by_input_and_name);
    for (size_t i = 0; i < losses.count; i++) {
        const struct sample_addend *addend = losses.items[i].addend;
        SCOPED(buffer_free) struct buffer conflict = {0};
        render_conflict(state, addend, &conflict);
        TRY(buffer_check(&conflict));
        TRY(sample_report_losses(listener, sample_input_path(&state.inputs[addend->input]),
                                 losses.items[i].function, addend->function->flags, conflict.data));
        addend->function->flags &= ~(uint32_t)SAMPLE_LOSSES;
    }
    return NULL;
}
