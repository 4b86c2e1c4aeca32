// V3D's instructions as mir holds them, from selection to register allocation.
//
// A sequence that nothing may split, such as a TMU request or a varying's interpolation, is one instruction here and is
// expanded after allocation. Constants and uniforms are operands, not values: the packer loads them wherever a signal
// is free, so they take no share of the register budget. For the same reason mir sees no accumulators; the packer hands
// those out too.
#pragma once

#include <bit>
#include <optional>
#include <vector>

#include "broadcom/compiler/bindings.h"
#include "broadcom/qpu/device.h"
#include "compiler/mir/form/mir.h"
#include "compiler/source_line.h"

namespace tepui::v3d {

using UniformId = Index<struct UniformIndex>; // in a UniformTable
inline constexpr UniformId no_uniform{};

// Gives each distinct word of the uniform stream one number. Constants are words like any other, until the packer
// finds that one fits a small immediate.
class UniformTable {
public:
    // Stands for a constant that is known only after allocation. No ABI has a kind 0 with this slot.
    static constexpr StreamWord scratch_bytes_per_thread{0, 1};

    explicit UniformTable(const BindingAbi& abi) : abi(abi) {}

    const BindingAbi& abi; // whose words these are

    UniformId add(StreamWord word);
    UniformId constant(uint32_t bits) { return add(StreamWord::constant(bits)); }
    // Gives scratch_bytes_per_thread its value. The code must be packed already.
    void set_scratch_bytes(uint32_t bytes) { entries_[add(scratch_bytes_per_thread)] = StreamWord::constant(bytes); }

    const StreamWord& operator[](UniformId id) const { return entries_[id]; }
    uint32_t size() const { return uint32_t(entries_.size()); }
    std::optional<uint32_t> constant_bits(UniformId id) const {
        return entries_[id].is_constant() ? std::optional(entries_[id].addend) : std::nullopt;
    }
    std::optional<qpu::Reg> small_immediate(UniformId id) const {
        const std::optional<uint32_t> bits = constant_bits(id);
        return bits ? qpu::small_immediate(*bits) : std::nullopt;
    }

private:
    UniformId& bucket_of(StreamWord word);

    std::vector<StreamWord> entries_{StreamWord{}};
    // A hash table with open addressing, because nearly every operand of a shader passes through it.
    std::vector<UniformId> buckets_ = std::vector<UniformId>(64);
};

enum Opcode : uint16_t {
    // One operation of either ALU. After its own sources come the old value of a masked write, or the uniform that
    // its magic destination takes.
    AluOp,
    Multiply, // multop and umul24
    // The next varying; the payload's `detail` is its VaryingMode. The sources are W, if it needs it.
    Interpolate,
    // A TMU request. Each source names its use in SourceBits, and the defs are the result words.
    TmuRequest,
    // Words from memory through unifa. The address is the sum of the sources.
    UniformLoad,
    VpmStreamRead, // ldvpm
    TileRead, // the next word of a colour target; the first word of a target has its configuration as a source
    WaitForStores,
    Barrier,
    Jump, // ends a block; it is taken if the payload's `cond` holds in any lane, or with `detail` in all of them
};

// Bits of Payload::detail for a TmuRequest.
namespace request {
inline constexpr uint8_t writes_memory = 1;
inline constexpr uint8_t reads_fixed_memory = 2; // no earlier store can change the result
inline constexpr uint8_t drops_result = 4; // it must still be taken off the queue, but nothing has to wait for it
} // namespace request

// Bits of Payload::detail for a Jump.
namespace jump {
inline constexpr uint8_t in_all_lanes = 1;
inline constexpr uint8_t counts_helpers = 2;
} // namespace jump

// What mir::Instr::payload holds.
struct Payload {
    qpu::Op op = qpu::Op::Nop;
    qpu::Cond cond = qpu::Cond::Always;
    qpu::FlagWrite flags = qpu::FlagWrite::None;
    qpu::Reg magic_dest; // if there is no def
    uint8_t detail = 0;
    uint16_t unused = 0;

    static Payload of(const mir::Instr& instr) { return std::bit_cast<Payload>(instr.payload); }
    uint64_t bits() const { return std::bit_cast<uint64_t>(*this); }
};

// What a source of a TmuRequest is for. A *sideband* uniform is one that an instruction consumes without naming it.
enum class SourceRole : uint8_t {
    Write, // to the TMU register `target`
    Addend, // added to the source before it
    Config, // a uniform for wrtmuc
    Sideband, // the uniform that the write before it takes
};

// What mir::Operand::payload holds. The value of an operand that is no register is a UniformId.
struct SourceBits {
    qpu::Unpack unpack = qpu::Unpack::None;
    SourceRole role = SourceRole::Write;
    qpu::Magic target{};
    uint8_t unused = 0;

    static SourceBits of(const mir::Operand& operand) { return std::bit_cast<SourceBits>(operand.payload); }
    uint32_t bits() const { return std::bit_cast<uint32_t>(*this); }
};

// The configuration of a TMU access to memory. A word holds a byte for each of four accesses; only the lowest is used
// here, and the others are left as defaults.
namespace tmu_config {
inline constexpr uint32_t plain = 0xffffffff; // what tmua implies: one 32-bit word, in each live pixel
inline constexpr uint32_t per_pixel = 0x80;
inline constexpr uint32_t load_or_store = 15;

constexpr uint32_t make(uint32_t operation, uint32_t type, bool whole_quads) {
    return 0xffffff00 | (whole_quads ? 0 : per_pixel) | operation << 3 | type;
}
constexpr uint32_t type_of(unsigned components, unsigned bit_size) {
    return components > 1 ? components : bit_size == 8 ? 5 : bit_size == 16 ? 6 : 7;
}
} // namespace tmu_config

// smul24 multiplies signed 24-bit numbers in one operation.
inline constexpr uint32_t largest_small_factor = (1U << 23) - 1;

inline constexpr mir::ClassId register_class = 0;
inline constexpr uint32_t spill_slot_bytes = qpu::lane_count * 4;

// Two banks: the register file, less the entry that stands in for r5 where there are no accumulators, and spill slots.
mir::Target describe_registers(const qpu::Device& device);
// The registers that the allocator may use. A QPU's threads share its register file equally.
uint32_t register_budget(const qpu::Device& device, unsigned threads);

inline UniformId uniform_of(const mir::Operand& operand) {
    return UniformId(operand.bits());
}

inline uint32_t location_of(SourceLine line) {
    return std::bit_cast<uint32_t>(line);
}

} // namespace tepui::v3d
