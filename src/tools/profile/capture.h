// `tepui exec --capture`: a folder with an application's shaders, as files that the other commands take.
#pragma once

#include <span>

#include "tools/profile/programs.h"

namespace tepui::tools {

// The file in such a folder that names the target on which it was made.
inline constexpr const char* capture_target_file = "target.txt";

// Throws unless the folder is empty or can be made.
void check_capture_folder(const std::string& folder);
// Writes all files or none. It leaves out, and says so, the programs that are not valid.
void write_capture(const std::string& folder, std::string_view target, std::span<const AppProgram> programs);

} // namespace tepui::tools
