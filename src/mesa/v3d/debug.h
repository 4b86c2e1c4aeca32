// V3D_DEBUG's listings, of tepui's forms of a shader in place of Mesa's.
#pragma once

#include <string>

#include "compiler/compiled.h"
#include "compiler/options.h"
#include "mesa/v3d/request.h"

namespace tepui::mesa {

// `title` names the shader, as in "MESA_SHADER_VERTEX_BIN prog 3/1".

// Adds to the options what shows the shader between passes, and what makes its listing.
void ask_for_listings(const V3dRequest& request, const std::string& title, CompileOptions& options);
// Prints the listing and the statistics, as far as they are asked for.
void print_results(const V3dRequest& request, const std::string& title, const CompiledShader& shader);

} // namespace tepui::mesa
