// OpenGL's texture and image units, and the commands that make piglit's test textures.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <tuple>

#include "driver/framebuffer.h"
#include "driver/launch.h"
#include "tools/shader_test/commands.h"
#include "tools/shader_test/modules.h"
#include "tools/shader_test/requirements.h"

namespace tepui::shader_test {

class Textures {
public:
    // The profile decides the parameters that new textures start with.
    Textures(runtime::Memory& memory, Profile profile) : memory_(memory), profile_(profile) {}

    // Runs a texture command, and says whether it was one.
    bool run(const Command& command);

    // What a sampler or an image that is set to `unit` reads.
    driver::Descriptor descriptor(const Resource& resource, uint32_t unit) const;
    DepthMode depth_mode(const Resource& resource, uint32_t unit) const;
    // A level of the texture that a unit got last: one layer, face or slice, or else all of them.
    driver::Attachment attachment(uint32_t unit, uint32_t level, std::optional<uint32_t> layer) const;
    // What a program that has no fragment shader multiplies its colour by.
    FixedTexturing fixed_texturing() const;
    // Whether 16-bit floats would lose some of a texture's precision.
    bool any_wide() const;

private:
    struct Target {
        ImageDim dim = ImageDim::D2;
        bool arrayed = false;
        bool multisampled = false;

        bool operator<(const Target& other) const {
            return std::tie(dim, arrayed, multisampled) < std::tie(other.dim, other.arrayed, other.multisampled);
        }
    };
    struct Object {
        runtime::Texture texture;
        runtime::Sampler sampler;
        bool is_depth = false;
        bool immutable = false; // and so complete with any number of levels
        DepthMode depth_mode = DepthMode::Luminance;
    };
    using Pattern = std::function<runtime::Texel(uint32_t x, uint32_t y, uint32_t slice_or_layer)>;

    Object& create(uint32_t unit, Target target, runtime::Format format, std::array<uint32_t, 3> size,
                   uint32_t levels = 1);
    void paint(const Object& object, uint32_t level, const Pattern& pattern);
    bool make_texture(const Command& command);
    void enable_for_fixed_function(uint32_t unit);
    void make_quadrants(const Command& command);
    void make_stripes(const Command& command);
    void make_miptree(uint32_t unit);
    void make_shadow(const Command& command);
    void make_integers(const Command& command);
    void make_storage(const Command& command);
    void fill(const Command& command);
    void set_parameter(const Command& command);
    const Object* bound(const Resource& resource, uint32_t unit) const;
    const Object& latest(uint32_t unit) const;
    static Target parse_target(std::string_view name);
    static std::array<runtime::Swizzle, 4> full_swizzle(const Object& object);

    runtime::Memory& memory_;
    Profile profile_;
    std::deque<Object> objects_;
    std::map<std::pair<uint32_t, Target>, Object*> bound_;
    std::map<uint32_t, const Object*> latest_;
    std::map<uint32_t, runtime::Texture> images_;
    uint32_t active_unit_ = 0;
    uint8_t fixed_function_units_ = 0; // mask of those on which GL_TEXTURE_2D is enabled
};

// A name such as GL_RGBA8.
runtime::Format parse_internal_format(const std::string& name);
// Whether a format has more precision than a 16-bit float.
bool is_wide(runtime::Format format);

} // namespace tepui::shader_test
