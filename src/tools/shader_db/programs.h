// Mesa's statistics for the programs under some paths, as `shader-db` prints them and `report` compares them.
#pragma once

#include "compiler/backend.h"
#include "tools/workers/pool.h"

namespace tepui::tools {

// Takes .shader_test files and SPIR-V, and folders of both. `take` gets each program's lines in the order of the paths.
// Those that do not compile are reported on stderr, and make the result false.
bool gather_statistics(const Backend& backend, const std::vector<std::string>& paths, const CompileOptions& options,
                       const PoolOptions& pool, const std::function<void(const std::string&)>& take);

} // namespace tepui::tools
