/* Output files on Windows. Its functions are declared here, to spare the user windows.h. */

#ifdef GBTI_WINDOWS_FILES
#include <fcntl.h>
#include <io.h>
#include <sys/stat.h>

#ifdef _MSC_VER
#pragma comment(lib, "advapi32")
#endif

#define GBTI_WINDOWS_CALL(result) GBTI_EXTERN __declspec(dllimport) result __stdcall

struct _SECURITY_ATTRIBUTES;
GBTI_WINDOWS_CALL(void *)
CreateFileA(const char *, unsigned long, unsigned long, struct _SECURITY_ATTRIBUTES *,
            unsigned long, unsigned long, void *);
GBTI_WINDOWS_CALL(int) CloseHandle(void *);
GBTI_WINDOWS_CALL(int) FlushFileBuffers(void *);
GBTI_WINDOWS_CALL(int) MoveFileExA(const char *, const char *, unsigned long);
GBTI_WINDOWS_CALL(unsigned long)
GetFinalPathNameByHandleA(void *, char *, unsigned long, unsigned long);
GBTI_WINDOWS_CALL(int)
GetFileSecurityA(const char *, unsigned long, void *, unsigned long, unsigned long *);
GBTI_WINDOWS_CALL(int) SetFileSecurityA(const char *, unsigned long, void *);

/* Takes ownership of the descriptor. Returns null if it is negative. */
static FILE *gbti_stream_of(int descriptor, const char *mode) {
    FILE *stream = descriptor >= 0 ? _fdopen(descriptor, mode) : NULL;
    if (!stream && descriptor >= 0) {
        _close(descriptor);
    }
    return stream;
}

/* If the final path cannot be found, `path` is left unchanged. */
static void gbti_follow_links(int descriptor, char *path) {
    char target[GBTI_PATH_BYTES];
    void *handle = (void *)_get_osfhandle(descriptor);
    unsigned long length = GetFinalPathNameByHandleA(handle, target, sizeof target, 0);
    if (length > 0 && length < sizeof target) {
        gbti_put_path(path, 0, target);
    }
}

static bool gbti_find_destination(const char *path, gbti_destination *found) {
    if (!gbti_put_path(found->path, 0, path)) {
        return false;
    }
    int descriptor = _open(path, _O_WRONLY | _O_BINARY | _O_NOINHERIT);
    found->exists = descriptor >= 0;
    if (!found->exists) {
        return errno == ENOENT;
    }
    struct _stati64 file;
    if (_fstati64(descriptor, &file) != 0 || (file.st_mode & _S_IFMT) != _S_IFREG) {
        found->device = gbti_stream_of(descriptor, "wb");
        return found->device != NULL;
    }
    found->has_hard_links = file.st_nlink > 1;
    gbti_follow_links(descriptor, found->path);
    _close(descriptor);
    return true;
}

static bool gbti_can_write(const char *path) {
    const int write_permission = 2;
    return _access(path, write_permission) == 0;
}

/* A draft gets its permissions from gbti_copy_permissions, before anything is written to it. */
static FILE *gbti_create_file(const char *name, bool is_private) {
    (void)is_private;
    int flags = _O_RDWR | _O_CREAT | _O_EXCL | _O_BINARY | _O_NOINHERIT;
    return gbti_stream_of(_open(name, flags, _S_IREAD | _S_IWRITE), "w+b");
}

static bool gbti_copy_permissions(const char *from, const gbti_draft *to) {
    const unsigned long owner_and_group = 1 | 2;
    const unsigned long access_list = 4;
    uint64_t security[512];
    unsigned long size = 0;
    return GetFileSecurityA(from, owner_and_group | access_list, security, sizeof security,
                            &size) &&
           SetFileSecurityA(to->name, access_list, security) &&
           SetFileSecurityA(to->name, owner_and_group, security);
}

static bool gbti_sync_file(FILE *stream) {
    return _commit(_fileno(stream)) == 0;
}

/* Not every file system can flush a folder, but the move has been written through anyway. */
static bool gbti_sync_folder(const char *folder) {
    const unsigned long write_access = 0x40000000;
    const unsigned long share_all = 7;
    const unsigned long open_existing = 3;
    const unsigned long allow_folder = 0x02000000;
    void *handle =
        CreateFileA(folder, write_access, share_all, NULL, open_existing, allow_folder, NULL);
    if ((intptr_t)handle != -1) {
        FlushFileBuffers(handle);
        CloseHandle(handle);
    }
    return true;
}

static bool gbti_replace_file(const char *from, const char *to) {
    const unsigned long replace_existing = 1;
    const unsigned long write_through = 8;
    errno = EACCES;
    return MoveFileExA(from, to, replace_existing | write_through) != 0;
}
#endif /* GBTI_WINDOWS_FILES */
