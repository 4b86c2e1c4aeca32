// SMEM, MUBUF, global, scratch and DS instructions. Outside a buffer's range loads give 0 and stores do nothing, as
// on the hardware; outside mapped memory, the wave's scratch or the workgroup's LDS, the run stops.
#include "amd/simulator/memory_access.h"

#include "amd/simulator/descriptor.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::rdna {
namespace {

using runtime::AtomicOp;

// The bytes of an access that is smaller than a dword, or 4.
struct Width {
    unsigned bytes = 4;
    bool is_signed = false;

    uint32_t extend(uint32_t value) const { return is_signed ? uint32_t(sign_extend(value, 8 * bytes)) : value; }
};

Width access_width(const OpInfo& op) {
    const bool narrow = !op.is_atomic() && (op.variant == 1 || op.variant == 2);
    return {narrow ? op.variant : 4U, op.has(OpFlag::SignExtends)};
}

// A buffer, global or scratch instruction.
class VectorAccess {
public:
    VectorAccess(Wave& wave, const Step& step)
        : wave_(wave), step_(step), instr_(step.instr), memory_(wave.environment().memory), lanes_(wave.active()),
          width_(access_width(*step.op)), dwords_(step.op->has(OpFlag::Stores) ? step.sizes[Src3] : step.sizes[Dst]) {
        for (unsigned i = 0; i < step.sizes[Src0]; ++i)
            address_[i] = &wave.read_defined_lanes(instr_.reg[Src0] + i, lanes_, "the address");
        // Spilling may put an undefined value into scratch.
        for (unsigned i = 0; i < step.sizes[Src3]; ++i)
            data_[i] = instr_.encoding == Encoding::Scratch
                           ? &wave.read_lanes(instr_.reg[Src3] + i, lanes_)
                           : &wave.read_defined_lanes(instr_.reg[Src3] + i, lanes_, "the data");
        if (lanes_ == 0)
            return;
        if (is_mubuf(instr_.encoding)) {
            buffer_ = unpack_buffer(read_descriptor<4>(wave, instr_, Src1));
            base_ = wave.read_defined(instr_.reg[Src2], 1, instr_, "the offset");
        } else if (step.sizes[Src1] != 0) {
            base_ = wave.read_defined(instr_.reg[Src1], step.sizes[Src1], instr_, "the address");
        }
    }

    void execute() {
        for_each_bit(lanes_, [&](unsigned lane) {
            if (step_.op->has(OpFlag::Formatted))
                convert(lane);
            else if (step_.op->is_atomic())
                atomic(lane);
            else
                for (unsigned i = 0; i < dwords_; ++i)
                    transfer(lane, i);
        });
        wave_.deliver(step_, lanes_, result_.data, result_.undefined);
    }

private:
    uint32_t address_word(unsigned i, unsigned lane) const { return address_[i] ? (*address_[i])[lane] : 0; }

    // Nothing if the bytes lie outside the buffer's range.
    std::optional<uint64_t> locate(unsigned lane, unsigned dword, unsigned bytes) const {
        const int64_t constant = instr_.imm + 4 * int(dword);
        if (instr_.encoding == Encoding::Global)
            return (base_ + (address_word(0, lane) | uint64_t{address_word(1, lane)} << 32) + constant) & address_mask;
        if (instr_.encoding == Encoding::Scratch) {
            // The registers are unsigned, and the sum does not wrap.
            const uint64_t offset = base_ + address_word(0, lane) + constant;
            if (offset >= wave_.config().scratch_bytes_per_wave / wave_.size())
                fail(ErrorKind::Fault, "lane {} reaches byte {}, outside its scratch", lane, offset);
            // Scratch is interleaved: each dword of a lane is followed by the same dword of the next lane.
            return (wave_.flat_scratch() + (offset & ~3U) * wave_.size() + 4 * lane + offset % 4) & address_mask;
        }
        const uint32_t index = instr_.idxen ? address_word(0, lane) : 0;
        const uint64_t offset = uint32_t((instr_.offen ? address_word(instr_.idxen, lane) : 0) + constant) + base_;
        if (buffer_.raw ? offset + bytes > buffer_.records : index >= buffer_.records)
            return std::nullopt;
        return buffer_.address + uint64_t{index} * buffer_.stride + offset;
    }

