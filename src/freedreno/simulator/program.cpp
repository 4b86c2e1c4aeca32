#include "freedreno/simulator/program.h"

#include "freedreno/isa/counts.h"
#include "util/code_hash.h"
#include "util/error.h"

namespace tepui::adreno {
namespace {

bool is_special_register(unsigned number) {
    return number < shared_register_end || number == a0 || number == a1 || number / 4 == p0 / 4;
}

const char* why_unfit(const Instruction& instruction, const AluPlan& plan, const Core& core, Rules rules) {
    if (const char* broken = rules == Rules::All ? broken_operand_rule(instruction, core) : nullptr)
        return broken;
    if (instruction.op == Op::Shpe && !(instruction.ss && instruction.sy))
        return "needs (ss) and (sy), so that other waves find the constants complete";
    const bool computes = instruction.op == Op::Mov || (instruction.category() >= 2 && instruction.category() <= 4);
    const bool converts_many = is_parallel_move(instruction.op) && instruction.type != instruction.source_type;
    return (computes && plan.compute[0] == nullptr) || converts_many ? "is not modelled by the simulator" : nullptr;
}

void extend(Program::Reach& reach, uint32_t vec4s, uint32_t instruction) {
    if (vec4s > reach.vec4s)
        reach = {vec4s, instruction};
}

// The hardware wants both flags after a barrier and (ss) after resinfo. Mesa leaves them out where a block ends there.
void note_demands(Step& step, bool ends_block, Rules rules) {
    const Instruction& instruction = step.instruction;
    if (rules != Rules::All && instruction.op != Op::Fence)
        return;
    // The operands of an atomic follow its result.
    if (instruction.op == Op::AtomicB)
        step.held_operands = uint8_t(instruction.atomic_operands());
    step.demands_sy = info(instruction.op).is_barrier && !ends_block;
    step.demands_ss = step.demands_sy || (instruction.op == Op::ResinfoB && !instruction.discards_result());
}

// A store of a byte names four registers, of which Mesa has set only the first.
Footprint footprint_of(const Step& step, const Core& core) {
    Instruction instruction = step.instruction;
    if (core.has_byte_storage && may_store_byte(instruction))
        instruction.size = 1;
    return {instruction, core, step.aliases};
}

} // namespace

Touch::Touch(RegisterUse where, const Delays& chip, bool by_alu)
    : use(where), delays{uint8_t(delay_between(chip, by_alu, where, false)),
                         uint8_t(delay_between(chip, by_alu, where, true))},
      first_unit(uint16_t(where.first_unit())), last_unit(uint16_t(first_unit + where.units() - 1)) {}

Step::Step(const Instruction& decoded, const Core& core)
    : instruction(decoded), category(uint8_t(decoded.category())), issue_slots(uint8_t(decoded.slots() + decoded.nop)),
      delay_slots(uint8_t(delay_slots_filled(decoded, core))), result(result_sync(decoded)),
      sources(source_sync(decoded)), is_scalar(runs_on_scalar_alu(decoded, core)),
      plan(decoded.op == Op::Mov || (category >= 2 && category <= 4) ? plan_of(decoded) : AluPlan{}) {
    for (const bool wide : {false, true})
        latency[wide] = uint16_t(decoded.slots() + result_latency(decoded, wide));
}

void Program::add_touches(Step& step, const RegisterUses& uses, const Core& core) {
    for (const RegisterUse use : uses) {
        touches_.emplace_back(use, core.delays, step.instruction.is_alu()).by_scalar_alu = step.is_scalar;
        if (use.number < lane_registers)
            extend(registers, use.first_unit() / 8 + 1, uint32_t(steps.size() - 1));
        else if (!is_special_register(use.number))
            step.broken_rule = "names a register that does not exist";
    }
}

Program::Program(std::span<const uint8_t> code, const Core& core, Rules rules) : code_hash(hash_of_code(code)) {
    try {
        instructions_ = decode_program(code, core);
    } catch (const Error& error) {
        fail(ErrorKind::Fault, "{}", error.what());
    }
    const std::span<const Instruction> instructions = instructions_;
    bool has_left_preamble = false;
    const std::vector<bool> is_entry = find_block_entries(lane_successors(instructions));
    // Where each step's reads and writes start. The spans can be made only once the list has stopped growing.
    std::vector<size_t> starts;
    steps.reserve(instructions.size());
    for (uint32_t index = 0; index < instructions.size(); ++index) {
        const Instruction& instruction = instructions[index];
        const OpInfo& op = info(instruction.op);
        Step& step = steps.emplace_back(instruction, core);
        step.aliases = Aliases(instructions, index);
        const Footprint footprint = footprint_of(step, core);
        step.broken_rule = why_unfit(instruction, step.plan, core, rules);
        if (step.broken_rule == nullptr)
            step.broken_rule = broken_neighbour_rule(instructions, index, core);
        if (!has_left_preamble && !bars_early_preamble && !suits_early_preamble(instruction, footprint))
            bars_early_preamble = index;
        has_left_preamble |= instruction.op == Op::Shpe;
        step.reads_const = footprint.reads_const;
        note_demands(step,
                     index + 1 == instructions.size() || is_entry[index + 1] || instructions[index + 1].op == Op::Prede,
                     rules);
        for (const RegisterUses* uses : {&footprint.reads, &footprint.writes}) {
            starts.push_back(touches_.size());
            add_touches(step, *uses, core);
        }
        for (const Operand* source : {&instruction.a, &instruction.b, &instruction.c})
            if (source->kind == Operand::Const && uint32_t(source->value) < first_shared_const)
                extend(consts, (source->value + (source->advance ? instruction.repeat : 0)) / 4 + 1, index);
        has_barrier |= instruction.op == Op::Bar;
        writes_memory |= (op.is_store || op.is_atomic) && (op.space[0] == 'g' || instruction.c.kind != Operand::None);
    }
    starts.push_back(touches_.size());
    const auto list = [&](size_t n) { return std::span(touches_).subspan(starts[n], starts[n + 1] - starts[n]); };
    for (size_t index = 0; index < steps.size(); ++index) {
        steps[index].reads = list(2 * index);
        steps[index].writes = list(2 * index + 1);
    }
}

} // namespace tepui::adreno
