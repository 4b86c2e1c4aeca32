// One for each back end. The names that they give out are public: add to them, and never rename or remove one.
// docs/v3d.md, adreno.md, amd.md and tgsi.md list them.
#pragma once

#include "api/launch_description.h"
#include "util/archive.h"

namespace tepui {

LaunchDescription describe_v3d_launch(const CompiledShader& shader);
LaunchDescription describe_adreno_launch(const CompiledShader& shader);
LaunchDescription describe_rdna_launch(const CompiledShader& shader);
LaunchDescription describe_tgsi_launch(const CompiledShader& shader);

} // namespace tepui
