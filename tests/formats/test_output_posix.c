/* Output files among links, permissions, owners and pipes. Each test has a folder of its own. */
#define _XOPEN_SOURCE 700
#include "output_checks.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

#define NOBODY 65534

static void enter(const char *folder) {
    CHECK(chdir("..") == 0 && mkdir(folder, 0755) == 0 && chdir(folder) == 0);
}

static size_t count_files(const char *folder) {
    size_t count = 0;
    DIR *entries = opendir(folder);
    while (entries && readdir(entries)) {
        count++;
    }
    CHECK(entries && closedir(entries) == 0);
    return count - 2;
}

static struct stat status_of(const char *path) {
    struct stat file = {0};
    CHECK(lstat(path, &file) == 0);
    return file;
}

static bool drop_privileges(void) {
    return geteuid() != 0 || (setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
}

static bool succeeds(pid_t child) {
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child);
    return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

typedef enum obstacle {
    NO_ROOM,
    KILLED,
    NO_PRIVILEGE
} obstacle;

/* Whether a child process managed to write "the new text". */
static bool child_writes(const char *path, obstacle kind) {
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGXFSZ, SIG_IGN);
        if (kind == NO_ROOM) {
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){5, 5});
        } else if (kind == KILLED) {
            fflush(gbt_output_file_stream(start_writing(path, "the new text", NULL)));
            raise(SIGKILL);
        } else if (!drop_privileges()) {
            _exit(2);
        }
        _exit(!write_text(path, "the new text", NULL));
    }
    return succeeds(child);
}

static void a_full_disk_or_a_kill_leaves_the_old_file(void) {
    enter("full");
    CHECK(write_text("file", "old", NULL));
    CHECK(!child_writes("file", NO_ROOM) && holds_text("file", "old") && count_files(".") == 1);
    gbt_output_file *probe = gbt_output_file_open("file", NULL, NULL);
    size_t named_drafts = gbt_output_file_draft(probe) != NULL;
    gbt_output_file_free(probe);
    CHECK(!child_writes("file", KILLED) && holds_text("file", "old"));
    CHECK(count_files(".") == 1 + named_drafts);
    CHECK(write_text("file", "new", NULL) && holds_text("file", "new"));
}

/* By an absolute path to a link in another folder, and from there by a relative one. */
static void a_symbolic_link_stays_and_its_file_is_replaced(void) {
    enter("symbolic");
    CHECK(mkdir("store", 0700) == 0 && symlink("first", "store/latest") == 0);
    char *store = realpath("store", NULL);
    char absolute[4096];
    snprintf(absolute, sizeof absolute, "%s/latest", store);
    free(store);
    CHECK(symlink(absolute, "live") == 0);
    CHECK(write_text("live", "old", NULL) && holds_text("store/first", "old"));
    CHECK(!child_writes("live", NO_ROOM) && holds_text("store/first", "old"));
    CHECK(write_text("live", "new", NULL) && holds_text("store/first", "new"));
    CHECK(S_ISLNK(status_of("live").st_mode) && S_ISLNK(status_of("store/latest").st_mode));
    CHECK(count_files("store") == 2);
    gbt_error error;
    CHECK(symlink("loop", "loop") == 0 && !write_text("loop", "text", &error));
    CHECK_ERROR(error, GBT_ERROR_IO, "loop: Too many levels");
}

static void hard_links_stay_one_file(void) {
    enter("hard");
    CHECK(write_text("one", "a rather long old text", NULL) && link("one", "two") == 0);
    CHECK(!child_writes("one", NO_ROOM) && holds_text("two", "a rather long old text"));
    CHECK(write_text("one", "new", NULL) && holds_text("two", "new") && count_files(".") == 2);
}

static void allow_no_more_writing(int signal_number) {
    (void)signal_number;
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0});
}

/* The size limit lets the backup through and stops the copy, whose signal then stops the restore.
 */
static bool failed_restore_names_the_draft(const char *path) {
    gbt_output_file *file = start_writing(path, "the new text", NULL);
    fflush(gbt_output_file_stream(file));
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = allow_no_more_writing}, NULL);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){5, 5});
    gbt_error error;
    gbt_status status = gbt_output_file_commit(file, &error);
    gbt_output_file_free(file);
    const char *intro = "the new is in ";
    const char *named = strstr(error.message, intro);
    return status == GBT_ERROR_IO && named && holds_text(named + strlen(intro), "the new text");
}

static bool child_keeps_the_draft(const char *path) {
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        setenv("TMPDIR", "temporary", 1);
        _exit(!drop_privileges() || !failed_restore_names_the_draft(path));
    }
    return succeeds(child);
}

static void the_draft_is_kept_if_the_old_content_is_lost(void) {
    enter("lost");
    CHECK(mkdir("temporary", 0777) == 0 && chmod("temporary", 0777) == 0);
    CHECK(write_text("one", "old", NULL) && chmod("one", 0666) == 0 && link("one", "two") == 0);
    CHECK(chmod(".", 0777) == 0 && child_keeps_the_draft("one") && count_files(".") == 4);
    CHECK(write_text("one", "old", NULL) && chmod(".", 0555) == 0);
    CHECK(child_keeps_the_draft("one") && count_files("temporary") == 1);
    CHECK(chmod(".", 0755) == 0);
}

