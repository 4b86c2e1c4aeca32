// Calls into X11's client libraries, which the preloaded library does not link: most processes never need them.
#pragma once

#include <dlfcn.h>

namespace tepui::shim {

inline constexpr const char* libxcb = "libxcb.so.1";
inline constexpr const char* libxcb_present = "libxcb-present.so.0";
inline constexpr const char* libxcb_sync = "libxcb-sync.so.1";
inline constexpr const char* libxshmfence = "libxshmfence.so.1";

} // namespace tepui::shim

// The library's own function of this name, even where the preloaded library replaces it. The caller of the replacement
// has the library loaded already.
#define TEPUI_X11(library, name)                                                                                       \
    ([] {                                                                                                              \
        static void* const function = dlsym(dlopen(tepui::shim::library, RTLD_LAZY), #name);                           \
        return reinterpret_cast<decltype(&(name))>(function);                                                          \
    }())
