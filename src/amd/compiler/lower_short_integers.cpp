// Gives arithmetic on 16-bit integers the hardware's 16-bit instructions, while nir still shows the types. These read
// one half of a register, so they need none of the extensions and masks of 32-bit code, and a product takes a quarter
// of the time. Two like operations on the halves of the same words become one packed instruction.
//
// Uniform values are left to nir::lower_small_types(), which follows, since the scalar unit has only 32 bits. The cost
// is two analyses and one copy of a shader that has such arithmetic.
#include <algorithm>
#include <utility>

#include "amd/compiler/lower.h"
#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/form/rewriter.h"

namespace tepui::rdna {
namespace {

// An operation on bits has no 16-bit instruction, and works on a pair as on any word.
struct ShortRow {
    nir::Op op;
    Op single = Op::none, packed = Op::none;
};

constexpr ShortRow short_rows[] = {
    {nir::Op::iadd, Op::v_add_nc_u16, Op::v_pk_add_u16},
    {nir::Op::isub, Op::v_sub_nc_u16, Op::v_pk_sub_u16},
    {nir::Op::imul, Op::v_mul_lo_u16, Op::v_pk_mul_lo_u16},
    {nir::Op::imin, Op::v_min_i16, Op::v_pk_min_i16},
    {nir::Op::imax, Op::v_max_i16, Op::v_pk_max_i16},
    {nir::Op::umin, Op::v_min_u16, Op::v_pk_min_u16},
    {nir::Op::umax, Op::v_max_u16, Op::v_pk_max_u16},
    {nir::Op::ishl, Op::v_lshlrev_b16, Op::v_pk_lshlrev_b16},
    {nir::Op::ishr, Op::v_ashrrev_i16, Op::v_pk_ashrrev_i16},
    {nir::Op::ushr, Op::v_lshrrev_b16, Op::v_pk_lshrrev_b16},
    {nir::Op::iand},
    {nir::Op::ior},
    {nir::Op::ixor},
    {nir::Op::inot},
    {nir::Op::nop, Op::v_mad_u16, Op::v_pk_mad_u16},
};
constexpr const ShortRow& multiply_add_row = short_rows[std::size(short_rows) - 1];

// The low bits of a product depend only on those of its factors, so bytes can take the 16-bit one too.
const ShortRow* short_row_of(const nir::Instr& instr) {
    if (instr.bit_size != 16 && (instr.bit_size != 8 || instr.op != nir::Op::imul))
        return nullptr;
    const ShortRow* const found = std::ranges::find(short_rows, instr.op, &ShortRow::op);
    return found != std::end(short_rows) ? found : nullptr;
}

class ShortIntegerLowering final : public nir::Rewriter {
public:
    ShortIntegerLowering(nir::Shader& shader, std::vector<uint8_t> divergent, nir::Uses uses)
        : Rewriter(shader), divergent_(std::move(divergent)), uses_(std::move(uses)), block_starts_(old.size()) {
        for (const nir::InstrId index : old.ids())
            block_starts_[index] = old[index].has(nir::trait::control) ? index : block_starts_[index - 1];
    }

private:
    using Value = nir::Value;

    // With its sources in the hardware's order.
    struct Operation {
        const ShortRow* row = nullptr;
        nir::InstrId index;
        std::array<Value, 3> sources;
    };

    Operation describe(const ShortRow& row, nir::InstrId index) {
        const nir::Instr& instr = old[index];
        for (unsigned i = 0; i < 2 && instr.op == nir::Op::iadd; ++i) {
            const Value term = old.source(instr, i);
            if (const nir::Instr& product = old.def(term);
                product.op == nir::Op::imul && uses_.count[term.index()] == 1 && term.index() > block_starts_[index])
                return {&multiply_add_row,
                        index,
                        {translate(old.source(product, 0)), translate(old.source(product, 1)),
                         translate(old.source(instr, 1 - i))}};
        }
        Operation operation{&row, index};
        std::ranges::copy(translate_sources(instr), operation.sources.begin());
        if (instr.has(nir::trait::shift))
            operation.sources = {b.u2u(operation.sources[1], 16), operation.sources[0]};
        return operation;
    }

    // The word that has these two as its low and its high half, if there is one.
    Value word_of(Value low, Value high) {
        const nir::Shader& shader = b.shader();
        if (const auto first = shader.constant(low), second = shader.constant(high); first && second)
            return b.u32(uint32_t(*first | *second << 16));
        if (shader.def(low).op != nir::Op::u2u || shader.def(high).op != nir::Op::u2u)
            return {};
        const Value word = shader.source(shader.def(low), 0);
        const nir::Instr& shift = shader.def(shader.source(shader.def(high), 0));
        const bool is_upper = shift.op == nir::Op::ushr && shader.source(shift, 0) == word &&
                              shader.constant(shader.source(shift, 1)) == 16U;
        return is_upper && shader.bit_size(word) == 32 ? word : Value();
    }

    // Both results in one word, or nothing if the sources would first have to be gathered.
    Value build_pair(const Operation& low, const Operation& high) {
        const ShortRow& row = *low.row;
        uint32_t kind = uint32_t(row.packed);
        std::array<Value, 3> words;
        for (unsigned i = 0; i < 3 && low.sources[i]; ++i) {
            words[i] = word_of(low.sources[i], high.sources[i]);
            if (!words[i] && low.sources[i] == high.sources[i] && row.packed != Op::none) {
                words[i] = low.sources[i];
                kind |= repeats_half_bit << i;
            }
            if (!words[i])
                return {};
        }
        return row.packed != Op::none ? b.target_alu(1, 32, words[0], words[1], words[2], kind)
                                      : b.alu(row.op, words[0], words[1]);
    }

    // Tries the operation as the high half of the last one like it.
    bool pair_with_last(const Operation& operation) {
        Operation& last = unpaired_[operation.row - short_rows];
        const Value word = last.index > block_starts_[operation.index] ? build_pair(last, operation) : Value();
        if (!word) {
            last = operation;
            return false;
        }
        map(std::exchange(last.index, nir::no_instr), b.u2u(word, 16));
        map(operation.index, b.u2u(b.ushr(word, b.u32(16)), 16));
        return true;
    }

    void visit(nir::InstrId index, const nir::Instr& instr) override {
        const ShortRow* const row = divergent_[index] != 0 ? short_row_of(instr) : nullptr;
        if (row == nullptr)
            return Rewriter::visit(index, instr);
        const Operation operation = describe(*row, index);
        if (instr.bit_size == 16 && pair_with_last(operation))
            return;
        if (row->single == Op::none)
            return Rewriter::visit(index, instr);
        const auto& [x, y, z] = operation.sources;
        map(index, b.target_alu(1, instr.bit_size, x, y, z, uint32_t(operation.row->single)));
    }

    std::vector<uint8_t> divergent_;
    nir::Uses uses_;
    std::vector<nir::InstrId> block_starts_;
    std::array<Operation, std::size(short_rows)> unpaired_{}; // by row
};

} // namespace

Op packed_twin(Op single) {
    const ShortRow* const found = std::ranges::find(short_rows, single, &ShortRow::single);
    return found != std::end(short_rows) ? found->packed : Op::none;
}

void lower_short_integers(nir::Shader& shader) {
    if (std::ranges::none_of(shader.instrs, short_row_of))
        return;
    std::vector<uint8_t> divergent = nir::find_divergence(shader);
    nir::Uses uses = nir::find_uses(shader);
    ShortIntegerLowering(shader, std::move(divergent), std::move(uses)).run();
}

} // namespace tepui::rdna
