// ntt: nir to TGSI, for whichever Gallium driver it is given.
#pragma once

#include "compiler/backend.h"
#include "gallium/auxiliary/tgsi/chip_limits.h"

namespace tepui::ntt {

class Backend final : public tepui::Backend {
public:
    explicit Backend(const tgsi::Driver& driver) : driver_(driver) {}

    const char* name() const override { return driver_.name; }
    const char* hardware() const override { return driver_.hardware; }
    bool has_stage(Stage stage) const override { return driver_.stages[unsigned(stage)].has_value(); }
    nir::Tuning tuning(Stage stage, const CompileOptions& options) const override;
    std::vector<CompiledShader> compile(std::span<nir::Shader> stages, const VariantKey& key,
                                        const CompileOptions& options) const override;

private:
    const tgsi::Driver& driver_;
};

} // namespace tepui::ntt
