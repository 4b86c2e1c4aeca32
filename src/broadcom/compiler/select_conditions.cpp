// Selects booleans, bcsel and the lane mask. A condition is computed into flag A where it is used, and chains of `and`
// and `or` use the flag updates, so few booleans ever take a register. Those that do are 0 or all ones.
//
// The functions that leave something in flag A return a qpu::Cond, which says whether A is set or clear where it is
// true.
#include <algorithm>

#include "broadcom/compiler/selector.h"
#include "util/bits.h"

namespace tepui::v3d {

// After fcmp, carry means a <= b. After sub it is the unsigned borrow, and after min it means a > b, signed.
Selector::Test Selector::comparison(const nir::Instr& instr) {
    using nir::Op;
    using Q = qpu::Op;
    const nir::Value first = shader_.source(instr, 0);
    // This is an `and` that is compared with zero, and it sets the flag itself.
    if (analysis_.deferred[first.index()])
        return {exact_operation(first), qpu::FlagTest::Zero, instr.op == Op::ieq};
    const bool is_float = instr.info().source_types[0].base == BaseType::Float;
    const Scalar a = is_float ? float_source(source(instr, 0), true) : plain(source(instr, 0));
    const Scalar b = is_float ? float_source(source(instr, 1), true) : plain(source(instr, 1));
    switch (instr.op) {
    case Op::feq:
    case Op::fneu: return {{Q::Fcmp, a, b}, qpu::FlagTest::Zero, instr.op == Op::feq};
    case Op::flt: return {{Q::Fcmp, a, b}, qpu::FlagTest::Negative, true};
    case Op::fge: return {{Q::Fcmp, b, a}, qpu::FlagTest::Carry, true};
    case Op::ieq:
    case Op::ine: return {{constant_bits(b) == 0 ? Q::Mov : Q::Sub, a, b}, qpu::FlagTest::Zero, instr.op == Op::ieq};
    case Op::ult:
    case Op::uge: return {{Q::Sub, a, b}, qpu::FlagTest::Carry, instr.op == Op::ult};
    case Op::ilt:
    case Op::ige: return {{Q::Min, b, a}, qpu::FlagTest::Carry, instr.op == Op::ilt};
    default: refuse(instr, instr.info().name);
    }
}

// The one test that finds a condition which is not a chain.
Selector::Test Selector::test_of(nir::Value condition) {
    const nir::Instr& instr = shader_.def(condition);
    if (!analysis_.deferred[condition.index()])
        return {{qpu::Op::Mov, scalar(condition)}, qpu::FlagTest::Zero, false};
    if (instr.op != nir::Op::inot)
        return comparison(instr);
    Test test = test_of(shader_.source(instr, 0));
    test.holds_if_set = !test.holds_if_set;
    return test;
}

qpu::Cond Selector::push(const Test& test) {
    forget_flags();
    emit(test.operation, {.flags = qpu::find_flag_write(test.flag, false)}, nullptr);
    return test.holds_if_set ? qpu::Cond::IfA : qpu::Cond::IfNotA;
}

// Leaves in flag A the lanes where both `so_far` and the test hold.
qpu::Cond Selector::update(qpu::Cond so_far, const Test& test) {
    forget_flags();
    const qpu::FlagWrite write = qpu::find_flag_write(test.flag, true, so_far != qpu::Cond::IfA, !test.holds_if_set);
    emit(test.operation, {.flags = write}, nullptr);
    return qpu::Cond::IfA;
}

// An update takes one test, so the side that is a chain, or is in the flag already, goes first. There is no `or`
// update, so a | b is computed as !(!a & !b).
qpu::Cond Selector::evaluate_logic(const nir::Instr& instr) {
    nir::Value chain = shader_.source(instr, 0);
    if (instr.op == nir::Op::inot)
        return opposite(evaluate(chain));
    nir::Value last = shader_.source(instr, 1);
    if (analysis_.tests[last.index()] > 1 || (last == flags_hold_ && analysis_.tests[chain.index()] == 1))
        std::swap(chain, last);
    const qpu::Cond so_far = evaluate(chain);
    Test test = test_of(last);
    if (instr.op == nir::Op::iand)
        return update(so_far, test);
    test.holds_if_set = !test.holds_if_set;
    return opposite(update(opposite(so_far), test));
}

qpu::Cond Selector::evaluate(nir::Value condition) {
    if (condition == flags_hold_)
        return flags_cond_;
    const nir::Instr& instr = shader_.def(condition);
    const bool is_logic = analysis_.deferred[condition.index()] && shader_.bit_size(shader_.source(instr, 0)) == 1;
    return is_logic ? evaluate_logic(instr) : push(test_of(condition));
}

// Puts a condition into flag A, unless it is there already.
qpu::Cond Selector::flags_for(nir::Value condition) {
    if (condition != flags_hold_) {
        flags_cond_ = evaluate(condition);
        flags_hold_ = condition;
        flags_hold_mask_ = false;
    }
    return flags_cond_;
}

// The active lanes, or those of them in which `also` holds. At most one factor is a chain, and it goes first.
qpu::Cond Selector::flags_for_mask(nir::Value also) {
    if (!is_masked())
        return also ? flags_for(also) : qpu::Cond::Always;
    if (flags_hold_mask_ && !also)
        return flags_cond_;
    std::vector<MaskTerm> factors(terms_.begin() + ptrdiff_t(first_term_), terms_.end());
    if (!loops_.empty() && loops_.back().masked)
        factors.push_back({{}, true, b_.read(loops_.back().exited)});
    if (also && analysis_.tests[also.index()] > 1)
        factors.push_back({{}, true, in_register(choose(flags_for(also), constant(0), constant(1)))});
    else if (also)
        factors.push_back({also});
    if (factors.size() == 1 && factors[0].condition) {
        const qpu::Cond cond = flags_for(factors[0].condition);
        return factors[0].wanted ? cond : opposite(cond);
    }
    for (MaskTerm& factor : factors)
        if (factor.condition && analysis_.tests[factor.condition.index()] > 1)
            std::swap(factor, factors[0]);

    std::optional<qpu::Cond> so_far;
    for (const MaskTerm& factor : factors) {
        if (!so_far && factor.condition) {
            so_far = evaluate(factor.condition);
            so_far = factor.wanted ? *so_far : opposite(*so_far);
            continue;
        }
        Test test = factor.condition ? test_of(factor.condition) : Test{{qpu::Op::Mov, value_of(factor.inactive)}};
        test.holds_if_set = test.holds_if_set == factor.wanted;
        so_far = so_far ? update(*so_far, test) : push(test);
    }
    flags_hold_mask_ = !also;
    return flags_cond_ = so_far.value();
}

// The active lanes, less any that are known to be terminated.
qpu::Cond Selector::flags_for_running() {
    const qpu::Cond active = flags_for_mask();
    if (!terminated_)
        return active;
    const Test test{{qpu::Op::Mov, value_of(b_.read(*terminated_))}};
    return active == qpu::Cond::Always ? push(test) : update(active, test);
}

Scalar Selector::choose(qpu::Cond cond, Scalar if_true, Scalar if_false) {
    const Operation move = move_of(if_true);
    return compute_masked(move, cond, in_register(if_false));
}

// A boolean that some user needs in a register, or the b2f or b2i of one.
Scalar Selector::select_boolean(nir::InstrId index, const nir::Instr& instr) {
    const auto in_flags = [&](unsigned i) {
        return i < instr.source_count && analysis_.deferred[shader_.source(instr, i).index()];
    };
    if (instr.bit_size != 1) {
        const Scalar one = constant(instr.op == nir::Op::b2f ? as_bits(1) : 1);
        return in_flags(0) ? choose(flags_for(shader_.source(instr, 0)), one, constant(0))
                           : compute(qpu::Op::And, source(instr, 0), one);
    }
    const bool is_logic = shader_.bit_size(shader_.source(instr, 0)) == 1;
    if (is_logic && !in_flags(0) && !in_flags(1))
        return compute(single_operation(instr).value());
    flags_cond_ = is_logic ? evaluate_logic(instr) : push(comparison(instr));
    flags_hold_ = nir::Value(index);
    flags_hold_mask_ = false;
    return choose(flags_cond_, constant(~0U), constant(0));
}

// One side is copied to the result, and the other is written over it under the condition. The copy is free if its
// source dies here, and a deferred operation is free as the second write, so the sides are ordered to gain most.
Scalar Selector::select_bcsel(nir::InstrId index, const nir::Instr& instr) {
    nir::Value masked = shader_.source(instr, 1), first = shader_.source(instr, 2);
    const auto saving_as_first = [&](nir::Value value) {
        if (analysis_.deferred[value.index()])
            return -1;
        const Scalar own = scalar(value);
        if (own.is_uniform || !own.is_plain())
            return 0;
        return analysis_.uses.count[value.index()] == 1 ? 3 : analysis_.uses.last[value.index()] == index ? 2 : 0;
    };
    const bool swaps = saving_as_first(masked) > saving_as_first(first);
    if (swaps)
        std::swap(masked, first);
    const Scalar start = scalar(first);
    const mir::Operand old = start.is_plain() ? in_register(start) : operand_of(compute(move_of(start)));
    const Operation operation = exact_operation(masked);
    const qpu::Cond cond = flags_for(shader_.source(instr, 0));
    return compute_masked(operation, swaps ? opposite(cond) : cond, old);
}

// Selects the value now if that costs no instruction, and says whether it can be used. The recursion passes through at
// most one deferred operation and its modifiers.
bool Selector::make_available(nir::Value value) {
    const nir::InstrId index = value.index();
    const nir::Instr& instr = shader_[index];
    if (selected_[index] || instr.is_constant_or_undef() || instr.op == nir::Op::phi)
        return true;
    const bool is_free =
        instr.op == nir::Op::fneg || instr.op == nir::Op::fabs || instr.op == nir::Op::load_driver_constant;
    const auto sources = shader_.sources(instr);
    if (!(is_free || (analysis_.deferred[index] && instr.bit_size == 32)) ||
        (!held_in_.empty() && held_in_[index] != 0) ||
        !std::all_of(sources.begin(), sources.end(), [this](nir::Value source) { return make_available(source); }))
        return false;
    select(index);
    return true;
}

// While flag A holds a condition, the other bcsels on it whose sources are ready are selected too, ahead of their turn.
void Selector::select_sibling_bcsels(nir::InstrId index) {
    constexpr unsigned max_siblings = 8;
    const nir::Value condition = shader_.source(shader_[index], 0);
    nir::InstrId other = analysis_.next_select[index];
    for (unsigned tried = 0; other != index && tried < max_siblings && flags_hold_ == condition;
         ++tried, other = analysis_.next_select[other]) {
        const nir::Instr& instr = shader_[other];
        if (!selected_[other] && make_available(shader_.source(instr, 1)) && make_available(shader_.source(instr, 2)))
            select(other);
    }
}

} // namespace tepui::v3d
