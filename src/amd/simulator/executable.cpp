#include "amd/simulator/executable.h"

#include "amd/isa/text.h"
#include "amd/isa/timing.h"
#include "amd/isa/validate.h"
#include "util/error.h"

namespace tepui::rdna {

Executable::Executable(std::span<const uint32_t> code, const ProgramConfig& config) : config_(config) {
    if ((config.wave_size != 32 && config.wave_size != 64) || config.vgpr_count > 256 || config.lds_bytes > 65536)
        fail(ErrorKind::InvalidInput, "a wave has 32 or 64 lanes, at most 256 VGPRs and at most 64 KiB of LDS");
    const Program program = decode_program(code);
    if (const std::vector<Hazard> hazards = find_hazards(program, config.wave_size); !hazards.empty())
        fail(ErrorKind::Fault, "{}", hazards[0].message);
    offsets_ = program.offsets;
    steps_.reserve(program.instrs.size());
    for (uint32_t index = 0; index < program.instrs.size(); ++index) {
        const Instr& instr = program.instrs[index];
        Step& step = steps_.emplace_back(Step{instr, &info(instr.op)});
        step.cycles = issue_cycles(step.op->unit, config.wave_size);
        if (step.op->unit == Unit::Branch)
            step.target = program.branch_target(index).value_or(0);
        for (unsigned slot = 0; slot < SlotCount; ++slot) {
            step.sizes[slot] = operand_size(instr, Slot(slot), config.wave_size);
            for (unsigned i = 0; i < step.sizes[slot]; ++i)
                if (operand_reg(instr, Slot(slot), i) >= vgpr(config.vgpr_count))
                    fault(index, "it names a VGPR beyond those allocated to the wave");
        }
    }
}

void Executable::fault(uint32_t index, const char* message) const {
    fail(ErrorKind::Fault, "byte 0x{:x}, `{}`: {}", 4 * offsets_[index], print(steps_[index].instr, config_.wave_size),
         message);
}

} // namespace tepui::rdna
