// The whole way from SPIR-V to code. Safe to call from many threads at once.
#pragma once

#include <span>
#include <string_view>

#include "compiler/backend.h"

namespace tepui {

// The back ends in this build.
std::span<const Backend* const> backends();
std::string backend_names(); // separated by commas
// Null if this build has no such target.
const Backend* backend_named(std::string_view target);
// The same, but throws a usage Error that lists the targets.
const Backend& find_backend(std::string_view target);

// Reads, optimises and links one compute module, or graphics modules in any order.
std::vector<nir::Shader> prepare_stages(const Backend& backend, std::span<const Module> modules, const VariantKey& key,
                                        const CompileOptions& options);

// Compiles what prepare_stages() gives, or nir from elsewhere in the same state: optimised, linked and lowered for the
// key.
CompiledPipeline compile_nir(const Backend& backend, std::vector<nir::Shader> stages, const VariantKey& key,
                             const CompileOptions& options);

// Both steps.
CompiledPipeline compile(const Backend& backend, std::span<const Module> modules, const VariantKey& key,
                         const CompileOptions& options);

} // namespace tepui
