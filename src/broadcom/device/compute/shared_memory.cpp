// Evaluates the shader's plain arithmetic in the order in which it lies, with slot 0 in one lane and slot 1 in the
// next, and with everything else that is not a uniform undefined. The first address that differs between the two lanes
// is that of the shared memory, and the difference is a workgroup's part.
#include "broadcom/device/compute/shared_memory.h"

#include <cstring>
#include <memory>

#include "broadcom/simulator/arithmetic.h"

namespace tepui::v3d_device {
namespace {

// The result goes to a slot of the unit's own, since both ALUs read before either writes.
qpu::Value& evaluate(qpu::Registers& registers, const qpu::Alu& alu, unsigned unit) {
    const qpu::Source &a = alu.sources[0], &b = alu.sources[qpu::info(alu.op).source_count > 1];
    const qpu::Step step{
        .dest = uint8_t(qpu::slot::FirstResult + unit), .a = qpu::slot_of(a.reg), .b = qpu::slot_of(b.reg)};
    const qpu::HandlerVersions handler = qpu::arithmetic_handler(alu.op);
    if (handler && alu.cond == qpu::Cond::Always && alu.pack == qpu::Pack::None && a.unpack == qpu::Unpack::None &&
        b.unpack == qpu::Unpack::None)
        handler.narrow(registers, &step);
    else
        registers.slots[step.dest] = {};
    return registers.slots[step.dest];
}

} // namespace

std::optional<uint64_t> count_shared_memory_slots(const Shader& shader, const runtime::Memory& memory) {
    const qpu::Program& program = *shader.program;
    const auto registers = std::make_unique<qpu::Registers>();
    qpu::Value& payload = registers->slots[program.device().payload.workgroup_z_and_index];
    payload.fill(0);
    payload.lanes[1] = 1 << 16;

    uint32_t uniform_address = shader.uniforms_address;
    for (size_t i = 0; i < program.instructions().size(); ++i) {
        const qpu::Instruction& instruction = program.instructions()[i];
        const std::array results{&evaluate(*registers, instruction.add, 0), &evaluate(*registers, instruction.mul, 1)};
        for (const qpu::Unit unit : {qpu::Unit::Add, qpu::Unit::Mul}) {
            const qpu::Value& result = *results[unsigned(unit)];
            const uint32_t first = result.lanes[0], second = result.lanes[1];
            const runtime::Region* buffer =
                (result.undefined & 3) == 0 && second > first ? memory.find(first, 1) : nullptr;
            if (buffer)
                return (buffer->address() + buffer->size() - first) / (second - first);
            if (qpu::info(instruction.alu(unit).op).has_dest)
                registers->slots[qpu::slot_of(instruction.alu(unit).dest)] = result;
        }
        for_each_bit(instruction.signals, [&](unsigned bit) {
            const auto signal = uint16_t(1 << bit);
            qpu::Value& loaded =
                registers->slots[qpu::slot_of(qpu::signal_result(program.device(), instruction, signal))];
            const runtime::Region* stream = memory.find(uniform_address, 4);
            loaded = {};
            if (stream && (signal & (qpu::sig::Ldunif | qpu::sig::Ldunifrf))) {
                uint32_t word = 0;
                std::memcpy(&word, stream->at(uniform_address, 4).data(), 4);
                loaded.fill(word);
            }
        });
        uniform_address += program.effects()[i].has(qpu::use::Uniform) ? 4 : 0;
    }
    return std::nullopt;
}

} // namespace tepui::v3d_device
