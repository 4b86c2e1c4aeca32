// `compile --min-occupancy` and `--no-spills`.
#pragma once

#include "compiler/backend.h"
#include "tools/compile/pipelines.h"

namespace tepui::tools {

struct Gates {
    uint32_t min_occupancy = 0;
    bool no_spills = false;

    void declare(Command& command);
    // An error, at the peak of pressure, for each gate that a shader of `compiled` fails.
    std::vector<Error> check(const Backend& backend, const PipelineSource& source, const CompileOptions& options,
                             const CompiledPipeline& compiled) const;
};

} // namespace tepui::tools
