#include "amd/simulator/program_cache.h"

#include <mutex>

#include "amd/simulator/descriptor.h"

namespace tepui::rdna {
namespace {

// The cache cannot tell which programs the driver has freed, so it starts afresh at about 100 MB.
constexpr size_t max_cached_steps = 500'000;

} // namespace

std::shared_ptr<const Executable> ProgramCache::find(runtime::Memory& memory, uint64_t address,
                                                     const ProgramConfig& config) {
    std::shared_ptr<const Executable> program = find_or_decode(memory, address & address_mask, config);
    if (on_find)
        on_find(program);
    return program;
}

std::shared_ptr<const Executable> ProgramCache::find_or_decode(runtime::Memory& memory, uint64_t address,
                                                               const ProgramConfig& config) {
    {
        const std::shared_lock lock(mutex_);
        for (auto [entry, end] = programs_.equal_range(address); entry != end; ++entry)
            if (entry->second->config() == config && entry->second->is_current(memory))
                return entry->second;
    }
    auto program = std::make_shared<const Executable>(memory, address, config);
    const std::scoped_lock lock(mutex_);
    for (auto [entry, end] = programs_.equal_range(address); entry != end;) {
        const bool outdated = entry->second->config() == config || !entry->second->is_current(memory);
        entry = outdated ? programs_.erase(entry) : std::next(entry);
    }
    if ((steps_ += program->steps().size()) > max_cached_steps) {
        programs_.clear();
        steps_ = 0;
    }
    programs_.emplace(address, program);
    return program;
}

} // namespace tepui::rdna
