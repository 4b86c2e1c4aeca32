// What a run under `tepui exec` has left in its shader log: the application's programs, and what each shader cost.
#pragma once

#include <tuple>

#include "tools/profile/programs.h"

namespace tepui::tools {

// Whose a piece of machine code is. All variants of a shader have one owner.
struct CodeOwner {
    std::optional<size_t> program; // in Recording::programs, if the source is known
    std::string title; // otherwise
    bool is_drivers = false;
    std::optional<Stage> stage;
    bool binning = false;

    auto key() const { return std::tuple(program, title, is_drivers, stage ? int(*stage) : -1, binning); }
    bool operator<(const CodeOwner& other) const { return key() < other.key(); }
};

struct VariantRuns {
    uint64_t launches = 0;
    uint64_t cycles = 0;
    uint64_t occupancy = 0; // as the driver ran it, or 0 if that is not known
    std::string unit;
};

struct ShaderRuns {
    CodeOwner owner;
    uint64_t launches = 0;
    uint64_t cycles = 0;
    std::vector<VariantRuns> variants; // the costliest first
    // Other programs with a shader of other source but the very same code, which the GPU cannot tell from this one.
    std::vector<size_t> twins;
};

struct Recording {
    std::vector<AppProgram> programs; // each once
    std::vector<ShaderRuns> shaders; // those that ran, the costliest first
    uint64_t cycles = 0; // their sum

    // `gl_folder` was MESA_SHADER_CAPTURE_PATH.
    Recording(const std::string& log_file, const std::string& gl_folder);
};

} // namespace tepui::tools
