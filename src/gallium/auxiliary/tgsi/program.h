// A TGSI shader in memory: declarations, immediates and a list of vec4 instructions. The compiler builds one, and the
// parser reads one for the interpreter. It follows TGSI's text form, not Mesa's tokens.
//
// A channel is x, y, z or w of a register. A position is one of the four letters of a swizzle, and selects a channel.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "compiler/source_line.h"
#include "compiler/stage.h"
#include "gallium/auxiliary/tgsi/opcodes.h"

namespace tepui::tgsi {

// Channel: each channel from the same channel of the sources. Scalar and Dot: one result, copied to every channel.
// Wide: one result, in x or in x and y, where that or a source has 64 bits.
enum class Kind : uint8_t { Channel, Scalar, Dot, Wide, Derivative, Texture, Memory, Atomic, Flow, Other };
enum class Type : uint8_t { None, Float, Int, Uint, Wide, Resource };

struct OpcodeInfo {
    const char* name;
    Kind kind;
    uint8_t source_count;
    Type result;
    std::array<Type, 4> sources;
    // For the kinds Channel, Scalar and Wide: one channel of each lane. A 64-bit source takes two entries, and the high
    // words of such a result follow the low ones.
    void (*compute)(const uint32_t* const* sources, uint32_t* result, unsigned lanes);
};

extern const OpcodeInfo opcode_infos[opcode_count];

inline const OpcodeInfo& info(Opcode opcode) {
    return opcode_infos[unsigned(opcode)];
}

enum class File : uint8_t {
    Null,
    Constant,
    Input,
    Output,
    Temporary,
    Sampler,
    Address,
    Immediate,
    SystemValue,
    Image,
    SamplerView,
    Buffer,
    Memory,
    HwAtomic, // atomic counters, by buffer and number
};
inline constexpr unsigned file_count = 14;
inline constexpr uint32_t max_constant_buffers = 64;
inline constexpr uint32_t max_arrays = 1023;

// The kind of texture that a lookup reads.
enum class Target : uint8_t {
    None,
    Buffer,
    D1,
    D2,
    D3,
    Cube,
    Rect,
    Shadow1D,
    Shadow2D,
    ShadowRect,
    Array1D,
    Array2D,
    ShadowArray1D,
    ShadowArray2D,
    ShadowCube,
    Multisample2D,
    MultisampleArray2D,
    CubeArray,
    ShadowCubeArray,
};
inline constexpr unsigned target_count = 19;

struct TargetInfo {
    const char* name;
    uint8_t axes;
    bool arrayed; // the layer follows the axes
    // The channel of the coordinate that holds a shadow lookup's reference. 4: x of the second source. 0: none.
    uint8_t reference;
    bool modern = false; // it needs Limits::modern_operands

    unsigned coordinates() const { return axes + (arrayed ? 1 : 0); }
};
const TargetInfo& info(Target target);

// The number of a register in its file, plus x of an address register if there is one.
struct Index {
    int32_t base = 0;
    int8_t address = -1;

    bool indirect() const { return address >= 0; }
    bool operator==(const Index&) const = default;
};

struct Register {
    File file = File::Null;
    bool has_dimension = false;
    uint16_t array = 0; // the declared array that an indirect index stays within
    Index index;
    Index dimension; // the buffer, or the vertex of a primitive or patch
    bool addressable = false; // an output that is read or indexed like memory, and that allocation leaves alone

    bool operator==(const Register&) const = default;
};

inline Register direct_register(File file, uint32_t index) {
    return {file, false, 0, {int32_t(index)}};
}

using Swizzle = std::array<uint8_t, 4>;
inline constexpr Swizzle identity_swizzle{0, 1, 2, 3};
inline constexpr uint8_t all_channels = 0xf;

struct Source : Register {
    Swizzle swizzle = identity_swizzle;
    bool negate = false;
    bool absolute = false;

    // The register's channels that these positions of the swizzle select.
    uint8_t channels(uint8_t positions) const;
    // Whether these positions read their own channels, unmodified.
    bool is_plain(uint8_t positions) const;
};

struct Destination : Register {
    uint8_t mask = 0;
};

// A texture instruction's texel offset follows the sources that its opcode can have.
inline constexpr unsigned offset_source = 4;

struct Instruction {
    Opcode opcode = Opcode::NOP;
    bool saturate = false;
    bool precise = false;
    Target target = Target::None;
    Destination destination;
    std::array<Source, 5> sources; // File::Null if absent
    SourceLine line;
    bool coherent = false; // an access that other invocations may race with

    const OpcodeInfo& info() const { return tgsi::info(opcode); }
    // The positions of a source's swizzle that it reads.
    uint8_t positions_read(unsigned source) const;
    uint8_t channels_read(unsigned source) const { return sources[source].channels(positions_read(source)); }
    // Whether destination channel c comes from position c of the swizzles.
    bool is_channelwise() const { return info().kind == Kind::Channel || info().kind == Kind::Derivative; }
    bool is_kill() const { return opcode == Opcode::KILL_IF || opcode == Opcode::KILL; }
    // The old chips kill in the texture unit too, so a kill counts as a lookup there.
    bool uses_texture_unit() const { return info().kind == Kind::Texture || is_kill(); }
};

struct Declaration {
    File file = File::Null;
    uint32_t first = 0;
    uint32_t last = 0;
    uint32_t dimension = 0; // the constant buffer
    uint8_t mask = all_channels;
    uint16_t array = 0;
    // What follows the register, between commas: {"GENERIC[2]", "PERSPECTIVE"}, or {"2D", "FLOAT"}.
    std::vector<std::string> words;

    // The first word, without and with its index.
    std::string semantic() const;
    uint32_t semantic_index() const;
    bool has_word(const char* word) const;
};

struct Property {
    std::string name;
    std::string value;
};

using Immediate = std::array<uint32_t, 4>;

struct Program {
    Stage stage = Stage::Vertex;
    std::vector<Property> properties;
    std::vector<Declaration> declarations;
    std::vector<Immediate> immediates;
    std::vector<Instruction> instructions;

    // One more than the highest index declared.
    uint32_t file_size(File file, uint32_t dimension = 0) const;
    const Declaration* declaration(File file, uint32_t index) const;
    // Whether those registers exist once for each vertex of a primitive or patch, and so take a second index.
    bool is_per_vertex(const Declaration& entry) const;
    // Declares further temporaries, if there are fewer than `count`. Declarations that are sorted by file stay so.
    void declare_temporaries(uint32_t count);
    // Empty if it is absent.
    std::string property(const char* name) const;
};

// For each IF, its ELSE or ENDIF; for ELSE, its ENDIF; BGNLOOP and ENDLOOP name each other; BRK and CONT name their
// ENDLOOP. Flow that does not nest is an error, placed at the instruction's line.
std::vector<uint32_t> match_flow(const std::vector<Instruction>& instructions);

} // namespace tepui::tgsi
