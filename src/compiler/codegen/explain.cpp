#include "compiler/codegen/explain.h"

#include <utility>

#include "util/bits.h"

namespace tepui::codegen {

MachineInstruction& Timeline::add(std::string text, SourceLine line) {
    return code_.emplace_back(MachineInstruction{.text = std::move(text), .line = line});
}

void Timeline::wait_for(const PendingResult& result) {
    if (result.latency != 0)
        code_.back().waits.push_back(result);
}

void Timeline::wait_for(std::deque<PendingResult>& queue, size_t left) {
    for (; queue.size() > left; queue.pop_front())
        wait_for(queue.front());
}

OccupancyCap describe_cap(std::string name, const char* unit, uint32_t amount, uint32_t granule,
                          const std::function<uint32_t(uint32_t)>& occupancy_with) {
    OccupancyCap cap{std::move(name), occupancy_with(amount), unit, amount, align_up(amount, granule)};
    while (cap.amount_for_more > granule && occupancy_with(cap.amount_for_more) == cap.occupancy)
        cap.amount_for_more -= granule;
    return cap;
}

} // namespace tepui::codegen
