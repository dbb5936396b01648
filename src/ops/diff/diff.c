/* The listing of changes, as text or JSON. */
#include "base/output.h"
#include "ops/diff/changes.h"
#include "profkit/inspect.h"

#include <inttypes.h>

enum { ROWS_PER_CHUNK = 512 };

struct diff {
    struct weights before, after;
    struct changes changes;
    size_t top;
    VEC(const struct change *) rows; /* those being listed */
};

static void diff_free(struct diff *diff)
{
    weights_free(&diff->before);
    weights_free(&diff->after);
    changes_free(&diff->changes);
    vec_free(&diff->rows);
}

static void render_profile(const char *label, const struct weights *weights, struct buffer *to)
{
    buffer_printf(to, "%s: %s, %" PRIu64 " %s in %zu functions\n", label, weights->path,
                  weights->total, weights_unit(weights), weights->covered);
}

/* Among the first `count` changes, the first of each status, or of only one. */
static pk_error *choose_rows(struct diff *diff, size_t count, enum change_status only,
                             size_t seen[CHANGE_STATUSES])
{
    diff->rows.count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct change *change = &diff->changes.list.items[i];
        if ((only == CHANGE_STATUSES || change->status == only) &&
            seen[change->status]++ < diff->top)
            TRY_ALLOC(vec_push(&diff->rows, change));
    }
    return NULL;
}

static pk_error *render_text_rows(void *context, size_t begin, size_t end, unsigned worker,
                                  struct buffer *to)
{
    const struct diff *diff = context;
    for (size_t i = begin; i < end; i++) {
        const struct change *change = diff->rows.items[i];
        buffer_printf(to, "  %+7.2f  %6.2f%%  %6.2f%%  ",
                      (change->new_share - change->old_share) * 100, change->old_share * 100,
                      change->new_share * 100);
        render_readable_name(change->symbol, to);
        buffer_char(to, '\n');
    }
    return NULL;
}

static pk_error *write_section(const pk_env *env, struct diff *diff, enum change_status status,
                               pk_output *output)
{
    SCOPED(buffer_free) struct buffer text = {0};
    size_t seen[CHANGE_STATUSES] = {0};
    TRY(choose_rows(diff, diff->changes.visible, status, seen));
    size_t count = seen[status];
    if (!count)
        return NULL;
    buffer_printf(&text, "\n%s: %zu", change_status_name(status), count);
    if (diff->rows.count < count)
        buffer_printf(&text, ", of which the first %zu", diff->rows.count);
    buffer_c_str(&text, "\n   Points   Before      Now  Function\n");
    TRY(output_drain(output, &text));
    return output_render(env, output, diff->rows.count, ROWS_PER_CHUNK, render_text_rows, diff);
}

static pk_error *write_text(const pk_env *env, struct diff *diff, pk_output *output)
{
    SCOPED(buffer_free) struct buffer text = {0};
    render_profile("old", &diff->before, &text);
    render_profile("new", &diff->after, &text);
    if (diff->changes.list.count)
        buffer_printf(&text, "%.2f%% of the weight moved between functions.\n",
                      diff->changes.moved * 100);
    else
        buffer_c_str(&text, "Every function has the same share as before.\n");
    if (diff->changes.changed_code >= LEAST_VISIBLE_SHARE)
        buffer_printf(&text,
                      "%.2f%% of the old weight is in changed functions, whose old counts no "
                      "longer fit their code.\n",
                      diff->changes.changed_code * 100);
    TRY(output_drain(output, &text));
    for (enum change_status status = 0; status < CHANGE_STATUSES; status++)
        TRY(write_section(env, diff, status, output));
    size_t small = diff->changes.list.count - diff->changes.visible;
    if (small)
        buffer_printf(&text, "\nNot listed: %zu change%s of under 0.005 points.\n", small,
                      small == 1 ? "" : "s");
    return output_drain(output, &text);
}

static pk_error *render_json_rows(void *context, size_t begin, size_t end, unsigned worker,
                                  struct buffer *to)
{
    const struct diff *diff = context;
    struct json json = {.to = to, .depth = 2, .has_items = begin > 0};
    for (size_t i = begin; i < end; i++) {
        json_object(&json, NULL);
        render_json_name(diff->rows.items[i]->symbol, &json);
        change_render_json(diff->rows.items[i], &json);
        json_end_object(&json);
    }
    return NULL;
}

static pk_error *write_json(const pk_env *env, struct diff *diff, pk_output *output)
{
    SCOPED(buffer_free) struct buffer text = {0};
    struct json json = {.to = &text};
    json_object(&json, NULL);
    json_object(&json, "old");
    weights_render_json(&diff->before, &json);
    json_end_object(&json);
    json_object(&json, "new");
    weights_render_json(&diff->after, &json);
    json_end_object(&json);
    json_real(&json, "moved_share", diff->changes.moved);
    json_real(&json, "changed_share", diff->changes.changed_code);
    json_object(&json, "counts");
    for (enum change_status status = 0; status < CHANGE_STATUSES; status++)
        json_u64(&json, change_status_name(status), diff->changes.counts[status]);
    json_end_object(&json);
    json_array(&json, "changes");
    TRY(output_drain(output, &text));
    TRY(choose_rows(diff, diff->changes.list.count, CHANGE_STATUSES, (size_t[CHANGE_STATUSES]){0}));
    TRY(output_render(env, output, diff->rows.count, ROWS_PER_CHUNK, render_json_rows, diff));
    json.has_items = diff->rows.count;
    json_end_array(&json);
    json_end_object(&json);
    buffer_char(&text, '\n');
    return output_drain(output, &text);
}

pk_error *pk_diff(const pk_env *env, const pk_input *before, const pk_input *after,
                  const pk_diff_options *options, pk_output *output)
{
    pk_diff_options own = {0};
    TRY(OPTIONS_LOAD(&own, options));
    SCOPED(diff_free) struct diff diff = {.top = own.top ? own.top : SIZE_MAX};
    TRY(weights_load(env, before, (struct record_needs){0}, &diff.before));
    TRY(weights_load_like(env, after, &diff.before, &diff.after));
    TRY(changes_find(env, &diff.before, &diff.after, &diff.changes));
    return (own.json ? write_json : write_text)(env, &diff, output);
}
