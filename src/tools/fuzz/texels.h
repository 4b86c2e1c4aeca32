// The shapes and formats of textures and images, and how their texels are read and written without rounding.
#pragma once

#include <array>
#include <string>

#include "compiler/interface.h"
#include "tools/fuzz/random.h"

namespace tepui::fuzz {

struct Shape {
    const char* name; // as it ends a sampler's or an image's type
    const char* target; // in a command
    ImageDim dim;
    unsigned axes; // two for a cube
    bool arrayed = false;
};

inline constexpr Shape shapes[] = {
    {"1D", "1D", ImageDim::D1, 1},
    {"2D", "2D", ImageDim::D2, 2},
    {"3D", "3D", ImageDim::D3, 3},
    {"Cube", "Cube", ImageDim::Cube, 2},
    {"2DRect", "Rect", ImageDim::Rect, 2},
    {"Buffer", "Buffer", ImageDim::Buffer, 1},
    {"1DArray", "1DArray", ImageDim::D1, 1, true},
    {"2DArray", "2DArray", ImageDim::D2, 2, true},
    {"CubeArray", "CubeArray", ImageDim::Cube, 2, true},
};

enum class Channel : uint8_t { Uint, Sint, Float, Unorm, Snorm, Depth };

struct TexelFormat {
    const char* name; // as an image's layout qualifier, or OpenGL's name without GL_
    Channel channel;
    unsigned bits; // of the widest channel

    static TexelFormat any_color(Random& random, const Shape& shape);
    static TexelFormat any_depth(Random& random);

    std::string gl_name() const;
    // What goes before "vec4", "sampler" and "image".
    const char* prefix() const { return channel == Channel::Uint ? "u" : channel == Channel::Sint ? "i" : ""; }
    // From an expression for a texel to a uvec4, and from any uvec4 to a texel that the format holds exactly.
    std::string to_uints(const std::string& texel) const;
    std::string from_uints(const std::string& uints) const;
};

// Makes a texture with random texels. `size` has the axes, then the layers, which count faces in a cube array.
// A float is a whole number, and a depth is a number of fifteenths.
std::string texture_commands(Random& random, unsigned unit, const Shape& shape, const TexelFormat& format,
                             unsigned levels, const std::array<unsigned, 3>& size);

// "float" or "vec3"; with the prefix "i", "int" or "ivec3".
std::string vector_type(const char* prefix, unsigned width);
// A constant of that type, from the first `width` numbers.
std::string vector_constant(const char* prefix, unsigned width, const std::array<int, 3>& numbers);
// The uvec4 that holds a scalar or vector of `width` integers.
std::string padded_to_uints(const std::string& integers, unsigned width);

} // namespace tepui::fuzz
