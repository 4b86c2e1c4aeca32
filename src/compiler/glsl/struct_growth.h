// glslang walks every member of every nested structure, so a few dozen lines of them could take years.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "util/error.h"

namespace tepui::glsl {

inline constexpr size_t max_struct_members = size_t{1} << 18; // with those of its members; an array counts once

class StructGrowthCheck {
public:
    // Takes a source's tokens in order, with macros expanded. Throws ErrorKind::Limit past max_struct_members.
    void read(std::string_view token, const Place& place);

private:
    struct Open {
        std::string name;
        size_t members = 0;
        size_t members_of_type = 0; // in the declaration that is being read
    };

    std::unordered_map<std::string, size_t> members_;
    std::vector<Open> open_;
    bool awaits_name_ = false;
};

} // namespace tepui::glsl
