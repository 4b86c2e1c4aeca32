// Scalar loads, and buffer, global and scratch instructions. Outside a buffer's range loads give 0 and stores do
// nothing, as on the hardware; outside mapped memory, the run stops.
#include "amd/simulator/memory_access.h"

#include <algorithm>

#include "amd/simulator/addresses.h"
#include "runtime/host_vectors.h"
#include "util/error.h"
#include "util/half.h"

namespace tepui::rdna {
namespace {

using runtime::AtomicOp;
using TexelBatch = runtime::TexelLanes<runtime::batch_lanes>;

// The host's view of the region that the last lane went to, since the next nearly always goes there too.
class Window {
public:
    Window(runtime::Memory& memory, size_t bytes, bool writes) : memory_(memory), bytes_(bytes), writes_(writes) {}

    // Null if the access needs more than a copy: it faults, or its region tracks undefined bytes or is sparse.
    uint8_t* find(uint64_t address) {
        if (address - first_ >= starts_) [[unlikely]] {
            const runtime::Region* region = memory_.find(address, bytes_);
            if (region == nullptr || region->tracks_undefined() ||
                (writes_ && (region->read_only || !region->resident.empty())))
                return nullptr;
            first_ = region->address();
            starts_ = region->size() - bytes_ + 1;
            host_ = region->bytes().data();
        }
        return host_ + (address - first_);
    }

private:
    runtime::Memory& memory_;
    size_t bytes_;
    bool writes_;
    uint64_t first_ = 0, starts_ = 0; // an access may start at so many addresses from the first
    uint8_t* host_ = nullptr;
};

class VectorAccess {
public:
    VectorAccess(Wave& wave, const Step& step, LaneMask lanes, LoadResult& result)
        : wave_(wave), step_(step), op_(*step.op), memory_(wave.environment().memory), lanes_(lanes),
          count_(lanes_to_reach(lanes)), unit_(wave, step, lanes), width_(op_), result_(result) {
        // Spilling may put an undefined value into scratch.
        for (unsigned i = step.sizes[Src3]; i-- > 0;)
            data_ = step.instr.encoding == Encoding::Scratch
                        ? &wave.read_lanes(step.instr.reg[Src3] + i, lanes)
                        : &wave.read_defined_lanes(step.instr.reg[Src3] + i, lanes, "the data");
    }

    void execute() {
        if (op_.is_atomic())
            return atomic();
        if (op_.has(OpFlag::Formatted))
            return convert();
        const unsigned bytes = op_.variant, dwords = divide_up(bytes, 4);
        // The range is checked for each dword, but that matters only at a buffer's end.
        if (dwords > 1 && unit_.is_contiguous() && unit_.locate(0, bytes, addresses_) == lanes_) {
            transfer(0, bytes, lanes_);
        } else {
            for (unsigned dword = 0; dword < dwords; ++dword)
                transfer(dword, width_.bytes, unit_.locate(4 * dword, width_.bytes, addresses_));
        }
        if (data_ == nullptr && width_.bytes < 4)
            finish_narrow_load(wave_, step_, count_, result_.data[0]);
        // Only a formatted load can ask whether its memory is resident.
        if (step_.instr.tfe)
            fail(ErrorKind::Fault, "the simulator models tfe only on formatted loads");
    }

private:
    // Only coherent accesses promise anything to other waves, and one compute unit keeps its own in order.
    void note_for_other_waves(LaneMask lanes, unsigned bytes) {
        const Environment& environment = wave_.environment();
        const bool is_coherent =
            step_.instr.glc || (data_ != nullptr && traits(wave_.generation()).has_coherent_stores);
        if (!is_coherent || !environment.has_several_waves || !wave_.config().wgp_mode || lanes == 0 ||
            (data_ == nullptr && environment.unfinished.empty()))
            return;
        Footprint access{{}, lanes, uint32_t(addresses_[std::countr_zero(lanes)] >> 32), bytes, data_ != nullptr};
        fill_lanes(access.addresses, count_, [&](size_t i) { return uint32_t(addresses_[i]); });
        wave_.note_access(access);
    }

    void transfer(unsigned first, unsigned bytes, LaneMask in_range) {
        note_for_other_waves(in_range, bytes);
        LaneMask left = 0;
        runtime::with_texel_size(bytes, [&]<unsigned size>(std::integral_constant<unsigned, size>) {
            Window window(memory_, size, data_ != nullptr);
            const auto each = [&](auto copy) {
                for_each_bit(in_range, [&](unsigned lane) {
                    if (uint8_t* host = window.find(addresses_[lane]))
                        copy(host, lane);
                    else
                        left |= LaneMask{1} << lane;
                });
            };
            if (data_ == nullptr)
                each([to = &result_.data[first]](uint8_t* host, unsigned lane) { load_lane<size>(host, to, lane); });
            else if (is_defined(first, in_range))
                each([from = data_ + first, shift = width_.shift](uint8_t* host, unsigned lane) {
                    store_lane<size>(host, from, lane, shift);
                });
            else
                left = in_range;
        });
        for_each_bit(left, [&](unsigned lane) {
            for (unsigned i = 0; 4 * i < bytes; ++i)
                transfer_with_checks(lane, first + i, addresses_[lane] + 4 * i);
        });
        if (data_ == nullptr)
            for_each_bit(lanes_ & ~in_range, [&](unsigned lane) { result_.data[first][lane] = 0; });
    }

