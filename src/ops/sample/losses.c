#include "ops/sample/losses.h"

static pk_error *report(struct loss_listener listener, const char *path, const char *function,
                        const char *headline, pk_error *loss)
{
    loss = error_headline(loss, "%s: %s", function, headline);
    if (path)
        loss = error_in_file(loss, path);
    if (pk_error_code(loss) != PK_NO_MEMORY && listener.events && listener.events->on_loss)
        listener.events->on_loss(listener.events->user, function, loss);
    return warn(listener.env, loss);
}

pk_error *sample_report_losses(struct loss_listener listener, const char *path,
                               const char *function, uint32_t flags, const char *conflict)
{
    if (flags & SAMPLE_CONFLICTED) {
        pk_error *loss = error_new(
            PK_CONFLICT, "%s",
            conflict ? conflict : "samples with another checksum than the first are left out");
        TRY(report(listener, path, function, "Function hash mismatch",
                   error_remedy(loss, "merge only profiles of one build")));
    }
    if (flags & SAMPLE_OVERFLOWED)
        TRY(report(listener, path, function, "Counter overflow",
                   error_remedy(error_new(PK_OVERFLOW, "a count stops at the 64-bit maximum"),
                                "use smaller weights or fewer inputs")));
    return NULL;
}

pk_error *sample_report_flagged(struct loss_listener listener, const char *path,
                                pk_sample_profile *profile)
{
    SCOPED(buffer_free) struct buffer name = {0};
    for (size_t i = 0; i < profile->functions.count; i++) {
        struct sample_function *function = &profile->functions.items[i];
        if (LIKELY(!(function->flags & SAMPLE_LOSSES)))
            continue;
        name.size = 0;
        sample_render_function_name(&name, profile->names, function);
        buffer_char(&name, '\0');
        TRY(buffer_check(&name));
        TRY(sample_report_losses(listener, path, name.data, function->flags, NULL));
        function->flags &= ~(uint32_t)SAMPLE_LOSSES;
    }
    return NULL;
}
