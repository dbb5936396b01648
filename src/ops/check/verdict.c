#include "ops/check/verdict.h"

static const char *const check_names[CHECK_IDS] = {"structure", "counts", "largest", "compilers",
                                                   "binary",    "total",  "covered"};

bool verdict_is_sound(const struct verdict *verdict)
{
    for (size_t i = 0; i < CHECK_IDS; i++)
        if (verdict->findings[i].failed)
            return false;
    return true;
}

uint64_t verdict_checked_weight(const struct verdict *verdict)
{
    uint64_t total = verdict->profile.total;
    return total - MIN(staleness_unchecked(&verdict->staleness), total);
}

static const char *stale_status(const struct stale_function *function)
{
    return function->is_gone ? "gone" : "changed";
}

static void render_stale_functions(const struct verdict *verdict, struct buffer *to)
{
    size_t count = verdict->staleness.functions.count, shown = 0;
    uint64_t checked = verdict_checked_weight(verdict), rest = verdict->staleness.lost;
    for (; shown < MIN(count, verdict->top); shown++) {
        const struct stale_function *function = &verdict->staleness.functions.items[shown];
        double share = share_of(function->lost, checked);
        if (share < LEAST_VISIBLE_SHARE && verdict->top != SIZE_MAX)
            break;
        buffer_printf(to, "%23.2f%%  %-8s", share * 100, stale_status(function));
        render_readable_name(function->symbol, to);
        buffer_char(to, '\n');
        rest -= MIN(function->lost, rest);
    }
    if (shown && shown < count)
        buffer_printf(to, "%23.2f%%  and %zu more\n", share_of(rest, checked) * 100, count - shown);
    for (struct str notes = buffer_text(&verdict->notes); notes.size;) {
        struct str line = str_take_until(&notes, '\n');
        buffer_printf(to, "%-6s%-11s%.*s\n", "note", check_names[CHECK_BINARY], STR_ARG(line));
    }
}

void verdict_render_text(const struct verdict *verdict, struct buffer *to)
{
    for (size_t i = 0; i < CHECK_IDS; i++) {
        const struct finding *finding = &verdict->findings[i];
        if (finding->message.size)
            buffer_printf(to, "%-6s%-11s%.*s\n", finding->failed ? "FAIL" : "ok", check_names[i],
                          STR_ARG(buffer_text(&finding->message)));
        if (i == CHECK_BINARY)
            render_stale_functions(verdict, to);
    }
    buffer_printf(to, "%s is %s\n", verdict->profile.path,
                  verdict_is_sound(verdict) ? "sound" : "NOT sound");
}

static void render_json_findings(const struct verdict *verdict, struct json *json)
{
    json_object(json, "checks");
    for (size_t i = 0; i < CHECK_IDS; i++) {
        const struct finding *finding = &verdict->findings[i];
        if (!finding->message.size)
            continue;
        json_object(json, check_names[i]);
        json_bool(json, "passed", !finding->failed);
        json_str(json, "message", buffer_text(&finding->message));
        if (finding->is_measured) {
            json_real(json, "percent", finding->percent);
            json_real(json, "min_percent", finding->min_percent);
        }
        json_end_object(json);
    }
    json_end_object(json);
}

static void render_json_stale_functions(const struct verdict *verdict, struct json *json)
{
    const struct staleness *staleness = &verdict->staleness;
    json_real(json, "unchecked_share",
              share_of(staleness_unchecked(staleness), verdict->profile.total));
    json_real(json, "by_name_share", share_of(staleness->by_name, verdict->profile.total));
    json_array(json, "notes");
    for (struct str notes = buffer_text(&verdict->notes); notes.size;)
        json_str(json, NULL, str_take_until(&notes, '\n'));
    json_end_array(json);
    json_u64(json, "stale_function_count", verdict->staleness.functions.count);
    json_array(json, "stale_functions");
    for (size_t i = 0; i < MIN(verdict->staleness.functions.count, verdict->top); i++) {
        const struct stale_function *function = &verdict->staleness.functions.items[i];
        json_object(json, NULL);
        render_json_name(function->symbol, json);
        json_c_str(json, "status", stale_status(function));
        json_u64(json, "lost_weight", function->lost);
        json_real(json, "lost_share", share_of(function->lost, verdict_checked_weight(verdict)));
        json_end_object(json);
    }
    json_end_array(json);
}

void verdict_render_json(const struct verdict *verdict, struct buffer *to)
{
    struct json json = {.to = to};
    json_object(&json, NULL);
    json_bool(&json, "sound", verdict_is_sound(verdict));
    if (verdict->findings[CHECK_STRUCTURE].failed)
        json_c_str(&json, "profile", verdict->profile.path);
    else
        weights_render_json(&verdict->profile, &json);
    render_json_findings(verdict, &json);
    if (verdict->findings[CHECK_BINARY].message.size)
        render_json_stale_functions(verdict, &json);
    json_end_object(&json);
    buffer_char(to, '\n');
}

void verdict_free(struct verdict *verdict)
{
    weights_free(&verdict->profile);
    for (size_t i = 0; i < CHECK_IDS; i++)
        buffer_free(&verdict->findings[i].message);
    buffer_free(&verdict->notes);
    vec_free(&verdict->staleness.functions);
}
