// The frame of the self-contained pages that the command line writes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tepui::tools::html {

// Text as it may stand between tags or in a quoted attribute.
std::string escape(std::string_view text);
// An element with the id "data" that holds the JSON, whatever its strings contain.
std::string data_element(std::string_view json);
// A page with the shared theme and its switch. Its policy lets it load nothing.
std::string page(std::string_view title, std::string_view style, std::string_view body,
                 const std::vector<std::string_view>& scripts = {});

// A file that is built into the program, by its name without folders.
std::string_view asset(std::string_view name);

} // namespace tepui::tools::html
