// tepui's own binding ABI, as one pass over nir. docs/amd.md describes it for driver writers.
#pragma once

#include <map>

#include "amd/compiler/arguments.h"
#include "amd/compiler/launch.h"
#include "amd/compiler/lower.h"
#include "compiler/chip.h"
#include "compiler/nir/form/builder.h"
#include "compiler/options.h"

namespace tepui::rdna {

// The threads of a workgroup, or of an NGG subgroup.
uint32_t group_threads(const Interface& interface, const ShaderLaunch& launch);

// lower_for_selection(), with this ABI's passes before and after it.
void lower_resources(nir::Shader& shader, const VariantKey& key, const CompileOptions& options,
                     const Lowering& lowering = {});

// Takes one shader or the parts of a merged one, with no dead code, and leaves them as arguments.h describes. What the
// driver must supply goes into `launch`.
Arguments lower_abi(std::span<nir::Shader> parts, const Chip& chip, const VariantKey& key, ShaderLaunch& launch);

// The last value that was stored to each component of each output location. One that is absent was never defined.
using OutputChannels = std::array<nir::Value, 4>;
using Outputs = std::map<uint32_t, OutputChannels>;

// Each adds the exports at the end of a shader, and records their layout in `launch`.
void export_vertex(nir::Builder& b, const Outputs& outputs, const Chip& chip, ShaderLaunch& launch);
void export_fragment(nir::Builder& b, const Outputs& outputs, const VariantKey& key, ShaderLaunch& launch);

} // namespace tepui::rdna
