// The state of the compatibility profile that shaders read as built-in uniforms.
#pragma once

#include <map>

#include "tools/shader_test/commands.h"

namespace tepui::shader_test {

class BuiltInState {
public:
    // Runs a command that sets some of it, and says whether it was one. The sizes are the framebuffer's.
    bool run(const Command& command, uint32_t width, uint32_t height);
    // One element of a uniform such as "gl_LightSource[1].diffuse", in column order. What is left out is zero.
    std::vector<float> value_of(const std::string& name, uint32_t index) const;

    unsigned samples = 1; // of the framebuffer

private:
    using Vec4 = std::array<float, 4>;
    using Matrix = std::array<float, 16>; // in column order

    void set_light(const Command& command);
    std::vector<float> matrix(std::string_view name, unsigned side) const;

    std::map<std::string, Vec4> set_;
    Matrix projection_{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
    Matrix inverse_projection_ = projection_;
};

} // namespace tepui::shader_test
