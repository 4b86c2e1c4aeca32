// Turns instructions into steps: each gets the function that runs it, and its constants and sizes.
#include "amd/simulator/executable.h"

#include <cstring>
#include <utility>

#include "amd/isa/dual.h"
#include "amd/isa/text.h"
#include "amd/isa/timing.h"
#include "amd/simulator/wave.h"
#include "util/code_hash.h"
#include "util/error.h"

namespace tepui::rdna {
namespace {

// Both halves hold the same before the instruction, so a lane that differs afterwards has been written.
void run_and_share(Wave& wave, const Step& step) {
    const Reg first = operand_reg(step.instr, Dst);
    std::array<Wave::SharedState, 5> before;
    for (unsigned i = 0; i < step.sizes[Dst]; ++i)
        before[i] = wave.shared_state(first + i);
    step.run_unshared(wave, step);
    for (unsigned i = 0; i < step.sizes[Dst]; ++i)
        if (first + i >= vgpr(wave.config().vgpr_count))
            wave.share_halves(first + i, before[i]);
}

Handler choose_handler(Step& step) {
    switch (step.op->unit) {
    case Unit::Control:
        if (step.instr.op == Op::s_waitcnt)
            return [](Wave& wave, const Step& s) { wave.wait(WaitCounts::unpack(s.instr.imm)); };
        return [](Wave& wave, const Step& s) { wave.execute_control(s); };
    case Unit::Branch: return [](Wave& wave, const Step& s) { wave.execute_branch(s); };
    case Unit::Export: return [](Wave& wave, const Step& s) { wave.execute_export(s); };
    case Unit::Salu: return execute_scalar_alu;
    case Unit::Smem: return execute_scalar_load;
    case Unit::Vmem: return is_mimg(step.instr.encoding) ? execute_image : execute_vector_memory;
    case Unit::Lds: return execute_lds;
    case Unit::ParameterLoad: return execute_parameter_load;
    default: return prepare_vector_alu(step);
    }
}

Step make_step(const Instr& instr, const ProgramConfig& config) {
    Step step{instr, &info(instr.op)};
    step.cycles = issue_cycles(instr, config.wave_size, config.generation);
    step.latency = step.op->is_valu() ? result_latency(step.op->unit) : 0;
    for (unsigned slot = 0; slot < SlotCount; ++slot) {
        step.sizes[slot] = operand_size(instr, Slot(slot), config.wave_size);
        for (unsigned i = 0; i < step.sizes[slot]; ++i)
            if (operand_reg(instr, Slot(slot), i) >= vgpr(config.vgpr_count + config.shared_vgpr_count))
                fail(ErrorKind::Fault, "it names a VGPR beyond those allocated to the wave");
    }
    for (const Slot slot : {Src0, Src1, Src2}) {
        const Type type = source_type(instr, slot);
        const Type mask = config.wave_size == 64 ? Type::B64 : Type::B32;
        step.constants[slot - Src0] = constant_value(instr.reg[slot], instr.literal, type == Type::Mask ? mask : type);
        // RDNA3 gives a short encoding's inline constant to both halves of a pair.
        if (config.generation >= Generation::Rdna3 && is_short_vector(instr.encoding) && is_pair(type) &&
            instr.reg[slot] != literal)
            step.constants[slot - Src0] = uint16_t(step.constants[slot - Src0]) * 0x10001U;
    }
    // Nothing else is stored by index without a format.
    step.stores_attribute =
        traits(config.generation).has_attribute_ring && instr.op == Op::buffer_store_dwordx4 && instr.idxen;
    step.run = choose_handler(step);
    if (step.sizes[Dst] != 0 && operand_reg(instr, Dst, step.sizes[Dst] - 1) >= vgpr(config.vgpr_count))
        step.run_unshared = std::exchange(step.run, run_and_share);
    return step;
}

bool writes_shared_memory(const Step& step) {
    const bool is_private = step.instr.encoding == Encoding::Scratch || (step.op->unit == Unit::Lds && !step.instr.gds);
    return step.op->has(OpFlag::Stores) && !is_private && !step.stores_attribute;
}

} // namespace

Type source_type(const Instr& instr, Slot slot) {
    const OpInfo& op = info(instr.op);
    return op.has(OpFlag::Mixed) && (instr.op_sel_hi >> (slot - Src0) & 1) != 0 ? Type::F16 : op.types[slot];
}

uint64_t constant_value(Reg reg, uint32_t literal_bits, Type type) {
    if (reg != literal)
        return is_inline_constant(reg) ? inline_constant_value(reg, type) : 0;
    if (type == Type::F64)
        return uint64_t{literal_bits} << 32;
    return type == Type::I64 ? uint64_t(int32_t(literal_bits)) : literal_bits;
}

Executable::Executable(std::span<const uint32_t> code, const ProgramConfig& config, uint64_t address)
    : config_(config), address_(address) {
    make_steps(decode_program(code, config.generation));
}

Executable::Executable(runtime::Memory& memory, uint64_t address, const ProgramConfig& config)
    : config_(config), address_(address) {
    const runtime::Region& region = memory.readable(address, 4);
    const std::span<const uint8_t> rest = region.bytes().subspan(address - region.address());
    if (address % 4 != 0)
        fail(ErrorKind::Fault, "the program at 0x{:x} does not start at a whole word", address);
    const std::span words(reinterpret_cast<const uint32_t*>(rest.data()), rest.size() / 4);
    try {
        const Program program = decode_reachable(words, config.generation);
        words_.assign(words.begin(), words.begin() + program.offsets.back());
        code_hash_ = hash_of_code<uint32_t>(words_);
        if (memory.find(address + 4 * (words_.size() - 1 + prefetch_dwords), 4) == nullptr)
            fail(ErrorKind::Fault, "the three lines after its end, which the chip fetches ahead, are not mapped");
        make_steps(program);
    } catch (const Error& error) {
        fail(ErrorKind::Fault, "the program at 0x{:x}: {}", address, error.what());
    }
}

void Executable::make_steps(const Program& program) {
    if ((config_.wave_size != 32 && config_.wave_size != 64) || config_.vgpr_count > 256 || config_.lds_bytes > 65536)
        fail(ErrorKind::InvalidInput, "a wave has 32 or 64 lanes, at most 256 VGPRs and at most 64 KiB of LDS");
    if (config_.shared_vgpr_count > (config_.wave_size == 64 ? 256 - config_.vgpr_count : 0))
        fail(ErrorKind::InvalidInput, "only a wave64 has shared VGPRs, and they count among its 256");
    if (const std::vector<Hazard> hazards = find_hazards(program, config_.wave_size); !hazards.empty())
        fail(ErrorKind::Fault, "{}", hazards[0].message);
    offsets_ = program.offsets;
    steps_.reserve(program.instrs.size() + 1);
    for (uint32_t index = 0; index < program.instrs.size(); ++index) {
        Step& step = steps_.emplace_back(Step{program.instrs[index]});
        try {
            step = make_step(step.instr, config_);
            if (step.instr.op == Op::v_dual) {
                const auto [first, second] = split_dual(step.instr);
                const std::array halves{make_step(first, config_), make_step(second, config_)};
                step.halves = dual_halves_.emplace_back(std::make_unique<std::array<Step, 2>>(halves))->data();
            }
        } catch (const Error& error) {
            fault(step, error.what());
        }
        if (step.op->unit == Unit::Branch)
            step.target = program.branch_target(index).value_or(0);
        has_memory_atomics_ |= step.op->unit == Unit::Vmem && step.op->is_atomic();
        writes_memory_ |= writes_shared_memory(step);
    }
    steps_.push_back(
        {.run = [](Wave&, const Step&) { fail(ErrorKind::Fault, "the wave runs off the end of the code"); }});
}

bool Executable::is_current(const runtime::Memory& memory) const {
    const size_t bytes = 4 * words_.size();
    const runtime::Region* region = memory.find(address_, bytes);
    return region != nullptr && std::memcmp(region->at(address_, bytes).data(), words_.data(), bytes) == 0;
}

void Executable::fault(const Step& step, const char* message) const {
    if (step.instr.op == Op::none)
        fail(ErrorKind::Fault, "{}", message);
    fail(ErrorKind::Fault, "byte 0x{:x}, `{}`: {}", address_of(step) - address_,
         print(step.instr, config_.wave_size, config_.generation), message);
}

} // namespace tepui::rdna
