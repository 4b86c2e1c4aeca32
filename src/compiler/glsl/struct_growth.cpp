#include "compiler/glsl/struct_growth.h"

#include <algorithm>
#include <utility>

namespace tepui::glsl {

void StructGrowthCheck::read(std::string_view token, const Place& place) {
    if (std::exchange(awaits_name_, token == "struct")) {
        open_.push_back({std::string(token)});
        return;
    }
    if (open_.empty())
        return;
    Open& inner = open_.back();
    if (token == "}") {
        const size_t members = members_[inner.name] = inner.members;
        open_.pop_back();
        if (!open_.empty())
            open_.back().members_of_type = members;
    } else if (token == "," || token == ";") {
        if ((inner.members += 1 + inner.members_of_type) > max_struct_members)
            fail_at(place, ErrorKind::Limit, "a structure and those in it have more than the limit of %zu members",
                    max_struct_members);
        inner.members_of_type = token == "," ? inner.members_of_type : 0;
    } else if (const auto known = members_.find(std::string(token)); known != members_.end()) {
        inner.members_of_type = std::max(inner.members_of_type, known->second);
    }
}

} // namespace tepui::glsl
