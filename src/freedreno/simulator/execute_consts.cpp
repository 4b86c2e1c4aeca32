// The instructions that write the constant file, which one lane of the preamble runs: stc from registers, stsc from the
// push constants, ldc.k from a uniform buffer and ldg.k from global memory.
#include "freedreno/simulator/wave.h"
#include "util/error.h"

namespace tepui::adreno {

uint32_t Wave::first_lane_of(const Operand& operand, unsigned index, const char* role) {
    const unsigned lane = lowest_lane(executing_);
    return need(operand, index, LaneMask{1} << lane, role, buffers_[0])[lane];
}

// Past the end of its buffer, ldc.k reads zeros.
void Wave::load_consts(const Instruction& instruction, uint32_t first, uint32_t words) {
    const auto copy = [&](BufferRange from, uint64_t start) {
        for (uint32_t i = 0; i < words; ++i) {
            const uint64_t offset = start + uint64_t{4} * i;
            shader_->set_const(first + i, offset + 4 <= from.bytes ? memory_->load(from.address + offset) : 0);
        }
    };
    const uint64_t low = first_lane_of(instruction.a, 0, "the address");
    if (instruction.op == Op::LdgK) {
        const uint64_t high = first_lane_of(instruction.a, 1, "the address");
        return copy({(high << 32 | low) + instruction.offset, uint64_t{4} * words}, 0);
    }
    for_each_descriptor(instruction, 0, instruction.c.value, LaneMask{1} << lowest_lane(executing_),
                        [&](DescriptorId id, LaneMask) { copy(resources().uniform_buffer(*memory_, id), 16 * low); });
}

void Wave::write_consts(const Instruction& instruction) {
    const Op op = instruction.op;
    const uint32_t first =
        instruction.slot +
        (instruction.reads_a1() ? uint16_t(first_lane_of(register_operand(a1), 0, "the address")) : 0);
    const uint32_t words = op == Op::Stc ? instruction.size : op == Op::Stsc ? instruction.rows : 4 * instruction.rows;
    if (first + words > 4 * shader_->const_vec4s)
        fail(ErrorKind::Fault, "constant {} is outside the {} vec4s of the launch", first + words - 1,
             shader_->const_vec4s);
    if (op == Op::LdcK || op == Op::LdgK)
        return load_consts(instruction, first, words);
    if (is_half(instruction.type))
        fail(ErrorKind::Fault, "the simulator does not model stc of halves, which packs them");
    if (op == Op::Stsc && instruction.a.value + words > shader_->push_consts.size())
        fail(ErrorKind::Fault, "there are only {} words of push constants", shader_->push_consts.size());
    for (uint32_t i = 0; i < words; ++i)
        shader_->set_const(first + i, op == Op::Stc ? first_lane_of(instruction.b, i, "the data")
                                                    : shader_->push_consts[instruction.a.value + i]);
}

} // namespace tepui::adreno
