/* Each event is rendered as it comes; writing only puts the inputs in order. */
#include "profkit/account.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/output.h"
#include "base/sort.h"

enum { ITEM_DEPTH = 2 };

struct pk_account {
    pk_account_options options;
    pk_merge_events events;
    size_t inputs, skipped, losses;
    uint64_t total_count;
    /* Array items, each starting with a comma. Those of inputs end in a NUL. */
    struct buffer input_items, conflicts, overflows;
    VEC(struct keyed) input_starts; /* by the input's index */
};

static struct json item_in(struct buffer *array)
{
    struct json json = {.to = array, .depth = ITEM_DEPTH, .has_items = true};
    json_object(&json, NULL);
    return json;
}

static void note_input(void *user, const pk_input_outcome *outcome)
{
    pk_account *account = user;
    account->inputs++;
    account->skipped += outcome->skipped != NULL;
    if (account->options.counts_only)
        return;
    account->total_count =
        saturating_add(account->total_count, saturating_mul(outcome->total_count, outcome->weight));
    if (!vec_push(&account->input_starts,
                  (struct keyed){outcome->index, account->input_items.size}))
        account->input_items.failed = true;
    struct json json = item_in(&account->input_items);
    json_c_str(&json, "path", outcome->path);
    json_u64(&json, "weight", outcome->weight);
    json_c_str(&json, "status", outcome->skipped ? "skipped" : "merged");
    if (outcome->skipped) {
        json_error(&json, "reason", outcome->skipped, account->options.spell);
    } else {
        json_c_str(&json, "format", outcome->format);
        json_u64(&json, "version", outcome->version);
        json_c_str(&json, "kind", outcome->kind);
        json_binary_ids(&json, outcome->binary_ids, outcome->binary_id_count);
        json_u64(&json, "total_count", outcome->total_count);
    }
    json_end_object(&json);
    buffer_char(&account->input_items, '\0');
}

static void note_loss(void *user, const char *function, const pk_error *loss)
{
    pk_account *account = user;
    account->losses++;
    if (account->options.counts_only)
        return;
    struct json json =
        item_in(pk_error_code(loss) == PK_OVERFLOW ? &account->overflows : &account->conflicts);
    json_c_str(&json, "function", function);
    json_c_str(&json, "path", pk_error_file(loss));
    json_error(&json, "message", loss, account->options.spell);
    json_end_object(&json);
}

pk_error *pk_account_new(const pk_account_options *given, pk_account **account)
{
    pk_account_options options;
    *account = NULL;
    TRY(OPTIONS_LOAD(&options, given));
    TRY_ALLOC(*account = NEW_ZEROED(pk_account, 1));
    (*account)->options = options;
    (*account)->events = (pk_merge_events){note_input, note_loss, *account, options.counts_only};
    return NULL;
}

void pk_account_free(pk_account *account)
{
    if (!account)
        return;
    buffer_free(&account->input_items);
    buffer_free(&account->conflicts);
    buffer_free(&account->overflows);
    vec_free(&account->input_starts);
    free(account);
}

const pk_merge_events *pk_account_events(pk_account *account)
{
    return &account->events;
}

size_t pk_account_inputs(const pk_account *account)
{
    return account->inputs;
}

size_t pk_account_skipped(const pk_account *account)
{
    return account->skipped;
}

pk_error *pk_account_check(const pk_account *account)
{
    const pk_account_options *options = &account->options;
    double skipped = (double)account->skipped;
    if (options->strict && (account->skipped || account->losses))
        return error_remedy(error_new(PK_CONFLICT, "counts would be lost, which " SETTING(
                                                       strict) " forbids, so nothing was written"),
                            "see the warnings");
    if (!options->has_max_skipped ||
        (options->max_is_percentage
             ? 100 * skipped <= options->max_skipped * (double)account->inputs
             : skipped <= options->max_skipped))
        return NULL;
    return error_remedy(
        error_new(
            PK_LIMIT,
            "%zu of %zu inputs were skipped, more than the %g%s allowed, so nothing was written",
            account->skipped, account->inputs, options->max_skipped,
            options->max_is_percentage ? "%" : ""),
        "see the warnings, or raise " SETTING(max_skipped));
}

static void append_item(struct json *json, struct str item)
{
    if (!json->has_items)
        str_skip(&item, STR(","));
    buffer_str(json->to, item);
    json->has_items |= item.size != 0;
}

static void append_array(struct json *json, const char *key, const struct buffer *items)
{
    json_array(json, key);
    append_item(json, buffer_text(items));
    json_end_array(json);
}

pk_error *pk_account_write(const pk_account *account, const pk_error *failure, pk_output *output)
{
    if (account->options.counts_only)
        return error_new(PK_INVALID_ARGUMENT, "an account with counts_only has nothing to write");
    size_t count = account->input_starts.count;
    AUTO_FREE struct keyed *starts = NEW_ARRAY(struct keyed, count);
    TRY_ALLOC(starts && !account->input_items.failed && !account->conflicts.failed &&
              !account->overflows.failed);
    copy_bytes(starts, account->input_starts.items, count * sizeof *starts);
    TRY_ALLOC(sort_keyed(starts, count));

    SCOPED(buffer_free) struct buffer text = {0};
    struct json json = {.to = &text};
    json_object(&json, NULL);
    json_error(&json, "error", failure, account->options.spell);
    json_u64(&json, "merged", account->inputs - account->skipped);
    json_u64(&json, "skipped", account->skipped);
    json_u64(&json, "total_count", account->total_count);
    json_array(&json, "inputs");
    for (size_t i = 0; i < count; i++)
        append_item(&json, str_of(account->input_items.data + starts[i].value));
    json_end_array(&json);
    append_array(&json, "conflicts", &account->conflicts);
    append_array(&json, "overflows", &account->overflows);
    json_end_object(&json);
    buffer_char(&text, '\n');
    return output_drain(output, &text);
}