    bool is_defined(unsigned dword, LaneMask lanes) const {
        return (wave_.undefined_lanes(step_.instr.reg[Src3] + dword) & lanes) == 0;
    }

    void transfer_with_checks(unsigned lane, unsigned dword, uint64_t address) {
        uint32_t value = data_ != nullptr ? data_[dword][lane] >> width_.shift : 0;
        if (data_ != nullptr)
            return memory_.write(address, &value, width_.bytes, is_defined(dword, LaneMask{1} << lane));
        const bool defined = memory_.read(address, &value, width_.bytes);
        result_.set(dword, lane, value, defined);
    }

    void atomic() {
        const AtomicOp op = atomic_operation(op_);
        const bool wide = op_.types[Dst] == Type::B64, compares = step_.sizes[Src3] == (wide ? 4 : 2);
        const LaneMask in_range = unit_.locate(0, wide ? 8 : 4, addresses_);
        for_each_bit(lanes_, [&](unsigned lane) {
            const auto operand = [&](unsigned i) {
                return wide ? data_[2 * i][lane] | uint64_t{data_[2 * i + 1][lane]} << 32 : data_[i][lane];
            };
            const uint64_t compare = compares ? operand(1) : 0;
            uint64_t old = 0;
            if ((in_range >> lane & 1) != 0)
                old = wide ? memory_.atomic64(op, addresses_[lane], operand(0), compare)
                           : memory_.atomic(op, addresses_[lane], operand(0), compare);
            result_.data[0][lane] = uint32_t(old);
            result_.data[1][lane] = uint32_t(old >> 32);
        });
    }

    // A buffer with no format is unbound, and reads as zeros.
    void convert() {
        const bool typed = is_mtbuf(step_.instr.encoding);
        const uint32_t word = unit_.descriptor()[3], number = typed ? step_.instr.format : get_field(word, 12, 7);
        const runtime::Format format =
            number != 0 || typed ? numbered_format(number, wave_.generation()) : runtime::Format{};
        const auto swizzle = typed ? runtime::Texture{}.swizzle : unpack_swizzle(number != 0 ? word : 0);
        const unsigned size = format.bytes();
        if (format.is_compressed())
            fail(ErrorKind::Fault, "a buffer cannot have format {}", number);
        const LaneMask in_range = number != 0 ? unit_.locate(0, size, addresses_) : 0;
        note_for_other_waves(in_range, size);
        if (data_ != nullptr) {
            return for_each_bit(in_range, [&](unsigned lane) {
                std::array<uint8_t, 16> bytes{};
                format.encode(undo_swizzle(stored_texel(lane, format), swizzle), bytes.data());
                memory_.write(addresses_[lane], bytes.data(), size);
            });
        }
        Window window(memory_, size, false);
        for (unsigned first = 0; first < count_; first += runtime::batch_lanes) {
            TexelBatch stored{}, channels;
            read_elements(window, size, first, get_field(in_range, first, runtime::batch_lanes), stored);
            runtime::decode_lanes(format, stored, channels);
            spread_channels(channels, first, format, swizzle);
        }
        if (step_.instr.tfe)
            report_residency(in_range, size);
    }

    void read_elements(Window& window, unsigned bytes, unsigned first, LaneMask lanes, TexelBatch& stored) {
        runtime::with_texel_size(bytes, [&]<unsigned size>(std::integral_constant<unsigned, size>) {
            for_each_bit(lanes, [&](unsigned i) {
                if (const uint8_t* host = window.find(addresses_[first + i]))
                    return runtime::load_lane<size>(host, stored, i);
                std::array<uint8_t, size> element;
                if (!memory_.read(addresses_[first + i], element.data(), size))
                    result_.undefined.fill(result_.undefined[0] | LaneMask{1} << (first + i));
                runtime::load_lane<size>(element.data(), stored, i);
            });
        });
    }

    unsigned channel_count() const { return op_.variant / (op_.has(OpFlag::Half) ? 2 : 4); }

    runtime::Texel stored_texel(unsigned lane, runtime::Format format) const {
        runtime::Texel texel{};
        for (unsigned i = 0; i < channel_count(); ++i)
            texel[i] = op_.has(OpFlag::Half)
                           ? widen_channel(data_[i / 2][lane] >> (i % 2 * 16 + width_.shift), format.numeric)
                           : data_[i][lane];
        return texel;
    }

