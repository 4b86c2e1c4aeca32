#include "broadcom/compiler/machine.h"

namespace tepui::v3d {
namespace {

uint32_t first_allocatable(const qpu::Device& device) {
    return device.implicit_dest.file == qpu::File::Rf ? device.implicit_dest.index + 1 : 0;
}

} // namespace

UniformId& UniformTable::bucket_of(StreamWord word) {
    const uint64_t key = word.addend ^ uint64_t(word.slot) << 24 ^ uint64_t(word.kind) << 48;
    for (size_t at = key * 0x9e3779b97f4a7c15 >> (64 - std::countr_zero(buckets_.size()));; ++at) {
        UniformId& id = buckets_[at & (buckets_.size() - 1)];
        if (id == no_uniform || entries_[id] == word)
            return id;
    }
}

UniformId UniformTable::add(StreamWord word) {
    if (entries_.size() * 2 > buckets_.size()) {
        buckets_.assign(buckets_.size() * 4, no_uniform);
        for (UniformId id{1}; id < entries_.size(); ++id)
            bucket_of(entries_[id]) = id;
    }
    UniformId& id = bucket_of(word);
    if (id == no_uniform) {
        id = UniformId(size());
        entries_.push_back(word);
    }
    return id;
}

mir::Target describe_registers(const qpu::Device& device) {
    const uint32_t first = first_allocatable(device);
    mir::Target target;
    target.banks = {{.name = "rf", .size = qpu::rf_count - first, .first = first, .spill_reserve = 1},
                    {.name = "scratch", .memory = true}};
    target.classes = {{.name = "r", .bank = 0, .spill_class = 1}, {.name = "slot", .bank = 1}};
    return target;
}

uint32_t register_budget(const qpu::Device& device, unsigned threads) {
    return device.rf_per_thread(threads) - first_allocatable(device);
}

} // namespace tepui::v3d