    void transfer(unsigned lane, unsigned dword) {
        const std::optional<uint64_t> address = locate(lane, dword, width_.bytes);
        if (data_[dword] == nullptr) {
            uint32_t value = 0;
            const bool defined = !address || memory_.read(*address, &value, width_.bytes);
            result_.set(dword, lane, width_.extend(value), defined);
        } else if (address) {
            const bool defined = (wave_.undefined_lanes(instr_.reg[Src3] + dword) >> lane & 1) == 0;
            memory_.write(*address, &(*data_[dword])[lane], width_.bytes, defined);
        }
    }

    void atomic(unsigned lane) {
        const std::optional<uint64_t> address = locate(lane, 0, 4);
        const AtomicOp op = atomic_operation(*step_.op);
        result_.set(0, lane,
                    address ? memory_.atomic(op, *address, (*data_[0])[lane], data_[1] ? (*data_[1])[lane] : 0) : 0);
    }

    void convert(unsigned lane) {
        const runtime::Format format = buffer_.format;
        const std::optional<uint64_t> address = locate(lane, 0, format.bytes());
        std::array<uint8_t, 16> bytes{};
        runtime::Texel texel{};
        if (data_[0] == nullptr) {
            const bool defined = !address || memory_.read(*address, bytes.data(), format.bytes());
            texel = apply_swizzle(format.decode(bytes.data()), buffer_.swizzle, format.one());
            for (unsigned i = 0; i < dwords_; ++i)
                result_.set(i, lane, texel[i], defined);
        } else if (address) {
            for (unsigned i = 0; i < dwords_; ++i)
                texel[i] = (*data_[i])[lane];
            format.encode(undo_swizzle(texel, buffer_.swizzle), bytes.data());
            memory_.write(*address, bytes.data(), format.bytes());
        }
    }

    Wave& wave_;
    const Step& step_;
    const Instr& instr_;
    runtime::Memory& memory_;
    LaneMask lanes_;
    Width width_;
    unsigned dwords_;
    std::array<const Lanes*, 2> address_{};
    std::array<const Lanes*, 4> data_{};
    Buffer buffer_;
    uint64_t base_ = 0;
    LoadResult result_;
};

class LdsAccess {
public:
    LdsAccess(Wave& wave, const Step& step)
        : wave_(wave), step_(step), instr_(step.instr), lanes_(wave.active()), width_(access_width(*step.op)),
          addresses_(wave.read_defined_lanes(instr_.reg[Src0], lanes_, "the address")) {
        for (const Slot slot : {Src1, Src2})
            for (unsigned i = 0; i < step.sizes[slot]; ++i)
                data_[data_count_++] = instr_.reg[slot] + i;
    }

    void execute() {
        for_each_bit(lanes_, [&](unsigned lane) {
            if (instr_.op == Op::ds_bpermute_b32)
                return permute(lane);
            if (step_.op->is_atomic())
                return atomic(lane);
            for (unsigned i = 0; i < data_count_; ++i)
                store(locate(lane, i), data(i, lane));
            for (unsigned i = 0; i < step_.sizes[Dst]; ++i)
                deliver(i, lane, load(locate(lane, i)));
        });
        wave_.deliver(step_, lanes_, result_.data, result_.undefined);
    }

private:
    runtime::Region& lds() const { return *wave_.environment().lds; }

    Scalar data(unsigned i, unsigned lane) const {
        return {wave_.read_lanes(data_[i], LaneMask{1} << lane)[lane], wave_.undefined_lanes(data_[i]) >> lane & 1};
    }
    void deliver(unsigned i, unsigned lane, Scalar value) { result_.set(i, lane, value.bits, value.undefined == 0); }