    void spread_channels(const TexelBatch& channels, unsigned first, runtime::Format format,
                         const std::array<runtime::Swizzle, 4>& swizzle) {
        for (unsigned i = 0; i < channel_count(); ++i) {
            TexelBatch::value_type values;
            if (swizzle[i] <= runtime::Swizzle::A)
                values = channels[unsigned(swizzle[i])];
            else
                values.fill(swizzle[i] == runtime::Swizzle::One ? format.one() : 0);
            if (!op_.has(OpFlag::Half)) {
                std::memcpy(&result_.data[i][first], &values, sizeof values);
                continue;
            }
            Lanes& words = result_.data[i / 2];
            const Lanes& old = i % 2 == 0 ? wave_.lanes_in_flight(step_.instr.reg[Dst] + i / 2) : words;
            const unsigned shift = i % 2 * 16 + width_.shift;
            for (unsigned lane = 0; lane < values.size(); ++lane)
                words[first + lane] =
                    (old[first + lane] & ~(0xffffU << shift)) | narrow_channel(values[lane], format.numeric) << shift;
        }
    }

    void report_residency(LaneMask in_range, unsigned size) {
        Lanes& absent = result_.data[step_.sizes[Dst] - 1];
        absent.fill(0);
        for_each_bit(in_range, [&](unsigned lane) {
            absent[lane] = !memory_.readable(addresses_[lane], size).is_resident(addresses_[lane]);
        });
    }

    Wave& wave_;
    const Step& step_;
    const OpInfo& op_;
    runtime::Memory& memory_;
    LaneMask lanes_;
    unsigned count_;
    AddressUnit unit_;
    AccessWidth width_;
    const Lanes* data_ = nullptr; // of a store or an atomic; the later registers follow it
    LaneAddresses addresses_;
    LoadResult& result_;
};

} // namespace

AtomicOp atomic_operation(const OpInfo& op) {
    using enum AtomicOp;
    static constexpr AtomicOp operations[] = {
        Exchange,  CompareExchange,  Add,  Sub,  SMin, UMin, SMax, UMax, And, Or, Xor, Increment,
        Decrement, FCompareExchange, FMin, FMax, FAdd};
    return operations[op.variant];
}

void finish_narrow_load(const Wave& wave, const Step& step, unsigned count, Lanes& data) {
    const AccessWidth width(*step.op);
    const uint32_t sign = step.op->has(OpFlag::SignExtends) ? 1U << (8 * width.bytes - 1) : 0;
    const uint32_t kept = step.op->has(OpFlag::Half) ? ~(0xffffU << width.shift) : 0;
    const Lanes& old = wave.lanes_in_flight(step.instr.reg[Dst]);
    runtime::vectorized([&] {
        fill_lanes(data, count,
                   [&](size_t i) { return (((data[i] ^ sign) - sign) << width.shift & ~kept) | (old[i] & kept); });
    });
}

void execute_scalar_load(Wave& wave, const Step& step) {
    const Instr& instr = step.instr;
    std::array<uint32_t, 16> words{};
    const std::span<uint32_t> data = std::span(words).first(step.sizes[Dst]);
    if (!step.op->has(OpFlag::Loads)) { // it asks for the time
        words = {uint32_t(wave.clock()), uint32_t(wave.clock() >> 32)};
        return wave.deliver_scalars(step, data, 0);
    }
    const uint64_t offset = wave.read_defined(instr.reg[Src1], 1, instr, "the offset") + int64_t{instr.imm};
    uint64_t address = 0;
    size_t dwords = data.size();
    if (step.sizes[Src0] == 4) {
        const BufferRange buffer(read_descriptor<4>(wave, instr, Src0), wave.generation());
        const uint64_t size = uint64_t{buffer.records} * std::max(buffer.stride, 1U);
        address = buffer.address;
        dwords = std::min(dwords, size / 4 - std::min(size / 4, offset / 4));
    } else {
        address = wave.read_defined(instr.reg[Src0], 2, instr, "the address");
    }
    address = (address + offset) & address_mask & ~3;
    runtime::Memory& memory = wave.environment().memory;
    uint32_t undefined = 0;
    if (const uint8_t* host = Window(memory, 4 * dwords, false).find(address))
        std::memcpy(words.data(), host, 4 * dwords);
    else
        for (unsigned i = 0; i < dwords; ++i)
            undefined |= uint32_t{!memory.read(address + 4 * i, &words[i], 4)} << i;
    wave.deliver_scalars(step, data, undefined);
}

void execute_vector_memory(Wave& wave, const Step& step) {
    const LaneMask lanes = wave.active();
    LoadResult result;
    if (lanes != 0)
        VectorAccess(wave, step, lanes, result).execute();
    wave.deliver(step, lanes, result.data, result.undefined);
}

} // namespace tepui::rdna
