// nir's text form (docs/nir.md). What prints parses back to the same code.
#pragma once

#include <string>
#include <string_view>

#include "compiler/nir/form/shader.h"

namespace tepui::nir {

struct PrintOptions {
    bool names = true;
    bool lines = false;
};

std::string print(const Shader& shader, const PrintOptions& options = {});
// The result is validated. Errors carry the line.
Shader parse(std::string_view text);

} // namespace tepui::nir
