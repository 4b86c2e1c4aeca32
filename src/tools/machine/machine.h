// What asm, disasm and replay need from a target. Each family defines a Machine in its own file of this folder.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/chip.h"
#include "runtime/counters.h"
#include "tools/machine/job.h"
#include "util/error.h"

namespace tepui::tools {

// Each function gets the target's name, and reports bad input by throwing an Error. The caller adds the file's name.
// With `validate`, a program that breaks the hardware's restrictions is bad input too.
struct Machine {
    Family family;
    // Machine code does not say its wave size. Where a family has a second one, a chip's name with this ending picks
    // it.
    std::string_view other_wave_size;
    std::vector<uint8_t> (*assemble)(const std::string& target, std::string_view text, bool validate);
    std::string (*disassemble)(const std::string& target, std::span<const uint8_t> code, bool validate);
    // Runs the job, whose regions and code are already mapped. Null if the family has no such jobs.
    void (*replay)(Job& job, runtime::Counters& counters);
};

extern const Machine v3d_machine;
extern const Machine adreno_machine;
extern const Machine rdna_machine;

// Throws `kind` if this build has no such target.
const Machine& find_machine(const std::string& target, ErrorKind kind);

} // namespace tepui::tools
