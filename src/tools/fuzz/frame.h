// What surrounds a generated function `uvec4 work()`: its stage, the other stages, the resources and the commands.
#pragma once

#include "compiler/stage.h"
#include "tools/fuzz/expressions.h"
#include "tools/fuzz/generator.h"

namespace tepui::fuzz {

inline constexpr unsigned window_side = 8;
inline constexpr unsigned counter_count = 4;

// Each invocation has its own `uint id`. With side effects it also has `counters[]` for atomics, its own `results[id]`,
// and its own texel of `cells`.
struct Frame {
    Frame(Random& random, Stage working_stage, const Omissions& omissions = {});

    // The file up to its probes, with a $ in place of the generated functions.
    std::string text(Random& random, const std::string& more_commands) const;
    // The uvec4 expressions that read its resources and inputs. Each $ in them is any uint.
    std::vector<std::string> lookups(Random& random) const;
    uint32_t invocations() const;
    // The words of storage buffer 0.
    uint32_t buffer_words() const;

    Omissions without;
    Stage stage;
    unsigned local_size;
    unsigned varyings; // between the working stage and its neighbour
    bool table_in_block; // never both: piglit cannot set a loose array's elements in a program that has a block
    bool side_effects;
    bool derivatives; // which exclude discards, and the loads of what helper invocations cannot store
    bool es; // only in GLSL ES does mediump mean anything
    bool sized_types; // of 8, 16 and 64 bits
    bool int64; // also without the smaller sizes, as more drivers have it
    bool subgroups;
    std::string more_extensions; // the lines that the seed's resources need
};

} // namespace tepui::fuzz
