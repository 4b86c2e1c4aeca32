// What a back end gives to the shared pipeline (api/compile.cpp). There is one class for each family, and one object
// for each chip. It keeps no state between compiles, so many threads may use it at once.
#pragma once

#include <span>
#include <vector>

#include "compiler/chip.h"
#include "compiler/compiled.h"
#include "compiler/nir/optimization/optimize.h"
#include "compiler/options.h"

namespace tepui {

class Backend {
public:
    explicit Backend(const Chip& chip) : chip_(chip) {}
    virtual ~Backend() = default;

    const Chip& chip() const { return chip_; }
    const char* name() const { return chip_.name; }

    // How the shared passes should shape a stage for this chip.
    virtual nir::Tuning tuning(Stage stage, const CompileOptions& options) const = 0;

    // Takes one compute stage, or graphics stages in pipeline order; a graphics stage may also come alone. The chip has
    // each of them, and their interfaces are within its limits. The interfaces are published afterwards, with whatever
    // this changed in them.
    virtual std::vector<CompiledShader> compile(std::span<nir::Shader> stages, const VariantKey& key,
                                                const CompileOptions& options) const = 0;

private:
    const Chip& chip_;
};

} // namespace tepui
