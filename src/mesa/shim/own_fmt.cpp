// The preloaded library's own copy of fmt. The system's would bring the system's libstdc++ into every program ahead of
// the program's own, and one that ships a newer libstdc++, as conda-forge's do, would no longer start.
#include <fmt/format.h>

namespace tepui::shim {

// This file is compiled with FMT_HEADER_ONLY, so naming the function puts its code here for the other files to link.
[[gnu::used]] std::string (*const own_vformat)(fmt::string_view, fmt::format_args) = fmt::vformat;

} // namespace tepui::shim