    uint32_t locate(unsigned lane, unsigned dword) const {
        const bool pair = instr_.encoding == Encoding::DsPair;
        const uint32_t first = addresses_[lane] + (pair ? 4 * (dword ? instr_.offset1 : instr_.offset0) : instr_.imm);
        const unsigned dwords = pair || step_.op->is_atomic() ? 1 : std::max(step_.sizes[Dst], step_.sizes[Src1]);
        if (first % (width_.bytes * std::bit_ceil(dwords)) != 0)
            fail(ErrorKind::Fault, "lane {}'s LDS address 0x{:x} is misaligned", lane, first);
        const uint32_t address = first + (pair ? 0 : 4 * dword);
        if (wave_.environment().lds == nullptr || !lds().contains(address, width_.bytes))
            fail(ErrorKind::Fault, "lane {} reaches 0x{:x}, outside the workgroup's LDS", lane, address);
        return address;
    }

    Scalar load(uint32_t address) const {
        uint32_t value = 0;
        std::memcpy(&value, &lds().bytes()[address], width_.bytes);
        return {width_.extend(value), !lds().is_defined(address, width_.bytes)};
    }
    void store(uint32_t address, Scalar value) const {
        std::memcpy(&lds().bytes()[address], &value.bits, width_.bytes);
        lds().set_defined(address, width_.bytes, value.undefined == 0);
    }

    void atomic(unsigned lane) {
        const AtomicOp op = atomic_operation(*step_.op);
        const uint32_t address = locate(lane, 0);
        // Unlike the other compare-and-swaps, this one takes the value to compare with first.
        const Scalar old = load(address), compare = data(0, lane), operand = data(data_count_ - 1, lane);
        store(address, {runtime::apply_atomic(op, old.bits, operand.bits, compare.bits),
                        (op == AtomicOp::Exchange ? 0 : old.undefined) | operand.undefined | compare.undefined});
        deliver(0, lane, old);
    }

    // It stays within each half of a wave64.
    void permute(unsigned lane) {
        const unsigned from = (lane & 32) | ((addresses_[lane] + instr_.imm) / 4 & 31);
        deliver(0, lane, lanes_ >> from & 1 ? data(0, from) : Scalar{});
    }

    Wave& wave_;
    const Step& step_;
    const Instr& instr_;
    LaneMask lanes_;
    Width width_;
    const Lanes& addresses_;
    std::array<Reg, 4> data_{};
    unsigned data_count_ = 0;
    LoadResult result_;
};

} // namespace

AtomicOp atomic_operation(const OpInfo& op) {
    using enum AtomicOp;
    static constexpr AtomicOp operations[] = {Exchange, CompareExchange, Add, Sub, SMin, UMin, SMax, UMax, And, Or,
                                              Xor};
    return operations[op.variant];
}

void execute_scalar_load(Wave& wave, const Step& step) {
    const Instr& instr = step.instr;
    const uint64_t offset = wave.read_defined(instr.reg[Src1], 1, instr, "the offset") + int64_t{instr.imm};
    const bool bounded = step.sizes[Src0] == 4;
    const Buffer buffer = bounded ? unpack_buffer(read_descriptor<4>(wave, instr, Src0))
                                  : Buffer{wave.read_defined(instr.reg[Src0], 2, instr, "the address")};
    const uint64_t size = uint64_t{buffer.records} * std::max(buffer.stride, 1U);
    std::array<Scalar, 16> data;
    for (unsigned i = 0; i < step.sizes[Dst]; ++i) {
        const uint64_t at = offset + 4 * i;
        uint32_t value = 0;
        const bool defined = (bounded && (at & ~3) + 4 > size) ||
                             wave.environment().memory.read((buffer.address + at) & address_mask & ~3, &value, 4);
        data[i] = {value, defined ? 0 : ~0U};
    }
    wave.deliver_scalars(step, std::span(data).first(step.sizes[Dst]));
}

void execute_vector_memory(Wave& wave, const Step& step) {
    VectorAccess(wave, step).execute();
}

void execute_lds(Wave& wave, const Step& step) {
    LdsAccess(wave, step).execute();
}

} // namespace tepui::rdna
