// The subcommands of `tepui`. Each lives in the folder of its job.
#pragma once

#include "tools/cli/command.h"

namespace tepui::tools {} // namespace tepui::tools
