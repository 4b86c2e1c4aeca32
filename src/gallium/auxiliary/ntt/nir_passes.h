// The passes that shape nir for TGSI, and the questions about nir that they share with instruction selection. A pass is
// described at the top of the file of its name, and backend.cpp gives their order.
#pragma once

#include <map>

#include "compiler/compiled.h"
#include "compiler/nir/form/shader.h"
#include "compiler/options.h"
#include "gallium/auxiliary/ntt/launch.h"
#include "gallium/auxiliary/tgsi/chip_limits.h"

namespace tepui::ntt {

// Turns a computed index into selects: of samplers, and of the default block unless the chip can index constants.
// Returns what it found indexed, or null.
const char* lower_indexing(nir::Shader& shader, const tgsi::Limits& limits);

// Does in a fragment shader what the old chips lack: shadow comparisons, and the API's numbering of pixels.
void lower_fragment_state(nir::Shader& shader, const tgsi::Limits& limits);

// One channel of a StateConstant that has no slot yet. A load_driver_constant carries it to lower_bindings().
struct StateWord {
    StateKind kind = StateKind::ShadowComparison;
    unsigned channel = 0;
    uint32_t row = 0;
    uint32_t element = 0;
};
StateWord state_word_of(const nir::Instr& load);

// What lower_bindings() decided.
struct Bindings {
    bool by_driver = false; // that pass did not run; see translate_bound()
    Launch launch;
    std::vector<tgsi::Declaration> declarations; // of the samplers, images and buffers
    uint32_t indexable_constants = 0; // how many vec4s of CONST[0] a computed index may reach
    std::vector<Resource> source_resources; // the table that the pass replaced, to which the launch refers
};
// Gives every uniform, buffer, sampler and image its place in TGSI's files.
Bindings lower_bindings(nir::Shader& shader, const tgsi::Limits& limits);

// Once loops have been unrolled their hints are free, and this one marks those that split_long_loops() must split.
inline constexpr nir::Hint long_loop = nir::Hint::Keep;
void mark_long_loops(nir::Shader& shader, const tgsi::Limits& limits);

// The next four are in fit_varyings.cpp, and are for the chips with tgsi::Interpolators.

// Makes `noperspective` varyings smooth ones, with the same result.
void undo_perspective(nir::Shader& vertex, nir::Shader& fragment);
// Passes the distances in the mask `enabled` as varyings, and discards where one is negative.
void clip_by_discarding(nir::Shader& vertex, nir::Shader& fragment, uint8_t enabled);
// For the locations that are not GENERIC. Both stages use the same.
using Semantics = std::map<uint32_t, std::string>;
// Hands the two colour interpolators to the varyings that need them.
Semantics assign_colors(nir::Shader& vertex, nir::Shader& fragment, const tgsi::Interpolators& interpolators,
                        const VariantKey& key);
// How many of the sets of texture coordinates are left for varyings.
size_t sets_for_varyings(const nir::Shader& fragment);

// Gives each texture coordinate that is made of varyings a location laid out as the lookup reads it.
void place_coordinates(nir::Shader& vertex, nir::Shader& fragment);

// Makes each invocation a subgroup of its own. In lower_operations.cpp.
void lower_subgroups(nir::Shader& shader, const tgsi::Limits& limits);

// Holds each 64-bit value in two channels, and picks TGSI's instructions for the arithmetic on them.
void lower_wide_values(nir::Shader& shader, const tgsi::Limits& limits);

// Expands what the driver has no instruction for, and refuses what TGSI cannot hold.
void lower_operations(nir::Shader& shader, const tgsi::Limits& limits);

// Makes each load of a constant or an input read a whole vec4. Afterwards load_uniform and load_ubo count in vec4s:
// slot() is the register, and the offset source, unless it is absent, is added to it.
void lower_loads(nir::Shader& shader, const tgsi::Limits& limits);
// Before that pass, such a load may have this as its third immediate, to say how far into a vec4 its offset points.
constexpr uint32_t known_start(uint32_t offset) {
    return 16 + offset % 16;
}

// For a chip without integers. Booleans stay, and selection makes them 0.0 and 1.0.
void lower_integers(nir::Shader& shader, const tgsi::Limits& limits, uint32_t constant_data_slot);

// For each instruction, the mask of its components that a side effect depends on.
std::vector<uint8_t> find_needed_channels(const nir::Code& code);

// Drops unneeded components, and splits an operation where that is cheaper than gathering its sources with MOVs.
void split_vectors(nir::Shader& shader, const tgsi::Limits& limits);
// Gives each register that an output is made of its own store, which can then be scheduled as soon as it is ready.
void split_stores(nir::Shader& shader);
// Merges operations of a block that differ only in their sources' swizzles and constants. Returns false if none do.
bool merge_scalars(nir::Shader& shader, const tgsi::Limits& limits);

// Orders each block so that few temporaries are live. In schedule.cpp.
void schedule_for_temporaries(nir::Shader& shader, ScheduleMode mode);

// Throws the error that the stage has no such feature on this chip.
[[noreturn]] void refuse_feature(const nir::Shader& shader, SourceLine line, const tgsi::Limits& limits,
                                 std::string_view feature);
// The line of a loop's first `if`, which tells a reader best which loop is meant.
SourceLine first_test_line(const nir::Code& code, nir::InstrId loop);

// The file of the resource that an instruction names, or File::Null.
tgsi::File resource_file(const nir::Instr& instr);

// A byte offset as a constant plus multiples of other values.
struct SplitOffset {
    struct Term {
        nir::Value value;
        int32_t factor = 0;
    };
    std::vector<Term> terms;
    int32_t bytes = 0;
};
// Fails unless each term of the sum is a constant, or plainly a multiple of `unit`.
std::optional<SplitOffset> split_offset(const nir::Code& code, nir::Value offset, int32_t unit);

// The operations that TGSI has for one channel at a time.
bool is_scalar_operation(nir::Op op);
// Whether the instruction only names a register that an operand can read in place.
bool is_direct_load(const nir::Code& code, const nir::Instr& instr);

// A scalar with the negations and absolute values around it peeled off.
struct Modified {
    nir::Value value;
    bool negate = false;
    bool absolute = false;
};
Modified peel_modifiers(const nir::Code& code, nir::Value scalar);

// The target of a lookup, and the values in each channel of its first two sources. Unused channels are absent.
struct LookupLayout {
    tgsi::Opcode opcode = tgsi::Opcode::TEX;
    tgsi::Target target = tgsi::Target::None;
    std::array<nir::Value, 8> channels;
};
LookupLayout lay_out_lookup(const nir::Shader& shader, const nir::Instr& instr);
tgsi::Target target_of(const Resource& resource, bool shadow);

} // namespace tepui::ntt
