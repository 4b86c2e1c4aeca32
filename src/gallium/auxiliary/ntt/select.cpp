// The selector's walk, control flow, and the copies that stand for phis. selector.h describes the method.
#include <algorithm>

#include "compiler/nir/analysis/analysis.h"
#include "gallium/auxiliary/ntt/selector.h"

namespace tepui::ntt {

Selector::Selector(const nir::Shader& shader, const tgsi::Limits& limits, const Semantics& semantics,
                   Bindings& bindings)
    : shader_(shader), limits_(limits), semantics_(semantics), bindings_(bindings), integers_(limits.has_integers()),
      addressable_outputs_(limits.becomes_glsl ||
                           shader.ops.has_any({nir::Op::load_output, nir::Op::store_indexed_output})),
      needed_(find_needed_channels(shader)), uses_(nir::find_uses(shader).count), saturated_(shader.size()),
      temporary_of_(shader.size(), ~0U), scalar_writer_(shader.size()), array_of_(shader.variables.size()),
      edge_is_copied_(shader.size()) {}

VirtualProgram Selector::run() {
    program_.stage = shader_.stage();
    program_.declarations = bindings_.declarations;
    if (!bindings_.by_driver)
        add_properties();
    if (!bindings_.by_driver && is_tessellation(shader_.stage()))
        declare_patch_varyings();
    analyse();
    for (const nir::InstrId index : shader_.ids()) {
        const nir::Instr& instr = shader_[index];
        line_ = instr.line.known() ? instr.line : line_;
        if (instr.has(nir::trait::control))
            select_flow(index);
        else if (needed_[index] != 0 || instr.has(nir::trait::writes))
            select_instruction(index);
    }
    emit(Opcode::END);
    program_.outputs = addressable_outputs_ ? 0 : file_sizes_[unsigned(tgsi::File::Output)];
    remove_unread();
    declare_files();
    return std::move(program_);
}

// Finds the results whose every user is an fsat, so that the instruction that computes them can saturate.
void Selector::analyse() {
    using enum nir::Op;
    std::vector<uint32_t> saturating_uses(shader_.size());
    for (const nir::Instr& instr : shader_.instrs) {
        // Consumers expect the position in the first output.
        if (instr.op == store_output && instr.location() == location::position)
            declare(tgsi::File::Output, {"POSITION"}, location::position);
        if (instr.op != fsat)
            continue;
        const nir::InstrId index = shader_.source(instr, 0).index();
        const nir::Instr& def = shader_[index];
        const bool computes_float =
            def.op == fdot || (def.has(nir::trait::alu) && def.info().result_type.base == BaseType::Float);
        saturated_[index] = ++saturating_uses[index] == uses_[index] && computes_float && def.op != fneg &&
                            def.op != fabs && def.op != fsat && def.op != b2f;
    }
}

void Selector::select_instruction(nir::InstrId index) {
    using enum nir::Op;
    const nir::Instr& instr = shader_[index];
    if (instr.has(nir::trait::alu | nir::trait::derivative) || instr.op == fdot)
        return select_alu(index);
    if (instr.has(nir::trait::texture))
        return select_lookup(index);
    if (instr.has(nir::trait::barrier))
        return select_barrier(instr);
    if (instr.has(nir::trait::discard))
        return select_kill(instr);
    switch (instr.op) {
    case constant:
    case undef:
    case vec:
    case phi: return;
    case load_var:
    case store_var: return select_variable(index);
    case store_output: return select_store_output(instr);
    case store_indexed_output: return select_store_indexed_output(instr);
    case target_alu: return select_target_alu(index);
    case emit_vertex: emit(Opcode::EMIT, {}, {immediate(instr.stream())}); return;
    case end_primitive: emit(Opcode::ENDPRIM, {}, {immediate(instr.stream())}); return;
    case read_clock: emit(Opcode::CLOCK, {result(index, true), 3}); return;
    case vote_any:
    case vote_all: {
        const tgsi::Destination to = result(index, true);
        emit(instr.op == vote_any ? Opcode::VOTE_ANY : Opcode::VOTE_ALL, to,
             {scalar_operand(shader_.source(instr, 0), tgsi::Type::Uint)});
        return;
    }
    default: break;
    }
    const nir::Memory memory = instr.info().memory;
    if (memory == nir::Memory::Buffer || memory == nir::Memory::Shared || instr.has(nir::trait::image) ||
        instr.op == ssbo_size)
        return select_memory(index);
    select_load(index);
}

void Selector::select_flow(nir::InstrId index) {
    using enum nir::Op;
    const nir::Instr& instr = shader_[index];
    if (instr.op == if_) {
        if (!limits_.has_branches())
            refuse("branches, and this one cannot be flattened");
        if (copies_ahead_of_if(index))
            copy_edge(shader_.end_of(index));
        Value condition = shader_.source(instr, 0);
        const nir::Instr* comparison = foldable(condition);
        if (comparison != nullptr && comparison->op == (integers_ ? ine : fneu) && is_zero(source_for(condition, 1)))
            condition = source_for(condition, 0);
        emit(integers_ ? Opcode::UIF : Opcode::IF, {}, {branch_condition(condition)});
    } else {
        if (instr.op == loop && !limits_.has_branches()) {
            line_ = first_test_line(shader_, index);
            refuse("loops, and this one cannot be unrolled");
        }
        if (instr.op == loop)
            program_.long_loops.push_back(limits_.loop_turns != tgsi::unlimited && instr.hint() == long_loop);
        copy_edge(index);
        emit(instr.op == else_    ? Opcode::ELSE
             : instr.op == endif  ? Opcode::ENDIF
             : instr.op == loop   ? Opcode::BGNLOOP
             : instr.op == break_ ? Opcode::BRK
                                  : Opcode::ENDLOOP);
    }
    block_start_ = index;
    addresses_ = {};
    gathered_.clear();
    recently_gathered_.clear();
    complements_.clear();
}

// If all that the else-branch does is to copy constants and inputs, doing that first saves the ELSE.
bool Selector::copies_ahead_of_if(nir::InstrId index) {
    const nir::InstrId end = shader_.end_of(index);
    const auto is_free = [&](nir::InstrId at) {
        return shader_[at].is_constant_or_undef() || is_direct_load(shader_, shader_[at]);
    };
    for (nir::InstrId at = shader_[index].partner() + 1; at < end; ++at)
        if (!is_free(at) && shader_[at].op != nir::Op::vec)
            return false;
    for (const Value source : shader_.sources(shader_[end]))
        for (unsigned i = 0; i < source.components(); ++i)
            if (!is_free(shader_.scalar(source, i).index()))
                return false;
    return true;
}

// Emits the copies into the phis that this marker or break leads to.
void Selector::copy_edge(nir::InstrId edge) {
    const nir::Instr& instr = shader_[edge];
    if (instr.source_count == 0 || edge_is_copied_[edge])
        return;
    edge_is_copied_[edge] = true;
    const nir::InstrId first_phi = shader_.destination(edge) + 1;
    std::vector<Scalars> values(instr.source_count);
    for (uint32_t k = 0; k < instr.source_count; ++k) {
        const uint8_t mask = needed_[first_phi + k];
        values[k] = locate_all(shader_.source(instr, k), mask);
        // The copies of a back edge are meant to happen at once. One that reads another phi of the loop, or reads
        // through an address that may be one, goes by way of a temporary.
        bool staged = false;
        for_each_bit(instr.op == nir::Op::endloop ? mask : 0, [&](unsigned i) {
            staged |= values[k][i].address || values[k][i].origin - first_phi < instr.source_count;
        });
        if (staged) {
            const tgsi::Destination held = temporary(mask);
            copy(held, values[k]);
            for (uint8_t i = 0; i < 4; ++i)
                values[k][i] = {{{held, {i}}}};
        }
    }
    for (uint32_t k = 0; k < instr.source_count; ++k)
        if (needed_[first_phi + k] != 0)
            copy(result(first_phi + k), values[k]);
}

// Drops the instructions that every user has folded into itself, such as a comparison that became a sign test. Those
// are never carried round a loop, so one walk backwards finds them all.
void Selector::remove_unread() {
    std::vector<uint32_t> reads(4 * program_.registers());
    for (const tgsi::Instruction& instruction : program_.instructions)
        program_.for_each_read(instruction, [&](ChannelId channel) { ++reads[channel]; });
    for (size_t i = program_.instructions.size(); i-- > 0;) {
        tgsi::Instruction& instruction = program_.instructions[i];
        bool read = instruction.destination.file != tgsi::File::Temporary || instruction.destination.array != 0 ||
                    instruction.info().kind == tgsi::Kind::Atomic;
        program_.for_each_write(instruction, [&](ChannelId channel) { read |= reads[channel] != 0; });
        if (!read) {
            program_.for_each_read(instruction, [&](ChannelId channel) { --reads[channel]; });
            instruction.opcode = Opcode::NOP;
        }
    }
    std::erase_if(program_.instructions, [](const tgsi::Instruction& entry) { return entry.opcode == Opcode::NOP; });
}

VirtualProgram select(const nir::Shader& shader, const tgsi::Limits& limits, const Semantics& semantics,
                      Bindings& bindings) {
    return Selector(shader, limits, semantics, bindings).run();
}

} // namespace tepui::ntt
