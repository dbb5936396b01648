#include "support.h"

#include "base/parallel.h"
#include "base/utf16.h"
#include "os/file.h"
#include "os/posix/cgroup.h"
#include "os/process.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static void shell(const char *script, const char *directory)
{
    struct os_run run = {.argv = (const char *[]){"sh", "-ec", script, directory, NULL}};
    assert_int_equal(os_run(&run), 0);
    assert_int_equal(run.status, 0);
    os_run_free(&run);
}

static void assert_limits(const char *script, uint64_t cores, uint64_t memory)
{
    char root[] = "/tmp/profkit-test-XXXXXX";
    assert_non_null(mkdtemp(root));
    char *whole = os_format("cd $0; put() { mkdir -p ${1%%/*}; printf \"$2\\n\" >$1; }; "
                            "top=sys/fs/cgroup; %s",
                            script);
    shell(whole, root);
    free(whole);
    assert_int_equal(cgroup_limit(root, CGROUP_CORES), cores);
    assert_int_equal(cgroup_limit(root, CGROUP_MEMORY), memory);
    shell("rm -r $0", root);
}

static void the_tightest_cgroup_limit_counts(void **state)
{
    assert_limits("true", UINT64_MAX, UINT64_MAX);
    assert_limits(
        "put proc/self/cgroup 0::/; put $top/cpu.max 'max 100000'; put $top/memory.max 4096",
        UINT64_MAX, 4096);
    assert_limits("put proc/self/cgroup 0::/a/b; put $top/a/cpu.max '150000 100000';"
                  "put $top/a/b/cpu.max '800000 100000'; put $top/a/b/memory.max max",
                  2, UINT64_MAX);
    /* Version 1, in a container that has its own group at the top. */
    assert_limits(
        "put proc/self/cgroup '5:cpuset:/\\n4:cpuacct,cpu:/docker/1\\n3:memory:/docker/1';"
        "put $top/cpu/cpu.cfs_quota_us 300000; put $top/cpu/cpu.cfs_period_us 100000;"
        "put $top/memory/memory.limit_in_bytes 8192",
        3, 8192);
}

static void a_child_may_write_much_before_it_reads(void **state)
{
    static char input[1 << 20];
    memset(input, 'x', sizeof input);
    const char *script = "head -c 200000 /dev/zero; cat; echo oops >&2; exit 3";
    struct os_run run = {.argv = (const char *[]){"sh", "-c", script, NULL},
                         .input = input,
                         .input_size = sizeof input,
                         .captures_errors = true};
    assert_int_equal(os_run(&run), 0);
    assert_int_equal(run.status, 3);
    assert_int_equal(run.output_size, 200000 + sizeof input);
    assert_memory_equal(run.output + 200000, input, sizeof input);
    assert_string_equal(run.errors, "oops\n");
    os_run_free(&run);

    /* Under qemu-user, posix_spawn() succeeds and the child reports the failure as a shell would.
     */
    struct os_run missing = {.argv = (const char *[]){"no such program", NULL}};
    assert_true(os_run(&missing) == ENOENT || missing.status == 127);
    os_run_free(&missing);
}

static void a_closed_pipe_raises_no_signal(void **state)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    char path[32];
    (void)snprintf(path, sizeof path, "/dev/fd/%d", ends[1]);
    pk_output *output;
    assert_ok(pk_output_open(path, &output));
    close(ends[0]);
    close(ends[1]);
    (void)signal(SIGPIPE, SIG_DFL);
    assert_ok(pk_output_write(output, "x", 1));
    pk_error *error = pk_output_commit(output);
    assert_int_equal(pk_error_errno(error), EPIPE);
    pk_error_free(error);
    pk_output_free(output);
    sigset_t blocked;
    assert_int_equal(pthread_sigmask(SIG_BLOCK, NULL, &blocked), 0);
    assert_false(sigismember(&blocked, SIGPIPE));
}

static pk_error *count_task(void *context, size_t index, unsigned worker)
{
    ++*(atomic_size_t *)context;
    return NULL;
}

static bool has_done_enough(void *user)
{
    return *(atomic_size_t *)user >= 10;
}

static void a_cancelled_job_starts_no_more_tasks(void **state)
{
    atomic_size_t done = 0;
    pk_env env = {.threads = 4, .user = &done, .is_cancelled = has_done_enough};
    pk_error *error = parallel_pipeline(&env, 100000, count_task, count_task, &done);
    assert_int_equal(pk_error_code(error), PK_CANCELLED);
    assert_true(error_is_shortage(error));
    assert_in_range(done, 10, 10 + (2 * env.threads));
    pk_error_free(error);
}

static void utf16_is_converted_or_refused(void **state)
{
    const struct str texts[] = {STR("\xff\xfez\0\xe9\0\xe5\x65\x3d\xd8\x42\xde"),
                                STR("\xfe\xff\0z\0\xe9\x65\xe5\xd8\x3d\xde\x42")};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        SCOPED(buffer_free) struct buffer utf8 = {0};
        assert_ok(utf16_to_utf8(texts[i], &utf8));
        assert_true(str_equal(buffer_text(&utf8), STR("z\u00e9\u65e5\U0001f642")));
        for (size_t cut = 1; cut <= 3; cut++)
            assert_error(utf16_to_utf8(str_before(texts[i], texts[i].size - cut), &utf8),
                         PK_MALFORMED, "byte 8");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_cgroup_limit_counts),
        cmocka_unit_test(a_child_may_write_much_before_it_reads),
        cmocka_unit_test(a_closed_pipe_raises_no_signal),
        cmocka_unit_test(a_cancelled_job_starts_no_more_tasks),
        cmocka_unit_test(utf16_is_converted_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
