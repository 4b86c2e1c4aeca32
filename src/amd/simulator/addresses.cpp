// The address arithmetic and the range checks of the vector memory instructions.
#include "amd/simulator/addresses.h"

#include <algorithm>

#include "amd/simulator/memory_access.h"
#include "runtime/host_vectors.h"
#include "util/error.h"

namespace tepui::rdna {
namespace {

constexpr Lanes no_lanes{};

} // namespace

AddressUnit::AddressUnit(Wave& wave, const Step& step, LaneMask lanes)
    : wave_(wave), instr_(step.instr), lanes_(lanes), count_(lanes_to_reach(lanes)), low_(no_lanes.data()),
      high_(no_lanes.data()) {
    const auto address = [&](unsigned i) {
        return wave.read_defined_lanes(instr_.reg[Src0] + i, lanes, "the address").data();
    };
    if (is_buffer(instr_.encoding)) {
        high_ = instr_.idxen ? address(0) : high_;
        low_ = instr_.offen ? address(instr_.idxen) : low_;
        descriptor_ = read_descriptor<4>(wave, instr_, Src1);
        scalar_ = wave.read_defined(instr_.reg[Src2], 1, instr_, "the offset");
        return;
    }
    low_ = step.sizes[Src0] > 0 ? address(0) : low_;
    high_ = step.sizes[Src0] > 1 ? address(1) : high_;
    if (step.sizes[Src1] != 0)
        scalar_ = wave.read_defined(instr_.reg[Src1], step.sizes[Src1], instr_, "the address");
}

bool AddressUnit::is_contiguous() const {
    return instr_.encoding != Encoding::Scratch && BufferRange(descriptor_, wave_.generation()).interleave == 0;
}

LaneMask AddressUnit::locate(uint32_t skipped, uint32_t bytes, LaneAddresses& out) const {
    return runtime::vectorized([&] {
        if (is_buffer(instr_.encoding))
            return locate_in_buffer(skipped, bytes, out);
        if (instr_.encoding == Encoding::Scratch)
            return locate_in_scratch(skipped, out);
        // No aperture is set up, so a flat address is a global one.
        const uint64_t base = scalar_ + int64_t{instr_.imm} + skipped;
        const uint32_t *low = low_, *high = high_;
        for (size_t i = 0, count = count_; i < count; ++i)
            out[i] = (base + (low[i] | uint64_t{high[i]} << 32)) & address_mask;
        return lanes_;
    });
}

// The vector offset and the immediate add modulo 2^32. The scalar offset moves the base, and shortens a raw buffer.
LaneMask AddressUnit::locate_in_buffer(uint32_t skipped, uint32_t bytes, LaneAddresses& out) const {
    const BufferRange buffer(descriptor_, wave_.generation());
    const uint64_t base = buffer.address + scalar_;
    const uint32_t lane_step = buffer.adds_lane ? ~0U : 0, constant = instr_.imm + skipped;
    const auto index = [high = high_, lane_step](size_t i) { return high[i] + (uint32_t(i) & lane_step); };
    const auto offset = [low = low_, constant](size_t i) { return low[i] + constant; };
    if (const uint32_t group = buffer.interleave; group != 0) {
        for (size_t i = 0; i < count_; ++i)
            out[i] =
                (base + uint64_t{index(i) & -group} * buffer.stride + uint64_t{offset(i) & -buffer.element} * group +
                 buffer.element * (index(i) & (group - 1)) + (offset(i) & (buffer.element - 1))) &
                address_mask;
    } else {
        for (size_t i = 0, count = count_; i < count; ++i)
            out[i] = (base + uint64_t{index(i)} * buffer.stride + offset(i)) & address_mask;
    }
    if (buffer.check == BufferRange::OnlyIfEmpty)
        return buffer.records != 0 ? lanes_ : 0;
    if (buffer.check != BufferRange::Bytes) {
        const bool any_offset = buffer.check == BufferRange::Index;
        // An access of several dwords is in range as far as each starts inside the record.
        const uint32_t last =
            is_mubuf(instr_.encoding) && !info(instr_.op).has(OpFlag::Formatted) ? (bytes - 1) & ~3U : 0;
        return lanes_ & lanes_where(count_, [&](size_t i) {
                   const bool in_record = std::max(offset(i), offset(i) + last) < buffer.stride;
                   const bool has_record = index(i) < buffer.records;
                   return has_record & (any_offset | in_record);
               });
    }
    if (scalar_ + bytes > buffer.records)
        return 0;
    const auto highest = uint32_t(buffer.records - scalar_ - bytes);
    if (buffer.interleave != 0)
        return lanes_ & lanes_where(count_, [&](size_t i) { return out[i] - base <= highest; });
    return lanes_ & lanes_where(count_, [&](size_t i) { return offset(i) <= highest; });
}

// Scratch is interleaved: each dword of a lane is followed by the same dword of the next lane. The registers are
// unsigned, and the sum does not wrap.
LaneMask AddressUnit::locate_in_scratch(uint32_t skipped, LaneAddresses& out) const {
    const uint64_t base = wave_.flat_scratch(), constant = scalar_ + int64_t{instr_.imm} + skipped;
    const uint32_t size = wave_.size(), limit = wave_.config().scratch_bytes_per_wave / size;
    const auto offset = [low = low_, constant](size_t i) { return constant + low[i]; };
    for (size_t i = 0, count = count_; i < count; ++i)
        out[i] = (base + uint64_t{uint32_t(offset(i)) & ~3U} * size + 4 * i + offset(i) % 4) & address_mask;
    const LaneMask outside = lanes_ & lanes_where(count_, [&](size_t i) { return offset(i) >= limit; });
    // A GPU survives an index past the end of a private array, but a wave that has no scratch at all is at fault.
    if (outside != 0 && (limit == 0 || wave_.environment().counters.trap_undefined))
        fail(ErrorKind::Fault, "lane {} reaches byte {}, outside its scratch", std::countr_zero(outside),
             offset(std::countr_zero(outside)));
    return lanes_ & ~outside;
}

} // namespace tepui::rdna
