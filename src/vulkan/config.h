// Options for applications and single shaders, from a drirc-style XML file (docs/vulkan.md).
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/counters.h"

namespace tepui::vk {

struct Settings {
    std::string stress;
    std::string dump_dir;
    uint32_t wave_size = 0;
    uint64_t step_limit = runtime::default_step_limit;
    bool validate = false;
    bool trap_undefined = false;
};

// What a setting can depend on. In a rule, an empty member matches anything.
struct ConfigScope {
    std::string target;
    std::string executable;
    std::string application_name;
    std::string shader_hash;
};

class Config {
public:
    Config() = default;
    // A mistake throws an Error that has the path and the line.
    Config(std::string_view xml, const std::string& path);

    // Every option whose scope matches, later ones overriding earlier ones.
    Settings settings_for(const ConfigScope& scope) const;

    struct Rule {
        ConfigScope scope;
        std::string name;
        std::string value;
    };

private:
    std::vector<Rule> rules_;
};

} // namespace tepui::vk
