// The DS instructions: accesses to the workgroup's LDS or to the chip's GDS, and the permutes that borrow their
// crossbar.
#include <algorithm>
#include <mutex>

#include "amd/simulator/memory_access.h"
#include "runtime/host_vectors.h"
#include "util/error.h"

namespace tepui::rdna {
namespace {

using runtime::AtomicOp;

// Waves use GDS from several threads only to count primitives, which is too rare to earn each device a lock.
std::mutex gds_mutex;

// The lane that ds_swizzle reads. It stays within each half of a wave64.
unsigned swizzled_lane(uint32_t pattern, unsigned lane) {
    const unsigned first = get_field(pattern, 0, 5), second = get_field(pattern, 5, 5), half = lane & 32;
    if (pattern < 0x8000)
        return half | (((lane & first) | second) ^ get_field(pattern, 10, 5));
    if (pattern < 0xc000)
        return (lane & ~3U) | (pattern >> 2 * (lane & 3) & 3);
    if (pattern >= 0xe000)
        fail(ErrorKind::Fault, "the simulator does not model the swizzle for FFTs");
    const unsigned rotated = get_field(pattern, 10, 1) != 0 ? lane - second : lane + second;
    return half | (((lane & first) | (rotated & ~first)) & 31);
}

// An idle lane gives 0. So does one that ds_permute sends nothing to.
void permute_lanes(Wave& wave, const Step& step, LaneMask lanes, LoadResult& result) {
    const Instr& instr = step.instr;
    const bool fixed = instr.op == Op::ds_swizzle_b32, pushes = instr.op == Op::ds_permute_b32;
    const Reg data = instr.reg[fixed ? Src0 : Src1];
    const Lanes &values = wave.read_lanes(data, lanes), &addresses = wave.read_lanes(instr.reg[Src0], lanes);
    result.data[0].fill(0);
    result.undefined[0] = fixed ? 0 : wave.undefined_lanes(instr.reg[Src0]);
    for_each_bit(lanes, [&](unsigned lane) {
        const unsigned other =
            fixed ? swizzled_lane(instr.imm, lane) : (lane & 32) | ((addresses[lane] + instr.imm) / 4 & 31);
        if (const unsigned from = pushes ? lane : other; (lanes >> from & 1) != 0)
            result.set(0, pushes ? other : lane, values[from], (wave.undefined_lanes(data) >> from & 1) == 0);
    });
}

// Only the first active lane's operand counts. Subgroups run in order here, so the lock of ds_ordered_count is free.
void update_streamout_counter(Wave& wave, const Step& step, LaneMask lanes, LoadResult& result) {
    const Instr& instr = step.instr;
    StreamoutCounters* const streamout = wave.environment().streamout;
    if (streamout == nullptr || !instr.gds)
        fail(ErrorKind::Fault, "only a GDS access of a primitive shader that has streamout enabled can do this");
    const bool is_ordered = instr.op == Op::ds_ordered_count;
    if (is_ordered && (instr.imm & ~0x300) != 0)
        fail(ErrorKind::Fault, "the simulator models only the first ordered counter");
    if (is_ordered)
        wave.read_defined(m0, 1, instr, "m0");
    const unsigned lane = std::countr_zero(lanes);
    const uint32_t value =
        wave.read_defined_lanes(instr.reg[is_ordered ? Src0 : Src1], LaneMask{1} << lane, "the count")[lane];
    uint32_t& counter = is_ordered ? streamout->ordered_count : streamout->counters[instr.imm / 4];
    result.data[0].fill(counter);
    counter += instr.op == Op::ds_sub_gs_reg_rtn ? -value : value;
}

class SharedAccess {
public:
    SharedAccess(Wave& wave, const Step& step, LaneMask lanes, LoadResult& result)
        : wave_(wave), step_(step), instr_(step.instr), op_(*step.op), lanes_(lanes), count_(lanes_to_reach(lanes)),
          region_(instr_.gds ? wave.environment().gds : wave.environment().lds), result_(result) {
        if (region_ == nullptr)
            fail(ErrorKind::Fault, "the wave has no {}", instr_.gds ? "GDS" : "LDS");
        bytes_ = region_->bytes();
        // m0 gives a GDS access its window: the start in the upper half, and the size in the lower.
        if (instr_.gds) {
            const uint64_t window = wave.read_defined(m0, 1, instr_, "m0");
            bytes_ = bytes_.subspan(std::min(window >> 16, bytes_.size()));
            bytes_ = bytes_.first(std::min(window & 0xffff, bytes_.size()));
        }
    }

