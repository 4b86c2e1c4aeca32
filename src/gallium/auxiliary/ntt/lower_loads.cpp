// TGSI reads constants and inputs as whole vec4 registers. Loading them whole lets value numbering show which
// operands share a register.
#include <utility>

#include "compiler/nir/rewriter.h"
#include "gallium/auxiliary/ntt/nir_passes.h"

namespace tepui::ntt {
namespace {

using nir::Op;
using nir::Value;

constexpr unsigned max_offset_terms = 16;

// A byte offset as 16 * slots + bytes.
struct SlotOffset {
    Value slots;
    int32_t bytes = 0;
};

// Fails if a term of the sum is neither a constant nor plainly a multiple of 16.
std::optional<SlotOffset> split_into_slots(nir::Builder& b, Value offset) {
    const nir::Shader& code = b.shader();
    SlotOffset result;
    std::vector<Value> terms{offset};
    for (size_t i = 0; i < terms.size(); ++i) {
        const Value term = code.scalar(terms[i]);
        const nir::Instr instr = code.def(term);
        if (instr.op == Op::constant) {
            result.bytes = int32_t(result.bytes + instr.imm[0]);
            continue;
        }
        if ((instr.op != Op::iadd && instr.op != Op::ishl && instr.op != Op::imul) || terms.size() > max_offset_terms)
            return std::nullopt;
        const Value x = code.source(instr, 0).channel(term.swizzle()),
                    y = code.source(instr, 1).channel(term.swizzle());
        if (instr.op == Op::iadd) {
            terms.insert(terms.end(), {x, y});
            continue;
        }
        const std::optional<uint64_t> amount = code.constant(y);
        const uint32_t factor = !amount ? 1 : instr.op == Op::imul ? *amount : 1U << (*amount & 31);
        if (factor % 16 != 0)
            return std::nullopt;
        const Value slots = b.imul(x, b.u32(int32_t(factor) / 16));
        result.slots = result.slots ? b.iadd(result.slots, slots) : slots;
    }
    return result;
}

Value lower_constant_load(nir::Builder& b, const nir::Instr& instr, nir::Values sources, uint32_t first_slot) {
    const Value buffer = sources[0], offset = sources[instr.info().offset_source];
    const auto load = [&](Value slots, int32_t slot) {
        const uint32_t base = first_slot + slot;
        return instr.op == Op::load_ubo ? b.intrinsic(Op::load_ubo, 4, 32, {buffer, slots}, {instr.resource(), base})
                                        : b.intrinsic(Op::load_uniform, 4, 32, {slots}, {0, base});
    };
    const std::optional<SlotOffset> split = split_into_slots(b, offset);
    std::array<Value, 4> words;
    for (unsigned i = 0; i < instr.components; ++i) {
        if (split) {
            const int32_t bytes = int32_t(split->bytes + 4 * i);
            words[i] = load(split->slots, bytes >> 4).channel(bytes >> 2 & 3);
            continue;
        }
        // Only the run knows the channel.
        const Value word = b.iadd(b.ushr(offset, b.u32(2)), b.u32(i));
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

void lower_loads(nir::Shader& shader, uint32_t constant_data_slot) {
    const nir::OpSet ops{Op::load_uniform,
                         Op::load_constant,
                         Op::load_ubo,
                         Op::load_input,
                         Op::load_vertex_input,
                         Op::load_varying,
                         Op::load_varying_centroid,
                         Op::load_varying_at_offset};
    nir::lower_instructions(shader, ops, [&](nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
        if (instr.info().offset_source < 0)
            return lower_input_load(b, instr, sources);
        return lower_constant_load(b, instr, sources, instr.op == Op::load_constant ? constant_data_slot : 0);
    });
}

} // namespace tepui::ntt
