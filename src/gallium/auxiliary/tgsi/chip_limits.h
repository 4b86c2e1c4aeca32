// What a Gallium driver can take, and how much of that a program uses. The translator and the interpreter both check.
#pragma once

#include <bitset>
#include <initializer_list>
#include <optional>

#include "gallium/auxiliary/tgsi/program.h"
#include "util/error.h"

namespace tepui::tgsi {

inline constexpr uint32_t unlimited = ~0U;
inline constexpr uint32_t texture_coordinate_sets = 8;

// The amounts used, or allowed.
struct Usage {
    uint32_t temporaries = unlimited;
    uint32_t alu = unlimited; // hardware instructions, after the driver's own lowering
    uint32_t lookups = unlimited; // kills included
    uint32_t instructions = unlimited; // both together
    uint32_t indirections = unlimited;
    uint32_t constants = unlimited; // vec4s of the first buffer, and immediates
    uint32_t inputs = unlimited;
    uint32_t generic_inputs = unlimited; // the inputs of a fragment shader that take a set of texture coordinates
    uint32_t outputs = unlimited; // colour targets up to the last that is written, or varyings
    uint32_t samplers = unlimited;
    uint32_t buffers = unlimited; // uniform buffers, storage buffers and images
    uint32_t loops = unlimited;
    uint32_t loop_depth = unlimited;
    uint32_t branch_depth = unlimited;
    uint32_t scratch_registers = unlimited; // that the driver needs within one instruction
};

struct Budget {
    uint32_t Usage::*amount;
    const char* unit;
};

// A refusal names the first that is exceeded, so those that no reordering can change come first.
inline constexpr Budget budgets[] = {
    {&Usage::inputs, "inputs"},
    {&Usage::generic_inputs, "generic inputs"},
    {&Usage::outputs, "outputs"},
    {&Usage::samplers, "samplers"},
    {&Usage::buffers, "buffers or images"},
    {&Usage::loops, "loops"},
    {&Usage::loop_depth, "nested loops"},
    {&Usage::branch_depth, "nested branches"},
    {&Usage::scratch_registers, "scratch registers"},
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
    uint8_t constants = 0; // that the driver adds for its own state
    uint8_t scratch_registers = 0;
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
    OpcodeSet operator-(OpcodeSet other) const {
        other.bits_ = bits_ & ~other.bits_;
        return other;
    }

private:
    std::bitset<opcode_count> bits_;
};

struct Refusal {
    ErrorKind kind; // Unsupported or Limit
    std::string message;
    SourceLine line; // of the first instruction that does not fit
};

// How a driver provides a source's absolute value.
enum class Absolute : uint8_t { Free, ByInstruction, Missing };
// What SIN and COS take: any angle in radians, radians from -pi to pi, or turns from 0 to 1.
enum class Angles : uint8_t { Any, OnePeriod, Turns };

// The interpolators of a chip from before Direct3D 10: sets of texture coordinates, and two colours. Only a colour can
// be flat or two-sided, and it is so by the rasteriser's state.
struct Interpolators {
    std::array<uint8_t, 2> color_channels{4, 4};
    bool clamp_colors = true;
    bool has_face = false;
    bool spare_colors_take_generics = false;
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
    bool shadow_targets = true;
    bool copies_1d_coordinates = false; // to make a 2D lookup of them
    Absolute absolute = Absolute::Free;
    bool saturate = true;
    bool selects_three_temporaries = true; // whether CMP can read that many different ones
    bool zero_products = false; // zero times infinity or NaN is zero
    bool presubtracts = false; // 1 - x and 1 - 2x are free on the way into an instruction
    bool branches_on_comparisons = false; // the driver folds an SLT, SGE, SEQ or SNE into the IF that follows it
    bool reuses_temporaries = true; // if not, each value has its own, which leaves the driver's compiler a free hand
    bool becomes_glsl = false; // virglrenderer reads it, and gets some valid operands wrong
    bool partial_barriers = true; // MEMBAR may order some kinds of memory and not others
    uint32_t address_offset = unlimited; // the most that may be added to an address register to pick a constant
    uint32_t merge_reach = unlimited; // how many instructions an operation may move up, to merge with another
    Angles angles = Angles::Any;
    uint32_t loop_turns = unlimited; // the hardware leaves a loop after so many
    uint32_t branch_stack = unlimited; // the translator keeps within this depth, where the loops leave room
    std::optional<Interpolators> interpolators; // of a fragment stage
    // The driver's own rules: names the first instruction that breaks one.
    std::optional<Refusal> (*check)(const Program& program) = nullptr;
    // Steers a finished program round faults of the driver.
    void (*work_around)(Program& program) = nullptr;
    // A cost for each instruction. If null, each is one hardware instruction.
    std::vector<Cost> (*count)(const Program& program) = nullptr;

    bool has(Opcode opcode) const { return opcodes.has(opcode); }
    bool has_integers() const { return has(Opcode::UADD); }
    bool has_branches() const { return has(Opcode::IF); }
    // The refusal "CHIP STAGE shaders have no FEATURE".
    Refusal lacks(Stage stage, std::string_view feature, SourceLine line) const;
};

inline bool are_three_temporaries(const Register& a, const Register& b, const Register& c) {
    return a.file == File::Temporary && b.file == a.file && c.file == a.file && a != b && a != c && b != c;
}

struct Driver {
    const char* name;
    const char* hardware;
    std::array<std::optional<Limits>, stage_count> stages;

    // A stage that the driver lacks is ErrorKind::Unsupported.
    const Limits& limits(Stage stage) const;
};

struct Measurement {
    Usage usage;
    std::optional<Refusal> refusal;
};

// The first instruction, declaration or property that the driver has no support for. In chip_features.cpp.
std::optional<Refusal> find_missing_feature(const Program& program, const Limits& limits);

// Checks features, amounts and the driver's own rules. Linear in the program.
Measurement measure(const Program& program, const Limits& limits);

} // namespace tepui::tgsi
