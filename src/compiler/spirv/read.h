// Reads SPIR-V 1.0 to 1.6 into nir. The reader checks its input as it goes: any module gives either a shader or an
// Error that names the cause, with the word offset and the source line. docs/inputs.md lists what it takes.
#pragma once

#include <string>
#include <vector>

#include "compiler/nir/optimization/optimize.h"
#include "compiler/options.h"

namespace tepui::spirv {

inline constexpr uint32_t max_module_words = 1U << 24;
inline constexpr uint32_t max_id_bound = (1U << 22) - 1;
inline constexpr uint32_t max_type_depth = 64;
inline constexpr uint32_t max_nesting = 2048; // control flow and calls together
inline constexpr uint32_t max_value_parts = 1U << 18; // scalars and vectors in one value or private variable
inline constexpr uint32_t max_type_bytes = 1U << 30;
inline constexpr uint32_t max_descriptors = 1U << 16; // in one array
inline constexpr uint32_t max_workgroup_invocations = 1U << 14;
// Instructions read, with every call inlined, plus the parts of the composite values that they move.
inline constexpr uint32_t max_steps = 1U << 21;

// The shader is in the form that nir::optimize() takes. What depends on draw state is left open, for
// link::settle_key_uses().
// Without `simplify` the builder neither folds nor applies a rule, which makes the shader a reference for both.
// A `log` becomes the shader's, and its SourceTrace gets the calls that are inlined.
nir::Shader read(const Module& module, const nir::Tuning& tuning = {}, bool simplify = true,
                 std::shared_ptr<DecisionLog> log = {});

// The stage of the module's chosen entry point.
Stage stage_of(const Module& module);

struct EntryPointInfo {
    std::string name;
    std::string model; // SPIR-V's name for its stage
};

struct SpecConstantInfo {
    uint32_t id = 0;
    std::string name;
    BaseType type = BaseType::Uint;
    uint32_t bit_size = 32;
    uint64_t default_bits = 0;
};

struct ModuleInfo {
    uint32_t version = 0; // 0x00010500 for 1.5
    std::vector<EntryPointInfo> entry_points;
    std::vector<std::string> capabilities;
    std::vector<std::optional<ShaderFeature>> features; // for each capability, what a driver must offer for it
    std::vector<std::string> extensions;
    std::vector<SpecConstantInfo> spec_constants; // several can share an id
    bool opengl = false; // made by the OpenGL route
};

// What a module declares, also if read() would refuse it.
ModuleInfo inspect(const Module& module);

struct EmbeddedSource {
    std::string name;
    std::string text;
};

// The source texts that a module carries as debug information.
std::vector<EmbeddedSource> embedded_sources(const Module& module);

// The words of a .spv file, in either byte order.
std::vector<uint32_t> words_from_bytes(std::span<const uint8_t> bytes, const std::string& path);

// Runs SPIRV-Tools' validator on a Vulkan module, if the build has glslang. read() does not depend on it.
void validate(const Module& module);

} // namespace tepui::spirv
