// From the user's shader files to SPIR-V modules.
#pragma once

#include "compiler/features.h"
#include "compiler/options.h"
#include "tools/cli/command.h"
#include "tools/test/cases.h"

namespace tepui::tools {

bool is_spirv_file(const std::string& path);
// Whether load() takes the file for a whole shader. That depends on its name, and for a few names on its text.
bool is_shader_file(const std::string& path);

// -D, -I, --descriptors, --entry, --spec, --stage and --target-env, and the state that the shaders are compiled for.
struct SourceArguments {
    std::vector<std::string> defines;
    std::vector<std::string> include_dirs;
    std::vector<std::string> specializations;
    std::vector<std::string> descriptor_counts;
    std::string entry;
    std::string stage;
    std::string target_env;
    VariantKey stated_key; // but for the size of the patches, which key() checks and adds
    uint32_t patch_vertices = 0;
    FeatureSet features = FeatureSet::all(); // GLSL has the macros of the extensions that these allow

    void declare(Command& command);
    VariantKey key() const;
    // The same, without the features that this target lacks.
    SourceArguments for_target(std::string_view target) const;

    // The module of a SPIR-V or GLSL file, or those of a file with several stages.
    // `included` gains what #include read.
    std::vector<Module> load(const std::string& path, std::vector<std::string>* included = nullptr) const;
    // Gives the modules of one pipeline the values of --spec. A value that none of them has a constant for is an error.
    void specialize(std::vector<Module>& modules) const;
};

} // namespace tepui::tools
