// Runs TGSI for up to 64 invocations in step, a channel of all lanes at a time.
//
// It is strict. A channel that nothing wrote is undefined in that lane, and so is whatever is computed from it. Such a
// value in a branch, an address or a store is a fault, and so is an access outside a buffer; helper lanes are excused.
// So are an angle outside the range that the chip takes, and a loop with more turns than it counts. An indexed register
// or a constant out of range reads as zero.
//
// A tessellation control shader runs one patch at a time, and its invocations share their outputs: those of vertex n
// lie in lane n, and those of the patch in lane 0.
#pragma once

#include <span>

#include "gallium/auxiliary/tgsi/chip_limits.h"
#include "runtime/counters.h"
#include "runtime/texture.h"

namespace tepui::tgsi {

inline constexpr unsigned max_lanes = 64;
using LaneMask = uint64_t;

// One channel of one register.
struct Lanes {
    std::array<uint32_t, max_lanes> words;
    LaneMask undefined;
};

// A program that its driver accepts, with what the machine looks up as it runs.
struct Executable {
    // Throws if the program is past the limits.
    Executable(Program parsed, const Limits& chip);

    Program program;
    Limits limits;
    std::vector<uint32_t> partner;
    std::vector<std::array<uint8_t, 5>> positions_read;
    std::array<uint32_t, file_count> file_sizes{};
    std::vector<std::pair<uint32_t, uint32_t>> arrays; // the first and last temporary, by the array's number
    uint32_t input_vertices = 1;
};

struct BufferRange {
    uint64_t address = 0;
    uint32_t size = 0;
};

struct TextureUnit {
    runtime::Texture texture;
    runtime::Sampler sampler;
};

struct Bindings {
    runtime::Memory* memory = nullptr;
    runtime::Counters* counters = nullptr;
    std::vector<std::span<const uint8_t>> constants;
    std::vector<TextureUnit> samplers;
    std::vector<runtime::Texture> images;
    std::vector<BufferRange> buffers;
    BufferRange shared;
};

// The fixed-function side of the instructions that need one. By default each is a fault.
class Host {
public:
    virtual ~Host() = default;
    virtual void emit_vertex(LaneMask lanes, uint32_t stream);
    virtual void end_primitive(LaneMask lanes, uint32_t stream);
    // An input's four channels, as one of the INTERP opcodes gives them. `where` is x and y of its second source.
    virtual runtime::Texel interpolate(Opcode opcode, uint32_t input, unsigned lane, std::array<uint32_t, 2> where);
    // What the colour target of an output holds under the lane.
    virtual runtime::Texel stored_color(uint32_t output, unsigned lane);
};

class Machine {
public:
    Machine(const Executable& executable, const Bindings& bindings, Host& host);

    // Starts again with every temporary and output undefined. Fragment lanes come in quads.
    void start(unsigned lanes, LaneMask helpers = 0);
    // Returns false at a BARRIER, after which it may be called again, and true at END.
    bool run();

    // Inputs and system values are set from outside, and outputs read.
    Lanes& channel(File file, uint32_t index, unsigned channel, uint32_t vertex = 0) {
        return files_[unsigned(file)][(size_t{vertex} * executable_.file_sizes[unsigned(file)] + index) * 4 + channel];
    }
    // The lanes that are neither helpers nor killed.
    LaneMask alive() const { return all_ & ~helpers_; }
    uint32_t position() const { return next_; }

private:
    struct Frame {
        LaneMask waiting; // lanes that go on after the construct
        LaneMask other; // in an IF, the lanes of its ELSE; in a loop, those that wait for the next turn
        uint32_t outer_loop;
        uint32_t turns = 0;
    };

    void step(const Instruction& instruction);
    void run_flow(const Instruction& instruction);
    void run_channels(const Instruction& instruction);
    const Lanes& angle_in_radians(const Lanes& angle, Lanes& spare) const;
    void run_dot(const Instruction& instruction);
    void run_wide(const Instruction& instruction);
    void run_derivative(const Instruction& instruction);
    void run_other(const Instruction& instruction);
    void run_fragment_read(const Instruction& instruction);
    void run_texture(const Instruction& instruction);
    void run_lookup(const Instruction& instruction);
    void run_memory(const Instruction& instruction);
    runtime::Texel access_buffer(const Instruction& instruction, const Register& resource, unsigned lane);
    runtime::Texel access_image(const Instruction& instruction, const Register& resource, unsigned lane);
    runtime::Lookup lookup_of_lane(const Instruction& instruction, unsigned lane) const;

    // Points operands_ at the positions of each source that the instruction reads; returns where any is undefined.
    LaneMask fetch_sources(const Instruction& instruction);
    const Lanes& fetch(const Source& source, unsigned position, Type type, Lanes& spare);
    void fetch_indexed(const Source& source, unsigned channel, Lanes& out);
    uint32_t constant_word(uint32_t buffer, uint32_t index, unsigned channel) const;
    // One word of a register. `lanes` is null if an index is out of range.
    struct Element {
        Lanes* lanes = nullptr;
        unsigned lane = 0;
    };
    Element indexed_element(const Register& reg, unsigned channel, unsigned lane);
    bool is_shared(const Register& reg) const {
        return reg.file == File::Output && executable_.program.stage == Stage::TessControl;
    }
    // Whether the lanes may each mean another element.
    bool differs_by_lane(const Register& reg) const {
        return reg.index.indirect() || reg.dimension.indirect() || is_shared(reg);
    }
    // The lanes in which one of the register's addresses is undefined.
    LaneMask undefined_address(const Register& reg);
    uint32_t resolve(Index index, unsigned lane);
    // Stores results_, or its x in every channel.
    void store_results(const Instruction& instruction, bool replicate = false);
    void set_result(unsigned lane, const runtime::Texel& texel);
    void require_defined(LaneMask undefined, const char* use) const;
    uint32_t operand(unsigned source, unsigned position, unsigned lane) const {
        return operands_[source][position] != nullptr ? operands_[source][position]->words[lane] : 0;
    }
    template <typename T>
    const T& bound(const std::vector<T>& table, const Register& reg, unsigned lane);

    const Executable& executable_;
    const Bindings& bindings_;
    Host& host_;
    std::array<std::vector<Lanes>, file_count> files_;
    std::array<std::array<const Lanes*, 4>, 5> operands_{};
    std::array<std::array<Lanes, 4>, 5> spare_;
    std::array<Lanes, 4> results_{};

    unsigned lanes_ = 0;
    LaneMask all_ = 0;
    LaneMask active_ = 0;
    LaneMask helpers_ = 0;
    LaneMask killed_ = 0;
    std::vector<Frame> frames_;
    uint32_t loop_ = 0; // the innermost loop's place in frames_
    uint32_t current_ = 0;
    uint32_t next_ = 0;
    uint64_t steps_ = 0;
};

} // namespace tepui::tgsi
