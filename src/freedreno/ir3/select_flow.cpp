// The selector's walk over the shader, and control flow. The hardware keeps the mask of active lanes, so mir sees only
// the paths of one lane, and a divergent `if` looks like any other.
#include <algorithm>
#include <utility>

#include "freedreno/ir3/selector.h"

namespace tepui::ir3 {

void select_instructions(Context& context, MachineCode& code) {
    Selector(context, code).run();
}

Selector::Selector(Context& context, MachineCode& code)
    : context_(context), shader_(context.shader), code_(code), b_(code.program), flow_(b_), phis_(shader_, b_),
      uses_(nir::find_uses(shader_)), selected_(shader_.size()), read_wide_(shader_.size(), 1),
      next_indexed_load_(shader_.size()), arrays_(shader_.variables.size()) {
    std::vector<nir::InstrId> last_load_by_index(shader_.size());
    nir::InstrId marker;
    bool narrows = false;
    for (const nir::InstrId index : shader_.ids()) {
        const nir::Instr& instr = shader_[index];
        marker = instr.has(nir::trait::control) ? index : marker;
        narrows |= instr.op == nir::Op::f2f;
        if (instr.op == nir::Op::endloop)
            last_loop_end_ = index;
        if (instr.op == nir::Op::load_input)
            attribute_masks_.at(instr.location()) |= uses_.components[index] << instr.component();
        if (instr.op == nir::Op::load_const_file && shader_.source(instr, 0)) {
            nir::InstrId& last = last_load_by_index[shader_.source(instr, 0).index()];
            if (last > marker)
                next_indexed_load_[last] = index;
            last = index;
        }
    }
    // What the hardware narrows by itself is rounded towards zero, which only mediump allows.
    if (narrows && !context_.has_float16)
        find_wide_reads();
}

bool Selector::is_divergent(nir::InstrId index) {
    if (divergent_.empty())
        divergent_ = nir::find_divergence(shader_);
    return divergent_[index] != 0;
}

// Finds the values that are needed with 32 bits. A varying or a texel that is not can be loaded as a half at once.
void Selector::find_wide_reads() {
    std::fill(read_wide_.begin(), read_wide_.end(), 0);
    // Such a target would extend the bits of a half, and not convert it.
    const auto has_integer_target = [&](const nir::Instr& store) {
        return std::ranges::any_of(shader_.interface.outputs, [&](const Varying& row) {
            return row.location == store.location() && row.type != BaseType::Float;
        });
    };
    for (const nir::Instr& instr : shader_.instrs) {
        if (instr.op == nir::Op::f2f || instr.op == nir::Op::vec)
            continue;
        for (const Value source : shader_.sources(instr)) {
            for (unsigned i = 0; source && i < source.components(); ++i) {
                const nir::InstrId index = shader_.scalar(source, i).index();
                const bool half_color = instr.op == nir::Op::store_output && shader_[index].op == nir::Op::f2f &&
                                        shader_.stage() == Stage::Fragment && !has_integer_target(instr);
                read_wide_[index] |= half_color ? 0 : 1;
            }
        }
    }
}

void Selector::run() {
    declare_inputs();
    for (const nir::Instr& instr : shader_.instrs) {
        if (instr.op != nir::Op::load_var && instr.op != nir::Op::store_var)
            continue;
        const nir::Variable& variable = shader_.variables[instr.variable()];
        for (unsigned i = 0; i < variable.components; ++i)
            if (mir::Operand& array = arrays_[instr.variable()][i]; !array.is_register()) {
                array = b_.variable(variable.bit_size == 16 ? Half : Full, variable.length);
                b_.set_name(array, variable.name);
            }
    }
    for (const nir::InstrId index : shader_.ids()) {
        const nir::Instr& instr = shader_[index];
        if (instr.is_constant_or_undef() || instr.op == nir::Op::vec)
            continue;
        if (instr.line.known())
            b_.set_location(std::bit_cast<uint32_t>(instr.line));
        select(index, instr);
        if (instr.name != 0 && selected_[index].value.is_register())
            b_.set_name(selected_[index].value, instr.name);
    }
    if (flow_.reachable())
        end_program();
    b_.finish();
}

void Selector::select(nir::InstrId index, const nir::Instr& instr) {
    using nir::Op;
    namespace trait = nir::trait;
    // Global accesses take the halves of their address themselves.
    if (instr.op == Op::pack_64)
        return;
    if (instr.bit_size == 8)
        return select_byte(index, instr);
    if (instr.bit_size == 64)
        refuse(instr);
    if (instr.has(trait::alu))
        return select_alu(index, instr);
    if (instr.has(trait::control))
        return select_control(index, instr);
    if (instr.has(trait::texture))
        return select_texture(index, instr);
    if (instr.has(trait::discard))
        return select_kill(index, instr);
    if (instr.has(trait::barrier))
        return select_barrier(index, instr);
    if (instr.has(trait::derivative))
        return select_derivative(index, instr);
    if (instr.has(trait::subgroup))
        return select_subgroup(index, instr);
    switch (instr.op) {
    case Op::phi: return define(index, phis_.read(index));
    // These have no instruction. Their users look at them.
    case Op::preamble_lane:
    case Op::bindless_handle:
    case Op::copy_to_const_file: // begin_if() has made it
    case Op::load_workgroup_id: return;
    case Op::load_const_file: return select_indexed_const(index, instr);
    case Op::store_output:
        for (unsigned i = 0; i < shader_.source(instr, 0).components(); ++i)
            outputs_[instr.location()].at(instr.component() + i) = shader_.scalar(shader_.source(instr, 0), i);
        return;
    // Outside compute shaders, it is the lane's number.
    case Op::load_local_invocation_index:
        return define(index, compute({.op = adreno::Op::Getfiberid, .type = adreno::Type::U32, .size = 1}, Full, {}));
    case Op::load_numbered_ubo: return select_uniform_row(index, instr);
    case Op::image_size: return select_by_descriptor(index, instr);
    case Op::store_const_file: return store_to_const_file(instr);
    default: return instr.info().memory == nir::Memory::None ? select_input(index, instr) : select_memory(index, instr);
    }
}

void Selector::declare_phis(nir::InstrId join) {
    phis_.declare(join, [&](nir::InstrId phi) { return class_of(Value(phi)); });
}

void Selector::pass_edge(nir::InstrId edge) {
    phis_.pass(edge, [&](nir::InstrId /*phi*/, Value value) { return fresh_register(value); });
}

// A predicate is true if it is not zero, so `(x >> n & mask) != 0` is a single `and`. Returns no register if `test` has
// another form.
mir::Operand Selector::test_bits(const nir::Instr& test) {
    if ((test.op != nir::Op::ine && test.op != nir::Op::ieq) || shader_.constant(shader_.source(test, 1)) != 0)
        return {};
    const nir::Instr* masked = sole_def(shader_.source(test, 0), nir::Op::iand);
    if (masked == nullptr)
        return {};
    const nir::Instr& inner = shader_.def(shader_.source(*masked, 0));
    const std::optional<uint64_t> mask = shader_.constant(shader_.source(*masked, 1));
    const std::optional<uint64_t> shift =
        inner.op == nir::Op::ushr ? shader_.constant(shader_.source(inner, 1)) : std::nullopt;
    if (mask && shift)
        return binary(adreno::Op::AndB, Predicate, source(shader_.source(inner, 0), Consts),
                      int32_t(*mask << *shift % inner.bit_size));
    return compare(*masked, Predicate);
}

// The condition in a predicate register. Its comparison is repeated to write one if it stands in this block or has no
// other user. Otherwise the boolean is compared with zero.
Source Selector::predicate(Value condition) {
    condition = shader_.scalar(condition);
    bool inverted = false;
    for (; shader_.def(condition).op == nir::Op::inot; inverted = !inverted)
        condition = shader_.source(shader_.def(condition), 0);
    const nir::Instr& instr = shader_.def(condition);
    // mir repeats this instruction when it runs out of predicates, so the instruction must not depend on a0.x.
    const mir::BlockId addressed_in = std::exchange(addressed_in_, mir::no_block);
    const bool near = condition.index() > block_start_ || uses_.count[condition.index()] == 1;
    mir::Operand value = near ? test_bits(instr) : mir::Operand{};
    if (value.is_register())
        inverted ^= instr.op == nir::Op::ieq;
    else if (near && instr.has(nir::trait::alu))
        value = compare(instr, Predicate);
    if (!value.is_register())
        value = compute({.op = adreno::Op::CmpsS, .condition = adreno::Condition::Ne}, Predicate,
                        {source(condition, Consts), constant_source(0, Full, Immediates)});
    addressed_in_ = addressed_in;
    Source result = value;
    result.operand.negate = inverted;
    return result;
}

// The `if` that ends the block after `marker`, if that block is too short to fill the delay slots of its predicate.
nir::InstrId Selector::if_at_start(nir::InstrId marker) const {
    unsigned work = 0;
    for (nir::InstrId index = marker + 1 + shader_.phi_count(marker); index < shader_.size() && work < 12; ++index) {
        if (shader_[index].has(nir::trait::control))
            return shader_[index].op == nir::Op::if_ ? index : nir::no_instr;
        work += shader_[index].is_constant_or_undef() || shader_[index].op == nir::Op::load_const_file ? 0 : 1;
    }
    return nir::no_instr;
}

// Computes the predicate of a later `if` here, if all that it needs is known by now.
bool Selector::prepare_predicate(nir::InstrId branch, nir::InstrId here) {
    if (branch == 0 || early_predicates_.contains(branch))
        return branch != 0;
    const auto is_known = [&](Value value) {
        const nir::Instr& def = shader_.def(value);
        return value.index() < here || def.is_constant_or_undef() ||
               (def.op == nir::Op::load_const_file && !shader_.source(def, 0));
    };
    const Value condition = shader_.source(shader_[branch], 0);
    const nir::Instr& def = shader_.def(condition);
    const std::span<const Value> sources = shader_.sources(def);
    const bool is_test = def.has(nir::trait::alu) && sources.size() == 2;
    if (condition.index() < here || (is_test && std::all_of(sources.begin(), sources.end(), is_known)))
        early_predicates_[branch] = predicate(condition);
    return early_predicates_.contains(branch);
}

// A branch must wait six slots for its predicate. In a chain of short blocks, the spare predicates let several branches
// share that wait.
void Selector::prepare_predicates(nir::InstrId index) {
    const uint32_t spare = code_.program.target->banks[PredicateBank].size - 1;
    if (spare == 0)
        return;
    nir::InstrId branch = index;
    for (uint32_t ahead = 0; ahead < spare && branch != nir::no_instr; ++ahead) {
        const nir::InstrId else_marker = shader_[branch].partner();
        const nir::InstrId endif = shader_[else_marker].partner();
        branch = if_at_start(endif == else_marker + 1 ? endif : else_marker);
        if (!prepare_predicate(branch, index))
            break;
    }
}

// The marker that ends an empty arm of an `if`, if it has one.
nir::InstrId Selector::early_edge(nir::InstrId branch) const {
    const nir::InstrId else_marker = shader_[branch].partner();
    const nir::InstrId endif = shader_[else_marker].partner();
    const auto is_empty = [&](nir::InstrId from, nir::InstrId to) {
        while (++from < to && shader_[from].is_constant_or_undef()) {
        }
        return from == to;
    };
    return is_empty(else_marker, endif) ? endif : is_empty(branch, else_marker) ? else_marker : nir::no_instr;
}

void Selector::begin_if(nir::InstrId index, const nir::Instr& instr) {
    const Value condition = shader_.source(instr, 0);
    const nir::InstrId endif = shader_[instr.partner()].partner();
    in_preamble_ = shader_.def(condition).op == nir::Op::preamble_lane;
    if (!in_preamble_) {
        hoist_varyings(index);
        in_first_block_ = false;
    }
    declare_phis(endif);
    // The phi sources of an empty arm are assigned before the branch, where they may fill delay slots, and that arm
    // then needs no jump.
    const nir::InstrId early = early_edge(index);
    // In a chain of else-ifs, a copy of a value that lives on fills a delay slot. Elsewhere it would only hold a
    // register for longer.
    const bool is_chain = early == instr.partner() && if_at_start(early) != 0;
    const auto early_operand = [&](nir::InstrId /*phi*/, Value value) {
        const bool lives_on =
            selected_[value.index()].value.is_register() && uses_.last[value.index()] > endif && is_chain;
        return lives_on ? b_.copy(in_register(value)) : fresh_register(value);
    };
    if (early != nir::no_instr)
        phis_.pass(early, early_operand);

    // The branch is taken to skip the first arm. brao and braa test two predicates, which saves an `and` or an `or`.
    const auto opposite = [&](Value value) {
        Source result = early_predicates_.contains(index) ? early_predicates_[index] : predicate(value);
        result.operand.negate = !result.operand.negate;
        return result;
    };
    const nir::Instr* both = sole_def(condition, nir::Op::iand);
    const nir::Instr* pair = both != nullptr ? both : sole_def(condition, nir::Op::ior);
    if (!in_preamble_)
        prepare_predicates(index);
    if (in_preamble_)
        emit({.op = adreno::Op::Shps}, {}, {}, PreambleStart);
    else if (pair != nullptr && !early_predicates_.contains(index) &&
             code_.program.target->banks[PredicateBank].size > 1)
        emit({.op = both != nullptr ? adreno::Op::Brao : adreno::Op::Braa}, {},
             {opposite(shader_.source(*pair, 0)), opposite(shader_.source(*pair, 1))}, Branch);
    else
        emit({.op = adreno::Op::Br}, {}, {opposite(condition)}, Branch);
    code_.program.instrs.back().flags |= mir::Instr::Terminator;
    code_.templates.back().divergent = is_divergent(index);
    flow_.begin_if(false);
    for (nir::InstrId inner = index + 1; in_preamble_ && inner < instr.partner(); ++inner)
        if (shader_[inner].op == nir::Op::copy_to_const_file)
            copy_to_const_file(shader_[inner]);
}

void Selector::end_loop(nir::InstrId index) {
    const nir::Instr& last = shader_[index - 1];
    if (flow_.reachable()) {
        pass_edge(index);
        // After `if (c) break`, the branch itself can be the back edge.
        if (last.op != nir::Op::endif || shader_[index - 2].op != nir::Op::else_ ||
            shader_[index - 3].op != nir::Op::break_)
            emit({}, {}, {}, Latch);
    }
    flow_.begin_latch();
    flow_.end_loop();
}

void Selector::select_control(nir::InstrId index, const nir::Instr& instr) {
    using nir::Op;
    const bool falls_through = !instr.has_flag(nir::flag::unreached) && flow_.reachable();
    switch (instr.op) {
    case Op::if_: begin_if(index, instr); break;
    case Op::else_:
        if (falls_through && early_edge(shader_[instr.partner()].partner()) != index)
            pass_edge(index);
        if (std::exchange(in_preamble_, false))
            emit({.op = adreno::Op::Shpe}, {}, {});
        flow_.end_arm();
        flow_.begin_else();
        break;
    case Op::endif:
        if (falls_through && early_edge(instr.partner()) != index)
            pass_edge(index);
        flow_.end_arm();
        flow_.end_if();
        break;
    case Op::loop:
        hoist_varyings(index);
        in_first_block_ = false;
        declare_phis(index);
        declare_phis(instr.partner());
        pass_edge(index);
        flow_.begin_loop(false);
        ++code_.loops;
        break;
    case Op::break_:
        pass_edge(index);
        flow_.add_break(false);
        break;
    case Op::endloop: end_loop(index); break;
    default: refuse(instr);
    }
    block_start_ = index;
}

// A killed lane runs on without side effects, so it could stay in a loop for ever. It therefore branches to the end.
void Selector::select_kill(nir::InstrId index, const nir::Instr& instr) {
    hoist_varyings(index);
    // A killed lane runs on, so it would take part in ballots.
    const bool exits = instr.op == nir::Op::terminate_if && (index < last_loop_end_ || context_.has_subgroup_code);
    emit({.op = adreno::Op::Kill}, {}, {predicate(shader_.source(instr, 0))}, exits ? KillAndExit : Plain);
}

} // namespace tepui::ir3
