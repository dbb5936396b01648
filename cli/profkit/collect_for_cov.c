#include "profkit/collect_for_cov.h"

#include "os/file.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Only profkit reads the profile, so there is no need to guess a version from the programs. */
enum { NEWEST_LLVM = 22, OPEN_DIRECTORIES = 8 };

static char *directory, *profile;
static pk_collect *collect;
static bool keeps_directory;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)remove(path);
    return 0;
}

void collect_for_cov_clean_up(void)
{
    pk_collect_free(collect);
    collect = NULL;
    if (directory && !keeps_directory)
        nftw(directory, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
}

/* The tests may have taken hours. */
static void keep_profile_at_exit(void)
{
    if (os_exists(profile) && !keeps_directory)
        (void)fprintf(stderr, "note: the command's counts are kept in %s\n", profile);
    keeps_directory |= os_exists(profile);
    collect_for_cov_clean_up();
}

static void save_profile(const char *path)
{
    int fd;
    char *data = NULL;
    size_t size;
    int failure = os_open(profile, &fd);
    failure = failure ? failure : os_read_all(fd, &data, &size);
    os_close(fd);
    if (failure)
        cli_fail("%s: cannot read it: %s", profile, strerror(failure));
    pk_output *output = cli_open_output(path);
    cli_check(pk_output_write(output, data, size));
    cli_check(pk_output_commit(output));
    free(data);
}

int collect_for_cov(const struct cli *cli, struct collect_flags *flags, struct words command,
                    const char *saved, pk_cov_options *options)
{
    const char *parent =
        flags->options.work_directory ? flags->options.work_directory : os_temporary_directory();
    directory = os_format("%s/profkit-cov-XXXXXX", parent);
    if (!directory || !mkdtemp(directory))
        cli_fail("%s: cannot make a directory there: %s; set --work-dir", parent, strerror(errno));
    profile = os_format("%s/run.profdata", directory);
    static char *resume;
    resume = os_format("profkit collect --resume -o %s", profile ? profile : "");
    if (!profile || !resume || atexit(keep_profile_at_exit))
        cli_fail("out of memory");
    flags->options.work_directory = NULL;
    flags->options.resume_command = resume;
    flags->options.note_libraries = true;
    flags->options.target_llvm = saved ? cli->target_llvm : NEWEST_LLVM;
    collect = collect_open(cli, flags, profile);
    pk_error *error;
    int status = collect_run(collect, command, &error);
    if (!error)
        error = pk_collect_finish(collect);
    if (error) {
        status = status ? status : EXIT_FAILURE;
        keeps_directory = pk_error_code(error) != PK_EMPTY && !pk_error_errno(error);
        if (!os_exists(profile))
            cli_exit_with(error, status);
        cli_print_error(error);
    }
    if (saved)
        save_profile(saved);
    options->run_profile = profile;
    options->run_paths = pk_collect_paths(collect, &options->run_path_count);
    return status;
}
