// What the passes over one shader share.
#pragma once

#include <optional>
#include <unordered_map>

#include "compiler/nir/optimization/optimize.h"
#include "compiler/options.h"
#include "freedreno/ir3/launch.h"
#include "freedreno/isa/instruction.h"
#include "util/bits.h"

namespace tepui::ir3 {

// The location of a geometry shader's strip flags, among its outputs.
inline constexpr uint32_t vertex_flags_location = location::count;

// Hands out the constant file from the bottom: uploads, then the preamble's results, then single words.
class ConstFile {
public:
    ConstFile(ShaderLaunch& launch, uint32_t vec4s) : launch_(launch), limit_(4 * vec4s) {}

    // The words left for ranges, once some are set aside for single ones.
    uint32_t room() const;
    uint32_t take_range(uint32_t words);
    std::optional<uint32_t> find(ConstWord word) const;
    // Nothing if the file is full, which is never so for the driver's words.
    std::optional<uint32_t> place(ConstWord word);
    uint32_t used_words() const { return launch_.first_const_word + uint32_t(launch_.const_words.size()); }

private:
    ShaderLaunch& launch_;
    uint32_t limit_;
    std::unordered_map<uint64_t, uint32_t> placed_;
};

struct Context {
    Context(nir::Shader& code, const nir::Tuning& shape, const VariantKey& variant, const CompileOptions& settings,
            uint32_t const_vec4s)
        : shader(code), tuning(shape), key(variant), options(settings), consts(launch, const_vec4s) {
        const bool needs_double =
            code.interface.workgroup_invocations() > adreno::max_waves * adreno::single_wave_lanes;
        launch.wave_lanes =
            stage() == Stage::Fragment || needs_double ? adreno::double_wave_lanes : adreno::single_wave_lanes;
    }

    Stage stage() const { return shader.stage(); }
    bool is_chained() const { return stage() == Stage::Vertex && launch.vertex_stride != 0; }
    // Fragment and compute shaders; see adreno::result_latency().
    bool is_wide() const { return stage() == Stage::Fragment || stage() == Stage::Compute; }
    uint32_t lanes() const { return launch.wave_lanes; }
    // The waves that must be resident together, because they meet at a barrier.
    uint32_t barrier_waves() const {
        return shader.ops.has(nir::Op::control_barrier) ? divide_up(shader.interface.workgroup_invocations(), lanes())
                                                        : 1;
    }

    nir::Shader& shader;
    const nir::Tuning& tuning;
    const VariantKey& key;
    const CompileOptions& options;
    uint32_t primitive_vertices = 0; // that a geometry stage reads
    bool has_float16 = false; // besides mediump values, whose rounding is free
    bool unnests = false; // see unnest_control_flow()
    ShaderLaunch launch;
    ConstFile consts;
};

} // namespace tepui::ir3
