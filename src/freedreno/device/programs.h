// The shaders that registers point at, decoded once. Drivers reuse buffers for other code, so a remembered program
// counts only while memory still holds its bytes.
#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "freedreno/simulator/program.h"

namespace tepui::adreno {

class Programs {
public:
    // Throws a fault if a word is no instruction.
    std::shared_ptr<const Program> load(uint64_t address, std::span<const uint8_t> code, const Core& core);

private:
    struct Entry {
        std::vector<uint8_t> code;
        std::shared_ptr<const Program> program;
    };

    std::unordered_map<uint64_t, Entry> entries_;
    size_t code_bytes_ = 0;
};

} // namespace tepui::adreno
