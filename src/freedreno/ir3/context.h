// What the passes over one shader share.
#pragma once

#include <optional>
#include <unordered_map>

#include "compiler/nir/optimize.h"
#include "compiler/options.h"
#include "freedreno/ir3/launch.h"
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
        : shader(code), tuning(shape), key(variant), options(settings), consts(launch, const_vec4s) {}

    Stage stage() const { return shader.stage(); }
    bool is_chained() const { return stage() == Stage::Vertex && launch.vertex_stride != 0; }
    // Fragment and compute shaders; see adreno::result_latency().
    bool is_wide() const { return stage() >= Stage::Fragment; }

    nir::Shader& shader;
    const nir::Tuning& tuning;
    const VariantKey& key;
    const CompileOptions& options;
    uint32_t primitive_vertices = 0; // that a geometry stage reads
    ShaderLaunch launch;
    ConstFile consts;
};

} // namespace tepui::ir3
