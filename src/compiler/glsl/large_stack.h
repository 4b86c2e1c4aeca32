#pragma once

#include <functional>

namespace tepui::glsl {

// Runs `work` on a thread whose stack is deep enough for glslang's parser, which recurses once for each term of an
// expression, and rethrows what it throws. Only the pages that are touched take memory.
void run_on_large_stack(const std::function<void()>& work);

} // namespace tepui::glsl
