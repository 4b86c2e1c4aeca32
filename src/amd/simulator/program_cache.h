// The programs that a simulated device has found in its memory, so that each is decoded and checked once.
#pragma once

#include <functional>
#include <memory>
#include <shared_mutex>
#include <unordered_map>

#include "amd/simulator/executable.h"

namespace tepui::rdna {

class ProgramCache {
public:
    // Any number of threads may call this at once. A program whose code has changed is decoded again.
    std::shared_ptr<const Executable> find(runtime::Memory& memory, uint64_t address, const ProgramConfig& config);

    // If set, it sees each program that find() gives, on the caller's thread.
    std::function<void(const std::shared_ptr<const Executable>&)> on_find;

private:
    std::shared_ptr<const Executable> find_or_decode(runtime::Memory& memory, uint64_t address,
                                                     const ProgramConfig& config);

    std::shared_mutex mutex_;
    std::unordered_multimap<uint64_t, std::shared_ptr<const Executable>> programs_; // by address
    size_t steps_ = 0; // of all that were ever added since the cache was last emptied
};

} // namespace tepui::rdna
