// Selects comparisons, boolean logic and choices.
//
// Almost every scalar instruction overwrites SCC, the scalar condition code. So SCC is never allocated or kept: a
// scalar test is repeated for each of its users, in a group with it that nothing can come between.
#include <algorithm>

#include "amd/compiler/selector.h"
#include "util/bits.h"

namespace tepui::rdna {
namespace {

struct ComparisonRow {
    nir::Op op;
    unsigned bit_size;
    Op vector, scalar = Op::none, half = Op::none;
};

constexpr ComparisonRow comparison_rows[] = {
    {nir::Op::flt, 32, Op::v_cmp_lt_f32, Op::none, Op::v_cmp_lt_f16},
    {nir::Op::fge, 32, Op::v_cmp_ge_f32, Op::none, Op::v_cmp_ge_f16},
    {nir::Op::feq, 32, Op::v_cmp_eq_f32, Op::none, Op::v_cmp_eq_f16},
    {nir::Op::fneu, 32, Op::v_cmp_neq_f32, Op::none, Op::v_cmp_neq_f16},
    {nir::Op::ilt, 32, Op::v_cmp_lt_i32, Op::s_cmp_lt_i32},
    {nir::Op::ige, 32, Op::v_cmp_ge_i32, Op::s_cmp_ge_i32},
    {nir::Op::ult, 32, Op::v_cmp_lt_u32, Op::s_cmp_lt_u32},
    {nir::Op::uge, 32, Op::v_cmp_ge_u32, Op::s_cmp_ge_u32},
    {nir::Op::ieq, 32, Op::v_cmp_eq_u32, Op::s_cmp_eq_u32},
    {nir::Op::ine, 32, Op::v_cmp_ne_u32, Op::s_cmp_lg_u32},
    {nir::Op::flt, 64, Op::v_cmp_lt_f64},
    {nir::Op::fge, 64, Op::v_cmp_ge_f64},
    {nir::Op::feq, 64, Op::v_cmp_eq_f64},
    {nir::Op::fneu, 64, Op::v_cmp_neq_f64},
    {nir::Op::ilt, 64, Op::v_cmp_lt_i64},
    {nir::Op::ige, 64, Op::v_cmp_ge_i64},
    {nir::Op::ult, 64, Op::v_cmp_lt_u64},
    {nir::Op::uge, 64, Op::v_cmp_ge_u64},
    {nir::Op::ieq, 64, Op::v_cmp_eq_u64, Op::s_cmp_eq_u64},
    {nir::Op::ine, 64, Op::v_cmp_ne_u64, Op::s_cmp_lg_u64},
};

const ComparisonRow* find_comparison(const nir::Shader& shader, const nir::Instr& instr) {
    for (const ComparisonRow& row : comparison_rows)
        if (row.op == instr.op && shader.bit_size(shader.source(instr, 0)) == row.bit_size)
            return &row;
    return nullptr;
}

struct LogicRow {
    Op plain, second_inverted, result_inverted;
};

LogicRow logic_row(nir::Op op) {
    if (op == nir::Op::iand)
        return {Op::s_and_b32, Op::s_andn2_b32, Op::s_nand_b32};
    if (op == nir::Op::ior)
        return {Op::s_or_b32, Op::s_orn2_b32, Op::s_nor_b32};
    return op == nir::Op::ieq ? LogicRow{Op::s_xnor_b32, Op::s_xor_b32, Op::s_xor_b32}
                              : LogicRow{Op::s_xor_b32, Op::s_xnor_b32, Op::s_xnor_b32};
}

} // namespace

// Returns an instruction that sets SCC to a uniform condition. If that was computed by the vector unit, only the bits
// of the active lanes mean anything.
Selector::Comparison Selector::scalar_test(Value condition) {
    const NirInstr& instr = def(condition);
    auto on_masks = [&](Op op, Operand x, Operand y) { return Comparison{for_masks(op, e_.wave_size), x, y}; };
    if (!is_scalar(condition)) {
        if (const NirInstr* negation = absorbable(condition, NirOp::inot);
            negation && !find_comparison(*shader_, def(source(*negation, 0))))
            return on_masks(Op::s_andn2_b32, special(exec), get_source(*negation, 0));
        return on_masks(Op::s_and_b32, get(condition), special(exec));
    }
    if (const ComparisonRow* row = find_comparison(*shader_, instr)) {
        for (unsigned side = 0; side < 2 && (instr.op == NirOp::ieq || instr.op == NirOp::ine); ++side) {
            const NirInstr* masked = absorbable(source(instr, side), NirOp::iand);
            for (unsigned i = 0; masked && i < 2 && constant(source(instr, 1 - side)) == 0U; ++i)
                if (const uint32_t bit = constant(source(*masked, i)).value_or(0); std::has_single_bit(bit))
                    return {instr.op == NirOp::ine ? Op::s_bitcmp1_b32 : Op::s_bitcmp0_b32, get_source(*masked, 1 - i),
                            imm(std::countr_zero(bit))};
        }
        return {row->scalar, get_source(instr, 0), get_source(instr, 1)};
    }
    if (absorbable(condition, NirOp::inot))
        return on_masks(Op::s_andn2_b32, imm(-1), get_source(instr, 0));
    return on_masks(Op::s_cmp_lg_u32, get(condition), imm(0));
}

void Selector::emit_test(const Comparison& test) {
    if (info(test.op).types[Dst] == Type::None)
        e_.emit(test.op, {}, {test.x, test.y});
    else
        e_.emit(test.op, {special(null_reg)}, {test.x, test.y});
}

Operand Selector::select_by_test(Value condition, mir::ClassId type, Operand yes, Operand no) {
    const Comparison test = scalar_test(condition);
    if (is_constant(yes) && is_constant(no) && !find_inline_constant(yes.value, Type::B32) &&
        !find_inline_constant(no.value, Type::B32))
        no = e_.to_sgpr(no);
    const Operand result = e_.b.value(type);
    e_.b.begin_group();
    emit_test(test);
    e_.emit(type == SgprPair ? Op::s_cselect_b64 : Op::s_cselect_b32, {result}, {yes, no});
    e_.b.end_group();
    return result;
}

Operand Selector::compare(const NirInstr& instr, bool inverted) {
    const ComparisonRow& row = *find_comparison(*shader_, instr);
    const Op op = inverted ? info(row.vector).inverse : row.vector;
    if (instr.info().source_types[0].base == BaseType::Float) {
        if (const auto x = get_half(source(instr, 0)), y = x ? get_half(source(instr, 1)) : x; x && y)
            return e_.valu(inverted ? info(row.half).inverse : row.half, {*x, *y});
        return e_.valu(op, {get_float(source(instr, 0)), get_float(source(instr, 1))});
    }
    const Operand parts[] = {get_part(source(instr, 0)), get_part(source(instr, 1))};
    return e_.is_legal(op, parts) ? e_.valu(op, parts) : e_.valu(op, {get_source(instr, 0), get_source(instr, 1)});
}

// Whether a comparison with a constant may stay in SGPRs until its last use, rather than be repeated by each select. An
// array that is indexed through selects, and is both read and written, would hold a mask for every element.
bool Selector::has_room_to_hold(const NirInstr& comparison) {
    constexpr size_t most_held = 24;
    if (uses_.count[index_] < 2 || (!constant(source(comparison, 0)) && !constant(source(comparison, 1))))
        return true;
    std::erase_if(held_until_, [&](nir::InstrId last) { return last < index_; });
    if (held_until_.size() == most_held)
        return false;
    held_until_.push_back(uses_.last[index_]);
    return true;
}

// The conditions that a tree of `ior` joins.
void Selector::find_alternatives(Value condition, std::vector<Value>& found) const {
    constexpr size_t most = 8;
    const NirInstr* const inner = absorbable(condition, NirOp::ior);
    if (inner == nullptr || found.size() >= most || index_ - condition.index() > 4 * most)
        return found.push_back(condition);
    find_alternatives(source(*inner, 0), found);
    find_alternatives(source(*inner, 1), found);
}

// c < a || c < b is c < max(a, b), since a maximum ignores a NaN.
std::optional<Operand> Selector::compare_extremes(const NirInstr& instr) {
    std::vector<Value> open;
    find_alternatives(source(instr, 0), open);
    find_alternatives(source(instr, 1), open);
    // The source that is a constant, in a comparison of floats that has no other use.
    const auto bound_of = [&](Value value) -> std::optional<unsigned> {
        const NirInstr& test = def(value);
        if ((test.op == NirOp::flt || test.op == NirOp::fge) && absorbable(value, test.op))
            for (unsigned side = 0; side < 2; ++side)
                if (constant(source(test, side)) && shader_->bit_size(source(test, side)) == 32)
                    return side;
        return std::nullopt;
    };
    std::vector<std::vector<Value>> groups;
    for (const Value value : open) {
        const std::optional<unsigned> side = bound_of(value);
        const auto like = std::ranges::find_if(groups, [&](const std::vector<Value>& group) {
            return side && group.size() < 3 && bound_of(group[0]) == side && def(group[0]).op == def(value).op &&
                   constant(source(def(group[0]), *side)) == constant(source(def(value), *side));
        });
        (like != groups.end() ? *like : groups.emplace_back()).push_back(value);
    }
    if (groups.size() == open.size())
        return std::nullopt;
    std::optional<Operand> result;
    for (const std::vector<Value>& group : groups) {
        Operand mask = get(group[0]);
        if (group.size() > 1) {
            const NirInstr& test = def(group[0]);
            const unsigned side = *bound_of(group[0]);
            std::vector<Operand> values;
            values.reserve(group.size());
            for (const Value value : group)
                values.push_back(get_float(source(def(value), 1 - side)));
            constexpr Op extremes[2][2] = {{Op::v_min_f32, Op::v_min3_f32}, {Op::v_max_f32, Op::v_max3_f32}};
            std::array<Operand, 2> sides;
            sides[side] = get_source(test, side);
            sides[1 - side] = e_.valu(extremes[(test.op == NirOp::flt) == (side == 0)][group.size() - 2], values);
            mask = e_.valu(find_comparison(*shader_, test)->vector, sides);
        }
        result = result ? e_.mask_op(Op::s_or_b32, {*result, mask}) : mask;
    }
    return result;
}

Operand Selector::select_logic(const NirInstr& instr) {
    if (instr.op == NirOp::ior && !shader_->form.strict_floats)
        if (const std::optional<Operand> merged = compare_extremes(instr))
            return *merged;
    const LogicRow row = logic_row(instr.op);
    for (unsigned i = 0; i < 2; ++i) {
        const Value one = source(instr, i), other = source(instr, 1 - i);
        // A scalar comparison can choose between the other mask and a constant, and then needs no mask of its own.
        if (is_scalar(one) && uses_.count[one.index()] == 1 && find_comparison(*shader_, def(one))) {
            if (instr.op == NirOp::iand)
                return select_by_test(one, e_.mask_class(), get(other), imm(0));
            if (instr.op == NirOp::ior)
                return select_by_test(one, e_.mask_class(), imm(-1), get(other));
        }
    }
    for (unsigned i = 0; i < 2; ++i) {
        const NirInstr& negation = def(source(instr, i));
        if (negation.op == NirOp::inot && !absorbable(source(negation, 0), def(source(negation, 0)).op))
            return e_.mask_op(row.second_inverted, {get_source(instr, 1 - i), get_source(negation, 0)});
    }
    return e_.mask_op(row.plain, {get_source(instr, 0), get_source(instr, 1)});
}

Operand Selector::select_boolean(const NirInstr& instr) {
    if (find_comparison(*shader_, instr)) {
        repeated_[index_] = !has_room_to_hold(instr);
        return wants_scalar() ? select_by_test(Value(index_), e_.mask_class(), imm(-1), imm(0)) : compare(instr, false);
    }
    const Value first = source(instr, 0);
    if (instr.op == NirOp::bcsel) {
        const Operand yes = get_source(instr, 1), no = get_source(instr, 2);
        if (is_scalar(first))
            return select_by_test(first, e_.mask_class(), yes, no);
        const Operand chosen = e_.mask_op(Op::s_and_b32, {yes, get(first)});
        return e_.mask_op(Op::s_or_b32, {chosen, e_.mask_op(Op::s_andn2_b32, {no, get(first)})});
    }
    if (instr.op != NirOp::inot)
        return select_logic(instr);
    const NirInstr& inner = def(first);
    if (absorbable(first, inner.op)) {
        if (find_comparison(*shader_, inner) && !wants_scalar())
            return compare(inner, true);
        if (inner.op == NirOp::iand || inner.op == NirOp::ior || inner.op == NirOp::ixor)
            return e_.mask_op(logic_row(inner.op).result_inverted, {get_source(inner, 0), get_source(inner, 1)});
    }
    return e_.mask_op(Op::s_not_b32, {get(first)});
}

// bcsel, and b2f and b2i, which choose between one and zero.
Operand Selector::select_choice(const NirInstr& instr) {
    Value condition = source(instr, 0);
    const bool bcsel = instr.op == NirOp::bcsel;
    const uint32_t one = instr.op == NirOp::b2i ? 1 : as_bits(1);
    if (wants_scalar()) {
        const Operand if_true = bcsel ? get_source(instr, 1) : imm(one);
        return select_by_test(condition, Sgpr, if_true, bcsel ? get_source(instr, 2) : imm(0));
    }
    auto choice = [&](unsigned i) { return get_float(source(instr, i)); };
    Operand yes = bcsel ? choice(1) : imm(one), no = bcsel ? choice(2) : imm(0);
    if (def(condition).op == NirOp::inot && uses_.count[source(def(condition), 0).index()] > 1) {
        condition = source(def(condition), 0);
        std::swap(yes, no);
    }
    if (!repeated_[condition.index()])
        return e_.select(e_.to_mask(get(condition)), yes, no);
    // The selects for the components of a vector stand together, and share one repeat of the comparison.
    const NirInstr& before = (*shader_)[index_ - 1];
    if (before.op != NirOp::bcsel || source(before, 0) != condition || before.bit_size == 1 ||
        files_[index_ - 1] == File::Scalar)
        last_repeat_ = compare(def(condition), false);
    return e_.select(last_repeat_, yes, no);
}

} // namespace tepui::rdna
