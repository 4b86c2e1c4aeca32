#include "util/hash_index.h"

namespace tepui {

void HashIndex::grow() {
    const PoolVector<Slot> full = std::exchange(slots_, {});
    make_slots(4 * full.size());
    room_ -= full.size() / 2;
    for (const Slot& slot : full)
        if (slot.row != 0)
            find(uint64_t(slot.hash) << 32, [](uint32_t) { return false; }).row = slot.row;
}

} // namespace tepui
