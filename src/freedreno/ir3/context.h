// What the passes over one shader share.
#pragma once

#include <optional>
#include <unordered_map>

#include "compiler/chip.h"
#include "compiler/compiled.h"
#include "compiler/nir/optimization/optimize.h"
#include "compiler/options.h"
#include "freedreno/ir3/conventions.h"
#include "freedreno/ir3/launch.h"

namespace tepui::ir3 {

// In nir, a geometry shader's strip flags are stored to this location, which that stage has no other use for.
inline constexpr uint32_t vertex_flags_location = location::depth;
// The command processor loads ranges of a buffer in multiples of this, to a place that is aligned likewise.
inline constexpr uint32_t upload_granule_words = 16;

// Allocates the constant file, in words. What the driver has reserved comes first, then ranges (uniforms, then the
// results of the preamble), and last the single words that the driver writes (its parameters, then literals).
class ConstFile {
public:
    ConstFile(ShaderLaunch& launch, const Conventions& conventions);
    // Takes over the layout of a finished shader, whose binning variant runs with the same constants. That variant may
    // find words there but not add any, and writes its own preamble's results over those of the other.
    void share(const ConstFile& finished);

    // The words that a further range may take, if it starts at a multiple of `alignment`.
    uint32_t room(uint32_t alignment) const;
    // Returns the first word of a new range. The single words so far move up behind it.
    uint32_t take_range(uint32_t words, uint32_t alignment);
    uint32_t room_for_preamble() const { return is_shared_ ? preamble_.words : room(4); }
    // The range for the preamble's results. The single words were at its start before.
    ConstRange take_for_preamble(uint32_t words);
    // Finds or adds a single word. Returns nothing if it cannot.
    std::optional<uint32_t> place(ConstWord word);
    uint32_t used_words() const { return launch_.first_const_word + uint32_t(launch_.const_words.size()); }

    std::vector<ConstCopy> copies;

private:
    ShaderLaunch& launch_;
    uint32_t limit_;
    uint32_t most_literals_;
    bool is_shared_ = false;
    ConstRange preamble_;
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
    Context(const Settings& settings, const Conventions& settled, nir::Shader& code);

    Stage stage() const { return shader.stage(); }
    bool is_chained() const { return conventions.next_stage != NextStage::None; }
    bool is_in_control_wave() const {
        return conventions.next_stage == NextStage::TessControl || stage() == Stage::TessControl;
    }
    // In other stages, each invocation is a subgroup of its own. A geometry shader's has several lanes.
    bool has_subgroups() const {
        return stage() == Stage::Compute || (core.has_lane_exchange && stage() != Stage::Geometry);
    }
    // Whether this is a stage that can have double waves. See adreno::result_latency() for what follows from that.
    bool is_wide() const { return stage() == Stage::Fragment || stage() == Stage::Compute; }
    uint32_t lanes() const { return launch.wave_lanes; }
    uint32_t invocations() const {
        return conventions.most_invocations != 0 ? conventions.most_invocations
                                                 : shader.interface.workgroup_invocations();
    }
    uint32_t workgroup_waves() const { return divide_up(invocations(), lanes()); }
    // The waves that must be resident together, because they meet at a barrier.
    uint32_t barrier_waves() const { return shader.ops.has(nir::Op::control_barrier) ? workgroup_waves() : 1; }

    const Conventions& conventions;
    nir::Shader& shader;
    nir::Tuning tuning;
    // Set in a binning variant, which takes its inputs in the same registers as this, the launch of the whole shader.
    const ShaderLaunch* whole = nullptr;
    bool has_float16 = false; // 16-bit floats must be rounded to nearest, unlike mediump
    bool has_subgroup_code = false; // which is made for one width of wave
    bool stores_literals = false; // the preamble does, since the driver uploads none
    bool unnests = false; // see unnest_control_flow()
    ShaderLaunch launch;
    ConstFile consts;
};

// How the shared passes should shape a stage.
nir::Tuning tuning_for(const adreno::Core& core, Stage stage);

} // namespace tepui::ir3