    void execute() {
        if (op_.is_atomic())
            return step_.sizes[Src0] == 0 ? count_lanes() : atomic();
        if (instr_.encoding != Encoding::DsPair)
            return transfer(instr_.imm, Src1, 0);
        const unsigned scale = op_.variant * (op_.has(OpFlag::Stride64) ? 64 : 1);
        transfer(instr_.offset0 * scale, Src1, 0);
        transfer(instr_.offset1 * scale, Src2, op_.variant / 4);
    }

private:
    // Fills `access_`, with the lanes that are in range. The hardware gives the others zeros and drops their writes.
    void locate(uint32_t offset, uint32_t size) {
        const uint32_t* base = wave_.read_defined_lanes(instr_.reg[Src0], lanes_, "the address").data();
        Lanes& addresses = access_.addresses;
        const uint32_t odd_bits = std::bit_ceil(size) - 1,
                       starts = bytes_.size() + 1 - std::min<size_t>(size, bytes_.size() + 1);
        fill_lanes(addresses, count_, [=](size_t i) { return base[i] + offset; });
        const auto is_odd = [&](size_t i) {
            return ((addresses[i] & odd_bits) | uint32_t(addresses[i] >= starts)) != 0;
        };
        access_.lanes = lanes_;
        for_each_bit(lanes_ & lanes_where(count_, is_odd), [&](unsigned lane) {
            if (addresses[lane] < starts)
                fail(ErrorKind::Fault, "lane {}'s LDS address 0x{:x} is misaligned", lane, addresses[lane]);
            if (wave_.environment().counters.trap_undefined || instr_.gds)
                fail(ErrorKind::Fault, "lane {} reaches 0x{:x}, outside {}", lane, addresses[lane],
                     instr_.gds ? "its window of GDS" : "the workgroup's LDS");
            access_.lanes &= ~(LaneMask{1} << lane);
        });
        if (wave_.environment().has_several_waves && !instr_.gds) {
            access_.space = Footprint::lds;
            access_.bytes = size;
            access_.writes = op_.has(OpFlag::Stores);
            wave_.note_access(access_);
        }
    }

    // The later registers of the operand follow the one that this gives.
    const Lanes* read_data(Slot slot) {
        for (unsigned i = 1; i < step_.sizes[slot]; ++i)
            wave_.read_lanes(instr_.reg[slot] + i, lanes_);
        return &wave_.read_lanes(instr_.reg[slot], lanes_);
    }
    bool is_defined(Slot slot, unsigned dword, unsigned lane) const {
        return (wave_.undefined_lanes(instr_.reg[slot] + dword) >> lane & 1) == 0;
    }
    bool tracks_undefined() const { return region_->tracks_undefined() && !instr_.gds; }

    // Stores the operand `data`, or loads to the registers from `first` on.
    void transfer(uint32_t offset, Slot data, unsigned first) {
        const AccessWidth width(op_);
        locate(offset, op_.variant);
        const Lanes* stored = op_.has(OpFlag::Stores) ? read_data(data) : nullptr;
        runtime::with_texel_size(op_.variant, [&, host = bytes_.data(), to = &result_.data[first]]<unsigned size>(
                                                  std::integral_constant<unsigned, size>) {
            const uint32_t* at = access_.addresses.data();
            if (stored != nullptr)
                for_each_bit(access_.lanes,
                             [=](unsigned lane) { store_lane<size>(host + at[lane], stored, lane, width.shift); });
            else
                for_each_bit(access_.lanes, [=](unsigned lane) { load_lane<size>(host + at[lane], to, lane); });
        });
        for (unsigned i = 0; 4 * i < op_.variant; ++i) {
            if (stored == nullptr)
                for_each_bit(lanes_ & ~access_.lanes, [&](unsigned lane) { result_.data[first + i][lane] = 0; });
            for_each_bit(tracks_undefined() ? access_.lanes : 0, [&](unsigned lane) {
                const uint32_t address = access_.addresses[lane] + 4 * i;
                if (stored != nullptr)
                    region_->set_defined(address, width.bytes, is_defined(data, i, lane));
                else
                    result_.undefined[first + i] |= LaneMask{!region_->is_defined(address, width.bytes)} << lane;
            });
        }
        if (stored == nullptr && width.bytes < 4)
            finish_narrow_load(wave_, step_, count_, result_.data[0]);
    }

