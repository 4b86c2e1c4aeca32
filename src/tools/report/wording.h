// Words that the reports share.
#pragma once

#include <string>

#include "util/text.h"

namespace tepui::tools {

// "3 shaders" and "1 shader"; also "1 temporary".
inline std::string counted(double count, std::string plural) {
    if (count == 1 && plural.ends_with("ies"))
        plural.replace(plural.size() - 3, 3, "y");
    else if (count == 1 && plural.ends_with('s'))
        plural.pop_back();
    return fmt::format("{:.15g} {}", count, plural);
}

} // namespace tepui::tools
