// The textures, images and buffers that a seed adds to a program, and the ways to use them.
#pragma once

#include <string>
#include <vector>

#include "tools/fuzz/frame.h"

namespace tepui::fuzz {

// Each $ stands for any uint. What a statement reads, it adds to `uvec4 tally`, which only the final hash takes. So
// no derivative depends on what a helper invocation could not store.
struct Resources {
    std::vector<std::string> declarations;
    std::string commands;
    std::vector<std::string> lookups; // uvec4 expressions without side effects
    std::vector<std::string> quad_lookups; // the same, for uniform control flow in a fragment shader
    std::vector<std::string> statements;
    std::vector<std::string> final_lookups; // which read back all that the statements can write
};

void add_texture(Random& random, const Frame& frame, unsigned unit, Resources& resources);
void add_doubles(Resources& resources);
// These three need a frame with side effects.
void add_image(Random& random, const Frame& frame, unsigned unit, Resources& resources);
void add_aliased_buffers(Random& random, const Frame& frame, Resources& resources);
void add_wide_atomics(Frame& frame, Resources& resources);

} // namespace tepui::fuzz