static void the_mode_is_kept_and_covers_the_draft(void) {
    enter("mode");
    CHECK(write_text("file", "old", NULL) && (status_of("file").st_mode & 0777) == 0644);
    static const mode_t modes[] = {0600, 0666, 0440, 0750};
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        CHECK(chmod("file", modes[i]) == 0);
        gbt_output_file *file = start_writing("file", "new", NULL);
        struct stat draft;
        CHECK(fstat(fileno(gbt_output_file_stream(file)), &draft) == 0);
        CHECK((draft.st_mode & 0777 & ~modes[i]) == 0);
        CHECK(gbt_output_file_commit(file, NULL) == GBT_OK);
        CHECK((status_of("file").st_mode & 0777) == modes[i]);
        gbt_output_file_free(file);
    }
}

static void the_owner_and_the_group_are_kept(void) {
    enter("owner");
    CHECK(write_text("file", "old", NULL) && chmod(".", 0777) == 0);
    if (geteuid() != 0 || chown("file", 1234, 4321) != 0) {
        skip_test("only root can give files away");
        return;
    }
    CHECK(write_text("file", "new", NULL));
    CHECK(status_of("file").st_uid == 1234 && status_of("file").st_gid == 4321);
    CHECK(!child_writes("file", NO_PRIVILEGE) && holds_text("file", "new"));
    CHECK(chmod("file", 0666) == 0 && child_writes("file", NO_PRIVILEGE));
    CHECK(status_of("file").st_uid == 1234 && status_of("file").st_gid == 4321);
    CHECK(holds_text("file", "the new text") && count_files(".") == 1);
}

#ifdef __linux__
static void an_access_control_list_is_kept(void) {
    static const unsigned char list[] = {
        2,  0, 0, 0,                     /* version */
        1,  0, 6, 0, 255, 255, 255, 255, /* the owner reads and writes */
        2,  0, 4, 0, 0,   0,   0,   0,   /* root reads */
        4,  0, 0, 0, 255, 255, 255, 255, /* the group does nothing */
        16, 0, 4, 0, 255, 255, 255, 255, /* the mask */
        32, 0, 0, 0, 255, 255, 255, 255, /* nor do others */
    };
    const char *name = "system.posix_acl_access";
    enter("list");
    CHECK(write_text("file", "old", NULL));
    if (setxattr("file", name, list, sizeof list, 0) != 0) {
        skip_test("the file system has no access control lists");
        return;
    }
    unsigned char kept[sizeof list] = {0};
    CHECK(write_text("file", "new", NULL) && getxattr("file", name, kept, sizeof kept) > 0);
    CHECK(memcmp(kept, list, sizeof list) == 0);
}
#endif

static void a_file_in_a_read_only_folder_is_written(void) {
    enter("closed");
    CHECK(write_text("file", "old", NULL) && chmod("file", 0666) == 0 && chmod(".", 0555) == 0);
    CHECK(child_writes("file", NO_PRIVILEGE) && holds_text("file", "the new text"));
    CHECK(!child_writes("other", NO_PRIVILEGE) && count_files(".") == 1);
    CHECK(chmod(".", 0755) == 0);
}

static void a_name_may_be_as_long_as_the_system_allows(void) {
    enter("long");
    char name[256] = "";
    memset(name, 'n', sizeof name - 1);
    CHECK(write_text(name, "text", NULL) && holds_text(name, "text"));
}

static void pipes_devices_and_descriptors_are_written_through(void) {
    enter("streams");
    CHECK(mkfifo("pipe", 0600) == 0 && symlink("pipe", "link") == 0);
    int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    char got[8] = "";
    CHECK(write_text("link", "text", NULL) && read(reader, got, sizeof got - 1) == 4);
    CHECK(close(reader) == 0 && S_ISFIFO(status_of("pipe").st_mode));
    CHECK(write_text("log", "old, ", NULL));
    int log = open("log", O_WRONLY | O_APPEND);
    char name[32];
    snprintf(name, sizeof name, "/dev/fd/%d", log);
    CHECK(write_text(name, "new", NULL) && close(log) == 0 && holds_text("log", "old, new"));
}

int main(void) {
    umask(022);
    if (mkdir(scratch_path("start"), 0755) != 0 || chdir(scratch_path("start")) != 0) {
        return 1;
    }
    RUN(a_full_disk_or_a_kill_leaves_the_old_file);
    RUN(a_symbolic_link_stays_and_its_file_is_replaced);
    RUN(hard_links_stay_one_file);
    RUN(the_draft_is_kept_if_the_old_content_is_lost);
    RUN(the_mode_is_kept_and_covers_the_draft);
    RUN(the_owner_and_the_group_are_kept);
#ifdef __linux__
    RUN(an_access_control_list_is_kept);
#endif
    RUN(a_file_in_a_read_only_folder_is_written);
    RUN(a_name_may_be_as_long_as_the_system_allows);
    RUN(pipes_devices_and_descriptors_are_written_through);
    return test_status();
}
