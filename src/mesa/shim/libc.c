// The functions of libc that the preloaded library replaces. Mesa's drm-shim supplies most: it makes one render node
// appear in /dev/dri and sysfs, and hides the real ones. This file adds the calls that drm-shim misses, and stands in
// for its other half, which keeps descriptors and buffers. dup2(), sockets and exec need no code, because a descriptor
// is recognised by the file behind it: see descriptor.h.

// drm-shim's mmap() drops the address, and its ioctl() does not see sync files or dma-bufs. What it frees at exit is
// still needed by the destructors that run later. So these get other names.
#define mmap drm_shim_unused_mmap
#define mmap64 drm_shim_unused_mmap64
#define ioctl drm_shim_unused_ioctl
#define atexit drm_shim_ignore_exit
#include "drm-shim/drm_shim.c"
#undef mmap
#undef mmap64
#undef ioctl
#undef atexit

#include <errno.h>
#include <pthread.h>

#include "mesa/shim/hooks.h"

static REAL_FUNCTION_POINTER(openat64);
static REAL_FUNCTION_POINTER(fstatat64);
static REAL_FUNCTION_POINTER(statx);

// The half of drm-shim that is not compiled here.

struct shim_device shim_device;
bool drm_shim_driver_prefers_first_render_node = true;

static void add_device_file(const char* name, const char* text) {
    drm_shim_override_file(text, "%s/%s", device_path, name);
}

void drm_shim_device_init(void) {
    GET_FUNCTION_POINTER(openat64);
    GET_FUNCTION_POINTER(fstatat64);
    GET_FUNCTION_POINTER(statx);
    const enum tepui_shim_bus bus = tepui_shim_describe_node(add_device_file);
    shim_device.bus_type = bus == TEPUI_SHIM_PCI_BUS ? DRM_BUS_PCI : DRM_BUS_PLATFORM;
    // drm-shim hides all but its own node and folder, so those get names that nothing looks for.
    if (bus == TEPUI_SHIM_NO_DEVICE)
        render_node_path[strlen(render_node_path) - 1] = device_path[device_path_len - 1] = '?';
}

struct shim_fd* drm_shim_fd_lookup(int fd) {
    static struct shim_fd any_node;
    return tepui_shim_is_node(fd) ? &any_node : NULL;
}

void drm_shim_fd_register(int fd, struct shim_fd* duplicated) {
    if (fd >= 0 && duplicated == NULL)
        tepui_shim_open_node(fd);
}

void drm_shim_fd_unregister(int fd) {}

int drm_shim_ignore_exit(void (*handler)(void)) {
    return 0;
}

int drm_shim_ioctl(int fd, unsigned long request, void* argument) {
    int result = 0;
    return tepui_shim_ioctl(fd, request, argument, &result) ? result : real_ioctl(fd, request, argument);
}

int tepui_shim_host_fstat(int descriptor, struct stat64* status) {
    return real_fstat64(descriptor, status);
}

static void lock_directories(void) {
    simple_mtx_lock(&shim_lock);
}

static void unlock_directories(void) {
    simple_mtx_unlock(&shim_lock);
}

// drm-shim starts up without a lock, so that must be over before the program has a second thread.
__attribute__((constructor)) static void start_early(void) {
    init_shim();
    pthread_atfork(lock_directories, unlock_directories, unlock_directories);
}

// Requests and mappings.

PUBLIC int ioctl(int fd, unsigned long request, ...) {
    va_list arguments;
    va_start(arguments, request);
    void* argument = va_arg(arguments, void*);
    va_end(arguments);
    init_shim();
    return drm_shim_ioctl(fd, request, argument);
}

PUBLIC void* mmap64(void* address, size_t length, int protection, int flags, int fd, off64_t offset) {
    init_shim();
    if ((flags & MAP_ANONYMOUS) == 0 && tepui_shim_is_node(fd))
        return tepui_shim_map_node(address, length, protection, flags, fd, offset);
    return real_mmap64(address, length, protection, flags, fd, offset);
}

PUBLIC void* mmap(void* address, size_t length, int protection, int flags, int fd, off_t offset) {
    return mmap64(address, length, protection, flags, fd, offset);
}

void* drm_shim_mmap(struct shim_fd* node, size_t length, int protection, int flags, int fd, off64_t offset) {
    return mmap64(NULL, length, protection, flags, fd, offset);
}

