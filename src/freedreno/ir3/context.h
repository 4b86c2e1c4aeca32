// What the passes over one shader share.
#pragma once

#include <optional>
#include <unordered_map>

#include "compiler/chip.h"
#include "compiler/compiled.h"
#include "compiler/nir/optimization/optimize.h"
#include "compiler/options.h"
#include "freedreno/ir3/launch.h"
#include "freedreno/isa/core.h"

namespace tepui::ir3 {

// In nir, a geometry shader's strip flags are stored to this location, which that stage has no other use for.
inline constexpr uint32_t vertex_flags_location = location::depth;

// Allocates the constant file, in words. Ranges come first (uploaded uniforms, then the results of the preamble), and
// after them the single words that the driver writes (its parameters, then literals).
class ConstFile {
public:
    ConstFile(ShaderLaunch& launch, uint32_t vec4s) : launch_(launch), limit_(4 * vec4s) {}

    // The words that further ranges may take.
    uint32_t room() const;
    // Returns the first word of a new range. The single words so far move up by its size, rounded up to a vec4.
    uint32_t take_range(uint32_t words);
    // Finds or adds a single word. Returns nothing if the file is full.
    std::optional<uint32_t> place(ConstWord word);
    uint32_t used_words() const { return launch_.first_const_word + uint32_t(launch_.const_words.size()); }

private:
    ShaderLaunch& launch_;
    uint32_t limit_;
    std::unordered_map<uint64_t, uint32_t> placed_; // positions in ShaderLaunch::const_words
};

// What is the same for all shaders of a pipeline.
struct Settings {
    const Chip& chip;
    const adreno::Core& core;
    const VariantKey& key;
    const CompileOptions& options;
};

// One shader on its way through the back end. The passes fill in `launch` as they decide things.
struct Context : Settings {
    // The shader may use `const_vec4s` of the constant file.
    Context(const Settings& settings, nir::Shader& code, uint32_t const_vec4s);

    Stage stage() const { return shader.stage(); }
    // Whether this is a vertex shader that hands its wave on to a geometry shader.
    bool is_chained() const { return stage() == Stage::Vertex && launch.vertex_stride != 0; }
    // Whether this is a stage that can have double waves. See adreno::result_latency() for what follows from that.
    bool is_wide() const { return stage() == Stage::Fragment || stage() == Stage::Compute; }
    uint32_t lanes() const { return launch.wave_lanes; }
    uint32_t workgroup_waves() const { return divide_up(shader.interface.workgroup_invocations(), lanes()); }
    // The waves that must be resident together, because they meet at a barrier.
    uint32_t barrier_waves() const { return shader.ops.has(nir::Op::control_barrier) ? workgroup_waves() : 1; }

    nir::Shader& shader;
    nir::Tuning tuning;
    bool binning = false; // the variant of a vertex shader that is cut down to its position
    uint32_t primitive_vertices = 0; // the vertices that the geometry stage reads, if there is one
    bool has_float16 = false; // the source declares 16-bit floats, which must be rounded to nearest, unlike mediump
    bool unnests = false; // see unnest_control_flow()
    ShaderLaunch launch;
    ConstFile consts;
};

// How the shared passes should shape a stage.
nir::Tuning tuning_for(Stage stage);
// Takes the shader through every pass.
CompiledShader compile_shader(Context& context);

} // namespace tepui::ir3
