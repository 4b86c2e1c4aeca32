// What a back end gives to the shared pipeline (api/compile.cpp). Shared code never asks which target it serves.
#pragma once

#include <span>
#include <vector>

#include "compiler/compiled.h"
#include "compiler/nir/optimization/optimize.h"
#include "compiler/options.h"

namespace tepui {

class Backend {
public:
    virtual ~Backend() = default;

    virtual const char* name() const = 0; // as given to --target
    virtual const char* hardware() const = 0; // a few words for --help
    virtual bool has_stage(Stage) const { return true; }
    // Whether the hardware would let an access run past its buffer, so that robust access needs checks in the code.
    virtual bool needs_bounds_checks() const { return false; }
    // How the shared passes should shape a stage for this target.
    virtual nir::Tuning tuning(Stage stage, const CompileOptions& options) const = 0;

    // Takes one compute stage, or graphics stages in pipeline order, optimised and linked. A graphics stage may also
    // come alone. The stages' interfaces are published afterwards, with whatever this changed in them.
    virtual std::vector<CompiledShader> compile(std::span<nir::Shader> stages, const VariantKey& key,
                                                const CompileOptions& options) const = 0;
};

} // namespace tepui
