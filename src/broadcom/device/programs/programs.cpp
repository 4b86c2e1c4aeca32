#include "broadcom/device/programs/programs.h"

#include <algorithm>
#include <cstring>

#include "broadcom/qpu/coding.h"
#include "util/error.h"

namespace tepui::v3d_device {
namespace {

// A decoded program is some tens of times as large as its code. Past this much code, all are forgotten.
constexpr size_t max_remembered_code_bytes = 2 << 20;

// A program ends two instructions after the first thrsw of its last segment. That segment follows two thrsw in a row.
size_t program_bytes(const qpu::Device& device, std::span<const uint8_t> bytes, bool starts_in_last_segment) {
    const size_t available = bytes.size() / qpu::instruction_bytes;
    bool in_last_segment = starts_in_last_segment, follows_switch = false;
    for (size_t i = 0; i + qpu::switch_delay_slots < available; ++i) {
        uint64_t word = 0;
        std::memcpy(&word, &bytes[i * qpu::instruction_bytes], sizeof(word));
        const std::optional<qpu::Instruction> instruction = qpu::decode(device, word);
        if (!instruction)
            fail(ErrorKind::Fault,
                 "instruction {} (0x{:016x}) is not an instruction of {}, and the program has not ended", i, word,
                 device.name);
        const bool switches = instruction->has(qpu::sig::Thrsw);
        if (switches && in_last_segment)
            return (i + 1 + qpu::switch_delay_slots) * qpu::instruction_bytes;
        in_last_segment |= switches && follows_switch;
        follows_switch = switches;
    }
    fail(ErrorKind::Fault, "the program has not ended at instruction {}, where its buffer does", available);
}

} // namespace

Programs::Entry Programs::decode(std::span<const uint8_t> rest_of_buffer, qpu::Threading threading) const {
    const auto code = rest_of_buffer.first(program_bytes(device_, rest_of_buffer, threading.single_segment));
    auto program = std::make_shared<const qpu::Program>(device_, code, threading, qpu::SwitchBeforeRead::Required);
    return {{code.begin(), code.end()}, program, MemorySurvey(*program)};
}

Shader Programs::load(const ShaderAddress& address) {
    const qpu::Threading threading{uint8_t(address.four_way_threadable ? 4 : 2), address.starts_in_last_segment};
    const std::scoped_lock lock(mutex_);
    try {
        const runtime::Region& buffer = memory_.readable(address.code, qpu::instruction_bytes);
        const std::span<const uint8_t> rest = buffer.bytes().subspan(address.code - buffer.address());
        if (code_bytes_ > max_remembered_code_bytes) {
            entries_.clear();
            code_bytes_ = 0;
        }
        Entry& entry = entries_[{address.code, threading.threads, threading.single_segment}];
        if (!entry.program || entry.code.size() > rest.size() ||
            !std::equal(entry.code.begin(), entry.code.end(), rest.begin())) {
            entry = decode(rest, threading);
            code_bytes_ += entry.code.size();
        }
        Shader shader{entry.program, address.uniforms, entry.survey.with_uniforms(memory_, address.uniforms)};
        if (on_load)
            on_load(address, shader);
        return shader;
    } catch (const Error& error) {
        fail(ErrorKind::Fault, "the shader at 0x{:x}: {}", address.code, error.what());
    }
}

} // namespace tepui::v3d_device
