// One pass over the code in the order in which it lies, which is also the order of its uniforms.
#include "broadcom/device/programs/memory_use.h"

#include <cstring>

#include "broadcom/simulator/tmu.h"
#include "util/bits.h"

namespace tepui::v3d_device {
namespace {

using qpu::Magic;

// Whether a write to this register starts a texture or image request.
bool starts_lookup(Magic name) {
    return name == Magic::Tmus || name == Magic::Tmuscm || name == Magic::Tmusf || name == Magic::Tmuslod;
}

} // namespace

MemorySurvey::MemorySurvey(const qpu::Program& program) {
    uint32_t uniform = 0, config_words = 0;
    bool has_data = false;
    for (size_t i = 0; i < program.instructions().size(); ++i) {
        const qpu::Instruction& instruction = program.instructions()[i];
        if (instruction.has(qpu::sig::Wrtmuc) && ++config_words == 3)
            mode_words_.push_back(uniform);
        for (const qpu::Alu* alu : {&instruction.add, &instruction.mul}) {
            if (!qpu::info(alu->op).has_dest || alu->dest.file != qpu::File::Magic)
                continue;
            const auto name = Magic(alu->dest.index);
            has_data |= name == Magic::Tmud;
            from_code_.atomics |= name == Magic::Tmuc;
            if (name == Magic::Tmuau)
                access_words_.push_back(uniform);
            if (name == Magic::Tmua || name == Magic::Tmuau || starts_lookup(name)) {
                (program.accesses_scratch(i) ? from_code_.spills : from_code_.writes) |= has_data;
                has_data = false;
                config_words = 0;
            }
        }
        // A signal can write the TMU's registers too, which no compiler makes use of.
        from_code_.atomics |= qpu::has_signal_address(program.device(), instruction) &&
                              instruction.signal_dest.file == qpu::File::Magic &&
                              (qpu::magic_infos[instruction.signal_dest.index].uses & qpu::use::TmuWrite);
        uniform += program.effects()[i].has(qpu::use::Uniform);
    }
}

MemoryUse MemorySurvey::with_uniforms(const runtime::Memory& memory, uint32_t uniforms_address) const {
    // A word that is missing is a fault only if the thread gets there. Zero names an atomic.
    const auto word_at = [&](uint32_t position) {
        const uint32_t address = uniforms_address + 4 * position;
        uint32_t word = 0;
        if (const runtime::Region* region = memory.find(address, 4))
            std::memcpy(&word, region->at(address, 4).data(), 4);
        return word;
    };
    // The operation is bits 3-6 of each byte of an access's word.
    constexpr uint32_t all_regular = qpu::tmu_regular_operation * 0x08080808;
    MemoryUse use = from_code_;
    for (const uint32_t position : access_words_)
        use.atomics |= (word_at(position) & all_regular) != all_regular;
    for (const uint32_t position : mode_words_)
        use.atomics |= get_field(word_at(position), 20, 4) != qpu::tmu_regular_operation;
    use.writes |= use.atomics;
    return use;
}

} // namespace tepui::v3d_device
