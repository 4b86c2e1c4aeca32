// A line of the user's source, small enough to ride on every instruction.
#pragma once

#include <cstdint>

namespace tepui {

class SourceLine {
public:
    SourceLine() = default;
    // `file` indexes the shader's list of source files. What does not fit is unknown.
    SourceLine(uint32_t file, uint32_t line) : bits_(file >> 10 == 0 && line >> 22 == 0 ? file << 22 | line : 0) {}

    uint32_t file() const { return bits_ >> 22; }
    uint32_t line() const { return bits_ & 0x3fffff; }
    bool known() const { return line() != 0; }

    bool operator==(const SourceLine&) const = default;
    void fields(auto& archive) { archive(bits_); }

private:
    uint32_t bits_ = 0;
};

} // namespace tepui