// Opening.

// Whether drm-shim has its own answer for this path: a node or its folder in sysfs, simulated or hidden.
static bool is_drm_path(const char* path) {
    return strncmp(path, render_node_dir, strlen(render_node_dir)) == 0 ||
           strncmp(path, drm_device_path, drm_device_path_len) == 0;
}

// Whether a path that does not begin with /dev/dri still leads to a real node, as one relative to that folder does.
static bool leads_to_real_node(int folder, const char* path) {
    const char* slash = strrchr(path, '/');
    const char* name = slash != NULL ? slash + 1 : path;
    struct stat64 status;
    return (strncmp(name, "card", 4) == 0 || strncmp(name, "renderD", 7) == 0) &&
           real_fstatat64(folder, path, &status, 0) == 0 && S_ISCHR(status.st_mode) &&
           major(status.st_rdev) == DRM_MAJOR;
}

PUBLIC int openat(int folder, const char* path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = va_arg(arguments, mode_t);
    va_end(arguments);
    init_shim();
    if (is_drm_path(path))
        return open(path, flags, mode);
    if (leads_to_real_node(folder, path)) {
        errno = ENOENT;
        return -1;
    }
    return real_openat64(folder, path, flags, mode);
}
PUBLIC int openat64(int folder, const char* path, int flags, ...) __attribute__((alias("openat")));

// A program built with _FORTIFY_SOURCE calls these.
PUBLIC int __open_2(const char* path, int flags) {
    return open(path, flags, 0);
}

PUBLIC int __openat_2(int folder, const char* path, int flags) {
    return openat(folder, path, flags, 0);
}
PUBLIC int __openat64_2(int folder, const char* path, int flags) __attribute__((alias("__openat_2")));

#if __USE_FORTIFY_LEVEL == 0
PUBLIC ssize_t __readlink_chk(const char* path, char* target, size_t size, size_t capacity) {
    return readlink(path, target, MIN2(size, capacity));
}
#endif

// Status.

// Whether an *at() call is about something that only drm-shim can describe.
static bool is_simulated(int folder, const char* path, int flags) {
    init_shim();
    // libc declares the path to be non-null, yet programs pass null to find out whether the kernel has the call.
    const char* volatile unchecked = path;
    if (unchecked == NULL || path[0] == '\0')
        return (flags & AT_EMPTY_PATH) != 0 && tepui_shim_is_node(folder);
    return is_drm_path(path);
}

static int simulated_status(int folder, const char* path, struct stat64* status) {
    *status = (struct stat64){.st_mode = S_IFDIR};
    return path == NULL || path[0] == '\0' ? fstat64(folder, status) : stat64(path, status);
}

PUBLIC int fstatat64(int folder, const char* path, struct stat64* status, int flags) {
    if (is_simulated(folder, path, flags))
        return simulated_status(folder, path, status);
    return real_fstatat64(folder, path, status, flags);
}

#if __WORDSIZE == 64
PUBLIC int fstatat(int folder, const char* path, struct stat* status, int flags) {
    return fstatat64(folder, path, (struct stat64*)status, flags);
}
#endif

PUBLIC int statx(int folder, const char* path, int flags, unsigned mask, struct statx* extended) {
    if (!is_simulated(folder, path, flags))
        return real_statx(folder, path, flags, mask, extended);
    struct stat64 status;
    if (simulated_status(folder, path, &status) != 0)
        return -1;
    *extended = (struct statx){.stx_mask = STATX_TYPE | STATX_MODE,
                               .stx_mode = status.st_mode,
                               .stx_rdev_major = major(status.st_rdev),
                               .stx_rdev_minor = minor(status.st_rdev)};
    return 0;
}

// Libraries built against a glibc before 2.33, such as conda-forge's libdrm, call these in place of stat() and fstat().
PUBLIC int __xstat(int version, const char* path, struct stat* status) {
    return stat(path, status);
}

PUBLIC int __xstat64(int version, const char* path, struct stat64* status) {
    return stat64(path, status);
}

PUBLIC int __fxstat(int version, int fd, struct stat* status) {
    return fstat(fd, status);
}

PUBLIC int __fxstat64(int version, int fd, struct stat64* status) {
    return fstat64(fd, status);
}
