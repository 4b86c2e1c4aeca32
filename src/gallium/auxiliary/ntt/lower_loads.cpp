// Makes every load of a constant or an input read a whole vec4, which is how TGSI addresses them. Value numbering then
// merges the loads from one register, and later passes can see which operands share a register.
//
// It needs lower_bindings() to have run. Byte offsets become a count of vec4s, with the constant part in the
// instruction's slot(). Where the channel is known only at run time, selects pick it. It is one copy of the shader.
#include <cstdlib>
#include <utility>

#include "compiler/nir/form/rewriter.h"
#include "gallium/auxiliary/ntt/nir_passes.h"

namespace tepui::ntt {
namespace {

using nir::Op;
using nir::Value;

// The offset's computed part, in multiples of `unit`. Absent if it has none.
Value sum_of_terms(nir::Builder& b, const SplitOffset& offset, int32_t unit) {
    Value sum;
    for (const SplitOffset::Term& term : offset.terms) {
        const Value multiple = b.imul(term.value, b.u32(term.factor / unit));
        sum = sum ? b.iadd(sum, multiple) : multiple;
    }
    return sum;
}

// Dividing the factors is better than shifting the sum: a shift of a product simplifies to a wide mask, which a chip
// without integers cannot apply.
Value offset_in_words(nir::Builder& b, Value offset) {
    const std::optional<SplitOffset> split = split_offset(b.shader(), offset, 4);
    if (!split || split->terms.empty())
        return b.ushr(offset, b.u32(2));
    return b.iadd(sum_of_terms(b, *split, 4), b.u32(split->bytes / 4));
}

// A byte offset as 16 * slots + bytes.
struct SlotOffset {
    Value slots;
    int32_t bytes = 0;
};

// a[i] and a[i + 1] can then share an address register.
void take_out_addends(const nir::Code& code, SplitOffset& offset) {
    for (SplitOffset::Term& term : offset.terms) {
        const Value scalar = code.scalar(term.value);
        const nir::Instr& sum = code.def(scalar);
        const auto addend = sum.op == Op::iadd ? code.constant(code.source(sum, 1), scalar.swizzle()) : std::nullopt;
        // A register's number has 16 bits.
        if (addend && std::abs(int64_t{int32_t(*addend)} * term.factor) < 4096) {
            offset.bytes = int32_t(uint32_t(offset.bytes) + uint32_t(*addend) * uint32_t(term.factor));
            term.value = code.source(sum, 0).channel(scalar.swizzle());
        }
    }
}

std::optional<SlotOffset> split_into_slots(nir::Builder& b, Value offset, const tgsi::Limits& limits) {
    std::optional<SplitOffset> split = split_offset(b.shader(), offset, 16);
    if (!split)
        return std::nullopt;
    if (limits.modern_operands)
        take_out_addends(b.shader(), *split);
    const SlotOffset result{sum_of_terms(b, *split, 16), split->bytes};
    // The old chips cannot subtract from an address register.
    const bool encodable =
        result.bytes < 0 ? limits.modern_operands : uint32_t(result.bytes) / 16 <= limits.address_offset;
    if (result.slots && !encodable)
        return SlotOffset{b.iadd(result.slots, b.u32(result.bytes >> 4)), result.bytes & 15};
    return result;
}

Value lower_constant_load(nir::Builder& b, const nir::Instr& instr, nir::Values sources, const tgsi::Limits& limits) {
    const Value buffer = sources[0], offset = sources[instr.info().offset_source];
    const auto load = [&](Value slots, int32_t slot) {
        const uint32_t base = instr.slot() + slot;
        return instr.op == Op::load_ubo ? b.intrinsic(Op::load_ubo, 4, 32, {buffer, slots}, {instr.resource(), base})
                                        : b.intrinsic(Op::load_uniform, 4, 32, {slots}, {0, base});
    };
    std::optional<SlotOffset> split = split_into_slots(b, offset, limits);
    if (!split && instr.imm[2] != 0)
        split = SlotOffset{b.ushr(offset, b.u32(4)), int32_t(instr.imm[2] - known_start(0))};
    std::array<Value, 4> words;
    for (unsigned i = 0; i < instr.components; ++i) {
        if (split) {
            const int32_t bytes = int32_t(split->bytes + 4 * i);
            words[i] = load(split->slots, bytes >> 4).channel(bytes >> 2 & 3);
            continue;
        }
        // Only the run knows the channel.
        const Value word = b.iadd(offset_in_words(b, offset), b.u32(i));
        const Value slot = load(b.ushr(word, b.u32(2)), 0), channel = b.iand(word, b.u32(3));
        const Value pair = b.bcsel(b.ilt(channel, b.u32(2)), slot.channels(0, 2), slot.channels(2, 2));
        words[i] = b.bcsel(b.ieq(b.iand(word, b.u32(1)), b.u32(0)), pair.channel(0), pair.channel(1));
    }
    return b.vec(nir::Values(words.data(), instr.components));
}

Value lower_input_load(nir::Builder& b, nir::Instr instr, nir::Values sources) {
    const unsigned first = std::exchange(instr.imm[1], 0), count = std::exchange(instr.components, 4);
    return b.copy(instr, sources).channels(first, count);
}

} // namespace

void lower_loads(nir::Shader& shader, const tgsi::Limits& limits) {
    const nir::OpSet ops{Op::load_uniform,
                         Op::load_ubo,
                         Op::load_input,
                         Op::load_vertex_input,
                         Op::load_varying,
                         Op::load_varying_centroid,
                         Op::load_varying_sample,
                         Op::load_varying_at_offset,
                         Op::load_varying_at_sample,
                         Op::load_indexed_input,
                         Op::load_output};
    nir::lower_instructions(shader, ops, [&](nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
        if (instr.info().offset_source < 0)
            return lower_input_load(b, instr, sources);
        return lower_constant_load(b, instr, sources, limits);
    });
}

} // namespace tepui::ntt
