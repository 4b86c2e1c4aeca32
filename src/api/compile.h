// The way from SPIR-V to code, as steps that can be called one by one:
//
//     read_stages -> optimize_stage -> lower_stages_for_key -> link_stages -> compile_nir
//
// Only the last step reaches a back end. A driver that has done the others in its own way starts there. Each step
// shows its result to CompileOptions::observer, and all are safe to call from many threads at once.
#pragma once

#include <span>
#include <string_view>

#include "compiler/backend.h"

namespace tepui {

// One back end for each chip of this build.
std::span<const Backend* const> backends();
std::string backend_names(); // separated by commas
// Null if this build has no such target.
const Backend* backend_named(std::string_view target);
// The same, but throws a usage Error that lists the targets.
const Backend& find_backend(std::string_view target);

// Takes one compute module, or graphics modules in any order. The other steps take the stages in pipeline order.
std::vector<nir::Shader> read_stages(const Backend& backend, std::span<const Module> modules,
                                     const CompileOptions& options);
void optimize_stage(const Backend& backend, nir::Shader& shader, const CompileOptions& options);
// This adds a tessellation control stage if the evaluation stage follows the vertex stage directly.
void lower_stages_for_key(const Backend& backend, std::vector<nir::Shader>& stages, const VariantKey& key,
                          const CompileOptions& options);
void link_stages(const Backend& backend, std::span<nir::Shader> stages, const CompileOptions& options);

// Those four steps.
std::vector<nir::Shader> prepare_stages(const Backend& backend, std::span<const Module> modules, const VariantKey& key,
                                        const CompileOptions& options);

// Checks the stages against the chip's description, and runs its back end. They must be in nir's strict form, scalar if
// the back end's tuning says so, and each must store its outputs at the locations from which the next one loads them.
// OpenGL's fixed-function state must be code already: here the key's clip planes only enable the distances written.
CompiledPipeline compile_nir(const Backend& backend, std::vector<nir::Shader> stages, const VariantKey& key,
                             const CompileOptions& options);

// Only OpenGL has to enable a clip distance. Elsewhere all that a shader writes apply, unless the key picks some.
VariantKey with_enabled_distances(VariantKey key);

// All the steps.
CompiledPipeline compile(const Backend& backend, std::span<const Module> modules, const VariantKey& key,
                         const CompileOptions& options);

} // namespace tepui
