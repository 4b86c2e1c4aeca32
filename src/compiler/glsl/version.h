// GLSL's versions, and the features that glslang takes only at a later version than a shader may use them in.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace tepui::glsl {

enum class Rules : uint8_t { Vulkan, OpenGl, Hlsl };

struct Version {
    unsigned number = 110;
    std::string profile; // as written: empty, "core", "compatibility" or "es"

    bool is_es() const { return number == 100 || profile == "es"; }
    bool at_least(unsigned desktop, unsigned es) const { return number >= (is_es() ? es : desktop); }
};

using Extensions = std::set<std::string, std::less<>>;

// The #version that a source starts with, after blanks and comments.
std::optional<Version> declared_version(std::string_view text);
// A later desktop version, with all that the earlier ones have.
Version raised_to(unsigned number);
// The version at which glslang has the integer overloads that the extensions add to built-in functions, or 0. Before
// it, glslang converts the arguments to floats without a complaint.
unsigned version_with_overloads(const Version& own, const Extensions& enabled);

// If glslang's `complaint` is about a feature that the shader may use, the desktop version at which glslang has it, and
// otherwise 0. Of several, it is the first after `tried`, or else the last.
unsigned version_with_feature(std::string_view complaint, const Version& own, const Extensions& enabled,
                              unsigned tried);

} // namespace tepui::glsl
