// A comparison as text, Markdown, a page or JSON.
#pragma once

#include <cstddef>
#include <string>

#include "tools/report/comparison.h"

namespace tepui::tools {

// Each list of shaders (helped, HURT, LOST, GAINED) is cut off after `top` entries.
std::string comparison_text(const Comparison& comparison, size_t top);
std::string comparison_markdown(const Comparison& comparison, size_t top);
std::string comparison_html(const Comparison& comparison, size_t top, const std::string& title);
// Lists every shader.
std::string comparison_json(const Comparison& comparison);

} // namespace tepui::tools
