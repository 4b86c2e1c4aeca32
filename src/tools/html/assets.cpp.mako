#include "tools/html/page.h"
#include "util/error.h"

namespace tepui::tools::html {

std::string_view asset(std::string_view name) {
% for path in inputs:
    if (name == "${path.name}")
        return R"asset(${path.read_text(encoding="utf-8")})asset";
% endfor
    fail_check("the asset is built in", __func__);
}

} // namespace tepui::tools::html
