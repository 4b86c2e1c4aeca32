// What a Gallium driver can take, and how much of that a program uses. The translator and the interpreter both check.
#pragma once

#include <bitset>
#include <initializer_list>
#include <optional>

#include "gallium/auxiliary/tgsi/program.h"
#include "util/error.h"

namespace tepui::tgsi {

inline constexpr uint32_t unlimited = ~0U;

// The amounts used, or allowed.
struct Usage {
    uint32_t temporaries = unlimited;
    uint32_t alu = unlimited; // hardware instructions, after the driver's own lowering
    uint32_t lookups = unlimited; // kills included
    uint32_t instructions = unlimited; // both together
    uint32_t indirections = unlimited;
    uint32_t constants = unlimited; // vec4s of the first buffer, and immediates
    uint32_t inputs = unlimited;
    uint32_t outputs = unlimited; // of a fragment shader, only its colours
    uint32_t samplers = unlimited;
    uint32_t loop_depth = unlimited;
};

struct Budget {
    uint32_t Usage::*amount;
    const char* unit;
};

// A refusal names the first that is exceeded, so those that no reordering can change come first.
inline constexpr Budget budgets[] = {
    {&Usage::inputs, "inputs"},
    {&Usage::outputs, "outputs"},
    {&Usage::samplers, "samplers"},
    {&Usage::loop_depth, "nested loops"},
    {&Usage::lookups, "texture instructions"},
    {&Usage::alu, "ALU instructions"},
    {&Usage::instructions, "instructions"},
    {&Usage::constants, "constants and immediates"},
    {&Usage::indirections, "texture indirections"},
    {&Usage::temporaries, "temporaries"},
};

// What the driver makes of one instruction.
struct Cost {
    uint8_t alu = 0;
    uint8_t lookups = 0;
    uint8_t new_phases = 0; // texture indirections that begin here
    uint8_t spare_temporaries = 0;
};

class OpcodeSet {
public:
    OpcodeSet(std::initializer_list<Opcode> opcodes = {}) {
        for (const Opcode opcode : opcodes)
            bits_[unsigned(opcode)] = true;
    }
    static OpcodeSet all() {
        OpcodeSet set;
        set.bits_.set();
        return set;
    }

    bool has(Opcode opcode) const { return bits_[unsigned(opcode)]; }
    OpcodeSet operator|(OpcodeSet other) const {
        other.bits_ |= bits_;
        return other;
    }

private:
    std::bitset<opcode_count> bits_;
};

// One stage of one driver.
struct Limits {
    const char* chip = "";
    Usage most;
    OpcodeSet opcodes = OpcodeSet::all();
    bool indexed_constants = true;
    // Indexed temporaries and samplers, several constant buffers, texel offsets, and every kind of texture.
    bool modern_operands = true;
    // Whether lookups come in a few blocks, and read their coordinates unswizzled from inputs and temporaries.
    bool lookups_in_phases = false;
    // A cost for each instruction. If null, each is one hardware instruction.
    std::vector<Cost> (*count)(const Program& program) = nullptr;

    bool has(Opcode opcode) const { return opcodes.has(opcode); }
    bool has_integers() const { return has(Opcode::UADD); }
    bool has_branches() const { return has(Opcode::IF); }
};

struct Driver {
    const char* name;
    const char* hardware;
    std::array<std::optional<Limits>, stage_count> stages;

    // A stage that the driver lacks is ErrorKind::Unsupported.
    const Limits& limits(Stage stage) const;
};

struct Refusal {
    ErrorKind kind; // Unsupported or Limit
    std::string message;
    SourceLine line; // of the first instruction that does not fit
};

struct Measurement {
    Usage usage;
    std::optional<Refusal> refusal;
};

// Linear in the program.
Measurement measure(const Program& program, const Limits& limits);

} // namespace tepui::tgsi
