// Converts offsets from bytes to the units that the instructions take. It needs the accesses in their final widths.
//
// Afterwards the offsets of uniform buffers count rows of 16 bytes, those of storage buffers count elements, and the
// index of an array in registers is in range and has the 16 bits of a0.x. It takes one walk.
#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/form/rewriter.h"
#include "freedreno/ir3/lower.h"

namespace tepui::ir3 {
namespace {

using nir::Op;
using nir::Value;

// offset >> shift, if the way in which the offset is computed shows that no bits are lost, and otherwise an absent
// value. The shift is folded into that computation where it can be: i * 16 / 4 becomes i * 4.
Value divide_exactly(nir::Builder& b, Value offset, unsigned shift, unsigned depth = 0) {
    const nir::Shader& shader = b.shader();
    offset = shader.scalar(offset);
    if (const auto constant = shader.constant(offset))
        return *constant % (1U << shift) == 0 ? b.u32(uint32_t(int32_t(*constant) >> shift)) : Value{};
    const nir::Instr instr = shader.def(offset);
    if (depth == 4 || (instr.op != Op::iadd && instr.op != Op::ishl && instr.op != Op::imul && instr.op != Op::iand))
        return {};
    Value first = shader.source(instr, 0);
    Value second = shader.source(instr, 1);
    if (instr.op == Op::ishl) {
        const uint32_t count = uint32_t(shader.constant(second).value_or(0)) & 31;
        return count >= shift ? b.ishl(first, b.u32(count - shift)) : Value{};
    }
    if (shader.constant(first))
        std::swap(first, second);
    const Value divided = divide_exactly(b, second, shift, depth + 1);
    if (!divided || instr.op != Op::iadd)
        return !divided ? Value{} : instr.op == Op::imul ? b.imul(first, divided) : b.ishr(offset, b.u32(shift));
    const Value other = divide_exactly(b, first, shift, depth + 1);
    return other ? b.iadd(other, divided) : Value{};
}

// ldc reads within one row of 16 bytes, from a component that is part of the instruction. If the position within the
// row is known only at run time, each word is selected from a whole row.
Value load_from_rows(nir::Builder& b, const nir::Instr& load, Value index, Value offset) {
    const nir::SplitOffset split = nir::split_offset(b.shader(), offset);
    const Value base_row = split.base ? divide_exactly(b, split.base, 4) : b.u32(0);
    std::array<Value, 4> words;
    for (unsigned i = 0; i < load.components;) {
        const auto bytes = int32_t(split.constant + 4 * i);
        if (base_row) {
            const uint32_t component = uint32_t(bytes) / 4 % 4;
            const unsigned count = std::min(load.components - i, 4 - component);
            const Value row = b.iadd(base_row, b.u32(uint32_t(bytes >> 4)));
            const Value part = b.load_numbered_ubo(component + count, 32, index, row);
            for (unsigned k = 0; k < count; ++k)
                words[i++] = part.channel(component + k);
            continue;
        }
        const Value place = b.iadd(offset, b.u32(4 * i));
        const Value all = b.load_numbered_ubo(4, 32, index, b.ushr(place, b.u32(4)));
        const auto pick = [&](uint32_t bit, Value low, Value high) {
            return b.bcsel(b.ine(b.iand(place, b.u32(bit)), b.u32(0)), high, low);
        };
        const Value low = pick(4, all.channel(0), all.channel(1));
        words[i++] = pick(8, low, pick(4, all.channel(2), all.channel(3)));
    }
    return b.vec(nir::Values(words.data(), load.components));
}

} // namespace

Value word_index(nir::Builder& b, Value offset) {
    const Value exact = divide_exactly(b, offset, 2);
    return exact ? exact : b.ishr(offset, b.u32(2));
}

void lower_offsets(nir::Shader& shader) {
    const nir::OpSet ops = {Op::load_ssbo, Op::store_ssbo, Op::atomic_ssbo,
                            Op::load_var,  Op::store_var,  Op::load_numbered_ubo};
    nir::lower_instructions(shader, ops, [&](nir::Builder& b, const nir::Instr& instr, nir::Values translated) {
        std::array<Value, 4> sources;
        std::copy(translated.begin(), translated.end(), sources.begin());
        if (instr.op == Op::load_numbered_ubo)
            return std::optional(load_from_rows(b, instr, sources[0], sources[1]));
        // An index out of range must not reach other registers.
        if (instr.info().memory == nir::Memory::Variable)
            sources[0] = b.u2u(b.umin(sources[0], b.u32(shader.variables[instr.variable()].length - 1)), 16);
        else if (const unsigned bits = instr.op == Op::store_ssbo ? b.bit_size(sources[2]) : instr.bit_size; bits < 32)
            sources[1] = b.ishr(sources[1], b.u32(bits / 16));
        else
            sources[1] = word_index(b, sources[1]);
        return std::optional(b.copy(instr, nir::Values(sources.data(), translated.size())));
    });
}

} // namespace tepui::ir3
