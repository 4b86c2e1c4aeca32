// What the interception of libc, which is C, and the simulated kernel driver behind it need of each other.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct stat64;

// fstat() as the host's kernel answers it.
int tepui_shim_host_fstat(int descriptor, struct stat64* status);

enum tepui_shim_bus { TEPUI_SHIM_NO_DEVICE, TEPUI_SHIM_PLATFORM_BUS, TEPUI_SHIM_PCI_BUS };

// Adds the files through which libdrm identifies the device in sysfs. There is none if TEPUI_TARGET is not a chip that
// the library simulates, and then it only hides the real ones.
enum tepui_shim_bus tepui_shim_describe_node(void (*add_file)(const char* name, const char* text));
// Turns a descriptor that is open on some other file into a newly opened render node.
void tepui_shim_open_node(int descriptor);
bool tepui_shim_is_node(int descriptor);
// Returns false if the request is one for the host's kernel. Otherwise `result` and errno are as ioctl() leaves them.
bool tepui_shim_ioctl(int descriptor, unsigned long request, void* argument, int* result);
void* tepui_shim_map_node(void* address, size_t length, int protection, int flags, int descriptor, uint64_t offset);

#ifdef __cplusplus
}
#endif
