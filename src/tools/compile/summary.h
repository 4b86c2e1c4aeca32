// What `tepui compile` prints about the shaders that it has compiled.
#pragma once

#include "compiler/compiled.h"

namespace tepui::tools {

struct ShaderSummary {
    std::string file;
    CompiledShader shader;
    double compile_ms = 0; // of its whole pipeline
    std::string spec; // in a sweep, the values of --spec
};

struct Refusal {
    std::string file;
    uint32_t line = 0;
    std::string message;
};

std::string summary_table(const std::vector<ShaderSummary>& shaders, const std::string& target);
std::string summary_json(const std::vector<ShaderSummary>& shaders, const std::vector<Refusal>& refusals,
                         const std::string& target);

} // namespace tepui::tools
