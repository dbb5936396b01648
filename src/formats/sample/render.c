#include "formats/sample/render.h"

static void render_target(struct buffer *to, const struct str *names,
                          const struct sample_record *target)
{
    buffer_str(to, names[target->name]);
    buffer_char(to, ':');
    buffer_decimal(to, target->count);
}

void sample_render_calls(struct buffer *to, const struct str *names, const pk_sample_node *node,
                         size_t line, sample_records *scratch)
{
    to->failed |= !sample_calls_by_count(node, line, scratch);
    for (size_t i = 0; i < scratch->count; i++) {
        buffer_char(to, ' ');
        render_target(to, names, &scratch->items[i]);
    }
}

bool sample_vtables_start_in_body(const pk_sample_node *node, size_t record)
{
    sample_loc loc = node->records[record].loc;
    if (record && node->records[record - 1].loc == loc)
        return node->records[record - 1].kind != PK_SAMPLE_VTABLE;
    size_t inlinee = sample_first_inlinee_at(node, loc);
    return inlinee == node->inlinee_count || node->inlinees[inlinee].site != loc;
}

void sample_render_vtables(struct buffer *to, const struct str *names, const pk_sample_node *node,
                           sample_loc loc, size_t indent, const char *label)
{
    bool started = false;
    for (size_t i = sample_first_record_at(node, loc);
         i < node->record_count && node->records[i].loc == loc; i++) {
        if (node->records[i].kind != PK_SAMPLE_VTABLE)
            continue;
        if (!started) {
            buffer_repeat(to, ' ', indent);
            sample_render_loc(to, loc);
            buffer_str(to, STR(": "));
            buffer_c_str(to, label);
        }
        started = true;
        render_target(to, names, &node->records[i]);
        buffer_char(to, ' ');
    }
    if (started)
        buffer_char(to, '\n');
}
