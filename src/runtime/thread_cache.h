// A cache that each host thread keeps for itself.
#pragma once

#include <utility>

namespace tepui::runtime {

// This thread's one Cache, made on first use and freed when the thread ends. A plain thread_local would not do: exit()
// destroys those before it calls the program's handlers, and they may still draw. Such a late user gets a new one.
template <typename Cache>
Cache& thread_cache() {
    thread_local Cache* cache = nullptr;
    if (cache == nullptr) {
        cache = new Cache();
        struct Owner {
            ~Owner() { delete std::exchange(cache, nullptr); }
        };
        thread_local const Owner owner;
    }
    return *cache;
}

} // namespace tepui::runtime
