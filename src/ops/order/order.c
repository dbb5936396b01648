/* The listing of a function order, and its score on traces that were kept aside. */
#include "base/output.h"
#include "ops/order/cohorts.h"
#include "profkit/compare.h"
#include "symbol/name.h"

#include <inttypes.h>

enum { NAMES_PER_CHUNK = 1024 };

struct listing {
    const pk_instr_profile *profile;
    const uint64_t *keys;
    const uint32_t *order;
    size_t count;
};

/* The pages in memory, summed over each moment of each trace. */
static pk_error *score(const struct listing *listing, const struct instr_trace *traces,
                       size_t count, uint64_t *area)
{
    SCOPED(u64_map_free) struct u64_map page_of = {0};
    AUTO_FREE size_t *last_user = NEW_ZEROED(size_t, (listing->count / FUNCTIONS_PER_PAGE) + 1);
    TRY_ALLOC(last_user);
    for (size_t i = 0; i < listing->count; i++)
        TRY_ALLOC(
            u64_map_insert(&page_of, listing->keys[listing->order[i]], i / FUNCTIONS_PER_PAGE));
    for (size_t user = 1; user <= count; user++) {
        const struct instr_trace *trace = &traces[user - 1];
        uint64_t pages = 0;
        for (size_t time = 0; time < trace->count; time++) {
            const uint64_t *page = u64_map_find(&page_of, trace->keys[time]);
            if (!page)
                continue;
            pages += last_user[*page] != user;
            last_user[*page] = user;
            *area += pages;
        }
    }
    return NULL;
}

static pk_error *render_names(void *context, size_t begin, size_t end, unsigned worker,
                              struct buffer *to)
{
    const struct listing *listing = context;
    for (size_t i = begin; i < end; i++) {
        struct str name = instr_name_of_key(listing->profile, listing->keys[listing->order[i]]);
        struct split_name split = split_name(name);
        if (split.separator == ';') {
            if (split.file.size)
                buffer_printf(to, "# %.*s\n", STR_ARG(split.file));
            name = split.symbol;
        }
        buffer_str(to, name);
        buffer_char(to, '\n');
    }
    return NULL;
}

static pk_error *write_heading(const struct listing *listing, const struct instr_trace *tests,
                               size_t test_count, pk_output *output)
{
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_printf(&text, "# Ordered %zu functions\n", listing->count);
    if (test_count) {
        uint64_t area = 0;
        TRY(score(listing, tests, test_count, &area));
        buffer_printf(&text, "# Total area under the page fault curve: %e\n", (double)(float)area);
    }
    buffer_c_str(
        &text,
        "# Warning: Mach-O may prefix symbols with \"_\" depending on the linkage and this output "
        "does not take that into account. Some post-processing may be required before passing to "
        "the linker via -order_file.\n");
    return output_drain(output, &text);
}

pk_error *pk_instr_order(const pk_env *env, const pk_instr_profile *profile,
                         const pk_order_options *options, pk_output *output)
{
    pk_order_options own = {0};
    TRY(OPTIONS_LOAD(&own, options));
    const struct instr_trace *traces = profile->traces.items;
    if (own.test_traces && own.test_traces >= profile->traces.count)
        return error_new(
            PK_INVALID_ARGUMENT,
            SETTING(
                test_traces) " must be smaller than the total number of traces: expected: < %zu, "
                             "actual: %" PRIu64,
            profile->traces.count, own.test_traces);
    if (!profile->traces.count)
        TRY(warn(env,
                 error_remedy(error_new(PK_EMPTY, "the profile has no temporal traces"),
                              "build the program with -fprofile-generate -ftemporal-profile")));
    size_t training = profile->traces.count - own.test_traces;
    SCOPED(cohorts_free) struct cohorts cohorts = {0};
    TRY(cohorts_build(env, &cohorts, traces, training));
    AUTO_FREE uint32_t *order = NEW_ARRAY(uint32_t, cohorts.problem.function_count);
    TRY_ALLOC(order);
    TRY(partition_functions(env, &cohorts.problem, order));
    struct listing listing = {profile, cohorts.keys, order, cohorts.problem.function_count};
    TRY(write_heading(&listing, own.test_traces ? traces + training : NULL, own.test_traces,
                      output));
    return output_render(env, output, listing.count, NAMES_PER_CHUNK, render_names, &listing);
}
