// What a failing case leaves behind: its log, its picture, and a command that repeats it.
#pragma once

#include <string>
#include <vector>

#include "tools/test/runner.h"

namespace tepui::tools {

// One line for a POSIX shell.
std::string shell_command(const std::vector<std::string>& words);

// OUTPUT/logs/NAME without its ending, which is ".log" or ".png".
std::string case_file_stem(const std::string& output, const std::string& name);

// Writes the files of a case that failed, and removes those that an earlier run left.
void update_case_files(const std::string& output, const std::string& name, const CaseOutcome& outcome,
                       std::vector<std::string> repeat_command, const std::string& path);

} // namespace tepui::tools
