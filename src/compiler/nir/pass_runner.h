// The PassRunner for a shader's nir.
#pragma once

#include "compiler/nir/form/text.h"
#include "compiler/nir/passes.h"
#include "compiler/pass_runner.h"

namespace tepui::nir {

// Passes leave dead instructions behind for the next one to drop. They would only clutter the text.
struct PrintLiveCode {
    const Shader& shader;

    std::string operator()() const {
        Shader copy = shader;
        remove_dead_code(copy);
        return print(copy);
    }
};

class Passes : public PassRunner<PrintLiveCode> {
public:
    Passes(const CompileOptions& options, const Shader& shader) : PassRunner(options, shader.stage(), {shader}) {}
};

} // namespace tepui::nir
