// What Shadertoy or RetroArch would give a shader, so that `tepui run` draws its picture without any option.
#pragma once

#include "tools/run/buffers.h"
#include "tools/run/picture.h"

namespace tepui::tools {

class PlayerInputs {
public:
    // `modules` name the members of the uniform buffers, and `parameters` are those of a .slang file.
    PlayerInputs(std::vector<Module> modules, std::map<std::string, float> parameters)
        : modules_(std::move(modules)), parameters_(std::move(parameters)) {}

    // Binds the textures and uniform buffers that no argument has. Returns the uniforms' values as --uniform takes
    // them.
    std::vector<std::string> supply(const CompiledPipeline& pipeline, const Picture& picture, runtime::Memory& memory,
                                    ArgumentBindings& bindings) const;

private:
    // As "f32:1,2", or empty for zeros.
    std::string value_of(std::string_view name, const Picture& picture) const;
    std::vector<uint8_t> buffer_content(const Resource& buffer, const Picture& picture) const;

    std::vector<Module> modules_;
    std::map<std::string, float> parameters_;
};

} // namespace tepui::tools
