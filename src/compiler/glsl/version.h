// GLSL's versions, and the features that glslang takes only at a later version than a shader may use them in.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace tepui::glsl {

enum class Rules : uint8_t { Vulkan, OpenGl };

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

// glslang does not know the names of these, but has their features.
inline constexpr std::string_view added_desktop_extensions[] = {"GL_ARB_arrays_of_arrays",
                                                                "GL_ARB_texture_query_levels"};
inline constexpr std::string_view added_es_extension = "GL_NV_image_formats";
bool is_added_extension(std::string_view name);

// If glslang's `complaint` is about a feature that the shader may use, the desktop version at which glslang has it, and
// otherwise 0. Of several, it is the first after `tried`, or else the last.
unsigned version_with_feature(std::string_view complaint, const Version& own, const Extensions& enabled,
                              unsigned tried);

} // namespace tepui::glsl