    // Unlike the other compare-and-swaps, these take the value to compare with first.
    void atomic() {
        const AtomicOp op = atomic_operation(op_);
        const bool wide = step_.sizes[Src1] == 2;
        const unsigned size = wide ? 8 : 4;
        const Slot last = step_.sizes[Src2] != 0 ? Src2 : Src1;
        locate(instr_.imm, size);
        const Lanes *compared = read_data(Src1), *operand = read_data(last);
        for_each_bit(lanes_, [&](unsigned lane) {
            const auto value = [&](const Lanes* data) {
                return data[0][lane] | (wide ? uint64_t{data[1][lane]} << 32 : 0);
            };
            const uint32_t address = access_.addresses[lane];
            uint64_t old = 0;
            bool was_defined = true;
            if ((access_.lanes >> lane & 1) != 0) {
                std::memcpy(&old, &bytes_[address], size);
                const uint64_t updated = wide ? runtime::apply_atomic64(op, old, value(operand), value(compared))
                                              : runtime::apply_atomic(op, old, value(operand), value(compared));
                std::memcpy(&bytes_[address], &updated, size);
            }
            if (tracks_undefined() && (access_.lanes >> lane & 1) != 0) {
                was_defined = region_->is_defined(address, size);
                const bool operands =
                    is_defined(Src1, 0, lane) && is_defined(last, 0, lane) && is_defined(last, wide, lane);
                region_->set_defined(address, size, operands && (was_defined || op == AtomicOp::Exchange));
            }
            result_.set(0, lane, uint32_t(old), was_defined);
            result_.set(1, lane, uint32_t(old >> 32), was_defined);
        });
    }

    // ds_append and ds_consume change a counter by the number of active lanes, which all get its old value.
    void count_lanes() {
        const auto address = uint32_t(instr_.imm);
        if (address % 4 != 0 || address + 4 > bytes_.size())
            fail(ErrorKind::Fault, "the counter at 0x{:x} is misaligned or out of range", address);
        uint32_t old = 0;
        std::memcpy(&old, &bytes_[address], 4);
        const uint32_t updated = old + (instr_.op == Op::ds_append ? 1 : -1) * std::popcount(lanes_);
        std::memcpy(&bytes_[address], &updated, 4);
        result_.data[0].fill(old);
        result_.undefined[0] = tracks_undefined() && !region_->is_defined(address, 4) ? lanes_ : 0;
    }

    Wave& wave_;
    const Step& step_;
    const Instr& instr_;
    const OpInfo& op_;
    LaneMask lanes_;
    unsigned count_;
    runtime::Region* region_;
    std::span<uint8_t> bytes_;
    Footprint access_;
    LoadResult& result_;
};

} // namespace

void execute_lds(Wave& wave, const Step& step) {
    const LaneMask lanes = wave.active();
    LoadResult result;
    if (!step.op->has(OpFlag::Loads | OpFlag::Stores)) {
        permute_lanes(wave, step, lanes, result);
    } else if (lanes != 0 && step.op->has(OpFlag::Streamout)) {
        update_streamout_counter(wave, step, lanes, result);
    } else if (lanes != 0) {
        const auto lock = step.instr.gds ? std::unique_lock(gds_mutex) : std::unique_lock<std::mutex>();
        runtime::vectorized([&] { SharedAccess(wave, step, lanes, result).execute(); });
    }
    wave.deliver(step, lanes, result.data, result.undefined);
}

} // namespace tepui::rdna
