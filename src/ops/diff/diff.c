/* The listing of changes, as text or JSON. */
#include "base/output.h"
#include "ops/diff/changes.h"
#include "profkit/inspect.h"

#include <inttypes.h>

struct diff {
    struct weights before, after;
    struct changes changes;
    size_t top;
};

static void diff_free(struct diff *diff)
{
    weights_free(&diff->before);
    weights_free(&diff->after);
    changes_free(&diff->changes);
}

static void render_profile(const char *label, const struct weights *weights, struct buffer *to)
{
    buffer_printf(to, "%s: %s, %" PRIu64 " %s in %zu functions\n", label, weights->path,
                  weights->total, weights_unit(weights), weights->covered);
}

static void render_section(const struct diff *diff, enum change_status status, struct buffer *to)
{
    size_t count = diff->changes.counts[status];
    size_t left = MIN(count, diff->top);
    buffer_printf(to, "\n%s: %zu", change_status_name(status), count);
    if (left < count)
        buffer_printf(to, ", of which the first %zu", left);
    buffer_c_str(to, "\n   Points   Before      Now  Function\n");
    for (const struct change *change = diff->changes.list.items; left; change++) {
        if (change->status != status)
            continue;
        buffer_printf(to, "  %+7.2f  %6.2f%%  %6.2f%%  ",
                      (change->new_share - change->old_share) * 100, change->old_share * 100,
                      change->new_share * 100);
        render_readable_name(change->symbol, to);
        buffer_char(to, '\n');
        left--;
    }
}

static void render_text(const struct diff *diff, struct buffer *to)
{
    render_profile("old", &diff->before, to);
    render_profile("new", &diff->after, to);
    if (diff->changes.list.count)
        buffer_printf(to, "%.2f%% of the weight moved between functions.\n",
                      diff->changes.moved * 100);
    else
        buffer_c_str(to, "Every function has the same share as before.\n");
    for (enum change_status status = CHANGE_HOTTER; status < CHANGE_STATUSES; status++)
        if (diff->changes.counts[status])
            render_section(diff, status, to);
}

static void render_json(const struct diff *diff, struct buffer *to)
{
    struct json json = {.to = to};
    json_object(&json, NULL);
    json_object(&json, "old");
    weights_render_json(&diff->before, &json);
    json_end_object(&json);
    json_object(&json, "new");
    weights_render_json(&diff->after, &json);
    json_end_object(&json);
    json_real(&json, "moved_share", diff->changes.moved);
    json_object(&json, "counts");
    for (enum change_status status = CHANGE_HOTTER; status < CHANGE_STATUSES; status++)
        json_u64(&json, change_status_name(status), diff->changes.counts[status]);
    json_end_object(&json);
    json_array(&json, "changes");
    size_t listed[CHANGE_STATUSES] = {0};
    for (size_t i = 0; i < diff->changes.list.count; i++) {
        const struct change *change = &diff->changes.list.items[i];
        if (listed[change->status]++ >= diff->top)
            continue;
        json_object(&json, NULL);
        render_json_name(change->symbol, &json);
        change_render_json(change, &json);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    buffer_char(to, '\n');
}

pk_error *pk_diff(const pk_env *env, const pk_input *before, const pk_input *after,
                  const pk_diff_options *options, pk_output *output)
{
    pk_diff_options own = {0};
    TRY(options_load(&own, sizeof own, options));
    SCOPED(diff_free) struct diff diff = {.top = own.top ? own.top : SIZE_MAX};
    TRY(weights_load(env, before, &diff.before));
    TRY(weights_load_like(env, after, &diff.before, &diff.after));
    TRY(changes_find(env, &diff.before, &diff.after, &diff.changes));
    SCOPED(buffer_free) struct buffer text = {0};
    (own.json ? render_json : render_text)(&diff, &text);
    return output_drain(output, &text);
}
