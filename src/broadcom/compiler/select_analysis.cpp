// The analyses before selection. Their main result is which instructions are deferred to their users, which is how
// conditions stay out of registers. They take four linear walks besides nir's own analyses.
#include <utility>

#include "broadcom/compiler/select.h"

namespace tepui::v3d {
namespace {

// Beyond this, repeating a condition at each use costs more than keeping it in a register.
constexpr uint8_t max_deferred_tests = 4;

bool is_logic(const nir::Instr& instr) {
    return instr.bit_size == 1 && (instr.op == nir::Op::iand || instr.op == nir::Op::ior || instr.op == nir::Op::inot);
}

bool is_comparison(const nir::Shader& shader, const nir::Instr& instr) {
    return instr.has(nir::trait::alu) && instr.bit_size == 1 && shader.bit_size(shader.source(instr, 0)) != 1;
}

// Whether the instruction wants that source in the flags.
bool tests_source(const nir::Instr& instr, unsigned source) {
    using nir::Op;
    return is_logic(instr) || (source == 0 && (instr.op == Op::bcsel || instr.op == Op::if_ || instr.op == Op::b2f ||
                                               instr.op == Op::b2i || instr.has(nir::trait::discard)));
}

// Whether it selects to one ALU operation, which can then write its result under a condition.
bool can_be_masked(const nir::Instr& instr) {
    using nir::Op;
    switch (instr.op) {
    case Op::fadd:
    case Op::fmul:
    case Op::fmin:
    case Op::fmax:
    case Op::iadd:
    case Op::isub:
    case Op::iand:
    case Op::ior:
    case Op::ixor:
    case Op::inot:
    case Op::ineg:
    case Op::ishl:
    case Op::ishr:
    case Op::ushr:
    case Op::imin:
    case Op::imax:
    case Op::umin:
    case Op::umax: return instr.bit_size == 32;
    default: return false;
    }
}

// A condition is deferred if all its users want it in the flags, and computing it there takes at most `max_tests`
// writes.
void defer_conditions(const nir::Shader& shader, SelectionAnalysis& analysis, unsigned max_tests) {
    std::vector<uint8_t> in_register(shader.size());
    for (const nir::Instr& instr : shader.instrs)
        for (unsigned i = 0; i < instr.source_count; ++i)
            in_register[shader.source(instr, i).index()] |= !tests_source(instr, i);

    for (const nir::InstrId index : shader.ids()) {
        const nir::Instr& instr = shader[index];
        if (!is_logic(instr) && !is_comparison(shader, instr))
            continue;
        unsigned tests = 1;
        if (is_logic(instr)) {
            const nir::InstrId a = shader.source(instr, 0).index();
            const nir::InstrId b = instr.op == nir::Op::inot ? nir::no_instr : shader.source(instr, 1).index();
            // The flags hold one running result, so only one side may be a chain.
            if (b != 0 && analysis.tests[a] > 1 && analysis.tests[b] > 1) {
                analysis.deferred[b] = 0;
                analysis.tests[b] = 1;
            }
            tests = analysis.tests[a] + (b != 0 ? analysis.tests[b] : 0);
        }
        // Negations do not pile up, since the builder folds them, so the depth of a chain is bounded too.
        analysis.deferred[index] = in_register[index] == 0 && tests <= max_tests;
        analysis.tests[index] = uint8_t(analysis.deferred[index] ? tests : 1);
    }
}

// An operation whose only user is a select writes under the select's condition, and an `and` that is only compared
// with zero sets the flags itself.
void defer_operations(const nir::Shader& shader, SelectionAnalysis& analysis) {
    nir::InstrId block_start;
    const auto defer = [&](nir::Value value, bool wanted) {
        const bool possible = wanted && value.index() > block_start && analysis.uses.count[value.index()] == 1;
        analysis.deferred[value.index()] |= possible;
        return possible;
    };
    for (const nir::InstrId index : shader.ids()) {
        const nir::Instr& instr = shader[index];
        if (instr.has(nir::trait::control)) {
            block_start = index;
        } else if (instr.op == nir::Op::bcsel) {
            for (const unsigned side : {1, 2})
                if (const nir::Value arm = shader.source(instr, side); defer(arm, can_be_masked(shader.def(arm))))
                    break;
        } else if ((instr.op == nir::Op::ieq || instr.op == nir::Op::ine) &&
                   shader.constant(shader.source(instr, 1)) == 0) {
            const nir::Value tested = shader.source(instr, 0);
            defer(tested, shader.def(tested).op == nir::Op::iand && shader.bit_size(tested) == 32);
        }
    }
}

// Makes the rings of SelectionAnalysis::next_select.
void link_selects(const nir::Shader& shader, SelectionAnalysis& analysis) {
    std::vector<nir::InstrId> latest(shader.size()); // by condition
    analysis.next_select.resize(shader.size());
    nir::InstrId block_start;
    for (const nir::InstrId index : shader.ids()) {
        if (shader[index].has(nir::trait::control))
            block_start = index;
        if (shader[index].op != nir::Op::bcsel)
            continue;
        const nir::InstrId previous = std::exchange(latest[shader.source(shader[index], 0).index()], index);
        analysis.next_select[index] =
            previous > block_start ? std::exchange(analysis.next_select[previous], index) : index;
    }
}

// It only decides whether code is worth a branch around it, so a loop just has to count as long.
uint32_t estimated_cost(const nir::Instr& instr) {
    if (instr.op == nir::Op::loop)
        return 100;
    if (instr.has(nir::trait::texture))
        return 8;
    if (instr.has(nir::trait::alu))
        return instr.op == nir::Op::fneg || instr.op == nir::Op::fabs ? 0 : 1;
    // Uniforms mostly arrive by signals, in instructions that do other work too.
    if (instr.op == nir::Op::load_driver_constant || instr.op == nir::Op::load_ubo || instr.is_constant_or_undef() ||
        instr.op == nir::Op::vec)
        return 0;
    return instr.info().memory != nir::Memory::None ? 4 : 1;
}

} // namespace

SelectionAnalysis::SelectionAnalysis(const nir::Shader& shader, bool saves_registers)
    : saves_registers(saves_registers), uses(nir::find_uses(shader)), deferred(shader.size()), tests(shader.size(), 1),
      cost_before(shader.size() + 1), holds_break(shader.size()) {
    using nir::Op;
    bool has_conditions = false, asks_divergence = false, multiplies = false;
    std::vector<nir::InstrId> open; // the enclosing if, else and loop markers
    for (const nir::InstrId index : shader.ids()) {
        const nir::Instr& instr = shader[index];
        const bool loads = instr.components != 0 && instr.info().memory != nir::Memory::None;
        cost_before[index + 1] = cost_before[index] + estimated_cost(instr);
        loops += instr.op == Op::loop;
        uses_quads |= instr.has(nir::trait::quad);
        uses_subgroups |= instr.has(nir::trait::subgroup);
        discards |= instr.has(nir::trait::discard);
        loads_memory |= loads && (instr.op != Op::load_ubo || !shader.constant(shader.source(instr, 1)));
        writes_memory |= instr.has(nir::trait::writes) &&
                         (instr.info().memory == nir::Memory::Buffer || instr.info().memory == nir::Memory::Image);
        has_conditions |= instr.bit_size == 1 || instr.op == Op::bcsel;
        asks_divergence |= loads || instr.has(nir::trait::control) || instr.op == Op::store_output_row;
        multiplies |= instr.op == Op::imul;

        if (instr.op == Op::else_ || instr.op == Op::endif || instr.op == Op::endloop) {
            const bool leaves = instr.op != Op::endloop && holds_break[open.back()];
            open.pop_back();
            if (leaves)
                holds_break[open.back()] = 1;
        }
        if (instr.op == Op::if_ || instr.op == Op::else_ || instr.op == Op::loop)
            open.push_back(index);
        if (instr.op == Op::break_)
            holds_break[open.back()] = 1;
    }
    // Helper lanes count among the active ones of a subgroup.
    uses_quads |= uses_subgroups && shader.stage() == Stage::Fragment;
    if (asks_divergence)
        divergent = nir::find_divergence(shader);
    if (multiplies)
        known_bits = nir::find_known_bits(shader);
    if (has_conditions) {
        defer_conditions(shader, *this, saves_registers ? 1 : max_deferred_tests);
        defer_operations(shader, *this);
        link_selects(shader, *this);
    }
}

} // namespace tepui::v3d
