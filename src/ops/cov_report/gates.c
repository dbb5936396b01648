#include "ops/cov_report/report.h"
#include "ops/cov_report/writers/words.h"

#include <inttypes.h>

enum { MOST_NAMED = 5 };

/* The slack keeps 29 of 100 from failing a gate of 29, whatever rounding does. */
static bool falls_short(pk_tally tally, double percent)
{
    return 100.0 * (double)tally.covered < (percent - 1e-9) * (double)tally.count;
}

static pk_error *check_files(const struct summary *summary, double percent)
{
    SCOPED(buffer_free) struct buffer names = {0};
    size_t count = 0;
    for (size_t i = 0; i < summary->file_count; i++) {
        const pk_cov_figures *file = &summary->files[i].figures;
        char text[FIGURE_SIZE];
        if (!falls_short(file->totals.lines, percent) || count++ >= MOST_NAMED)
            continue;
        buffer_c_str(&names, count > 1 ? ", " : "");
        put_printable(&names, str_of(file->path));
        buffer_printf(&names, " (%s)", percent_text(file->totals.lines, text));
    }
    if (!count)
        return NULL;
    buffer_c_str(&names, count > MOST_NAMED ? " and more" : "");
    TRY(buffer_check(&names));
    return error_new(PK_LIMIT, "less than %g%% of the lines are covered in %zu file%s: %.*s",
                     percent, count, plural(count), STR_ARG(buffer_text(&names)));
}

static pk_error *check(const struct summary *summary, pk_cov_gate gate, double percent)
{
    const pk_coverage_totals *totals = &summary->total.totals;
    const struct measure measures[] = {
        [PK_GATE_LINES] = {"lines", totals->lines},
        [PK_GATE_FUNCTIONS] = {"functions", totals->functions},
        [PK_GATE_REGIONS] = {"regions", totals->regions},
        [PK_GATE_BRANCHES] = {"branches", totals->branches},
        [PK_GATE_MCDC] = {"MC/DC conditions", totals->conditions},
        [PK_GATE_FILE_LINES] = {"lines", totals->lines},
        [PK_GATE_CHANGED_LINES] = {"changed lines", summary->total.changed_lines},
    };
    struct measure measure = measures[gate];
    if (summary->staleness)
        return error_new(PK_LIMIT, "the gate on %s fails, because %s", measure.name,
                         summary->staleness);
    if (!measure.tally.count && gate != PK_GATE_CHANGED_LINES)
        return error_new(PK_LIMIT, "the gate on %s fails, because the programs record none%s",
                         measure.name,
                         gate == PK_GATE_MCDC       ? "; build with -fcoverage-mcdc"
                         : gate == PK_GATE_BRANCHES ? "; rustc needs -Zcoverage-options=branch"
                                                    : "");
    if (gate == PK_GATE_FILE_LINES)
        return check_files(summary, percent);
    if (!falls_short(measure.tally, percent))
        return NULL;
    char text[FIGURE_SIZE];
    return error_new(PK_LIMIT, "%s of the %s are covered (%" PRIu64 "/%" PRIu64 "), less than %g%%",
                     percent_text(measure.tally, text), measure.name, measure.tally.covered,
                     measure.tally.count, percent);
}

pk_error *pk_cov_check(const pk_cov *cov, pk_cov_gate gate, double percent)
{
    if (!cov->is_measured)
        return error_new(PK_INVALID_ARGUMENT, "call pk_cov_write() before pk_cov_check()");
    if ((unsigned)gate > PK_GATE_CHANGED_LINES || !(percent >= 0 && percent <= 100))
        return error_new(PK_INVALID_ARGUMENT, "a gate needs a measure, and a percentage up to 100");
    if (gate == PK_GATE_CHANGED_LINES && !cov->summary.has_changes)
        return error_new(PK_INVALID_ARGUMENT, "a gate on changed lines needs " SETTING(
                                                  changed_since) " or " SETTING(diff));
    pk_error *error = check(&cov->summary, gate, percent);
    return error_remedy(error, "%s", "");
}
