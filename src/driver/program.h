// A pipeline that is ready to run: its compiled form and the executor of its target.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "compiler/options.h"
#include "driver/executor.h"

namespace tepui::nir {
struct Shader;
}

namespace tepui::driver {

// The reference interpreter's name as a target.
inline constexpr std::string_view nir_target = "nir";
// The same on what the SPIR-V reader built, with no optimising and no linking: varyings need explicit locations.
inline constexpr std::string_view unoptimized_nir_target = "nir-unoptimized";

// Throws a usage Error, which lists the targets, unless this build can run code for `target`.
void check_runnable(std::string_view target);

// Must be destroyed before the Memory that it was launched with.
class Program {
public:
    Program(std::string_view target, std::span<const Module> modules, const VariantKey& key,
            const CompileOptions& options);
    // Code that was compiled earlier.
    explicit Program(CompiledPipeline pipeline);
    // Stages for the reference interpreter, in pipeline order. They need not be optimised.
    explicit Program(std::vector<nir::Shader> stages);

    const CompiledPipeline& pipeline() const { return *pipeline_; }
    Executor& executor() const { return *executor_; }

private:
    std::unique_ptr<CompiledPipeline> pipeline_;
    std::unique_ptr<Executor> executor_;
};

} // namespace tepui::driver
