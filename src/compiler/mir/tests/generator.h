// Seeded, valid, terminating mir programs with nested divergent control flow and every kind of constraint.
#pragma once

#include "compiler/mir/tests/machines.h"

namespace tepui::mir::test {

struct Shape {
    unsigned statements = 120;
    unsigned live = 30; // about how many values are kept for later use
    unsigned depth = 3; // of nested ifs and loops
    unsigned spine = 0; // the levels of one deep nest, each with values that pass through the rest
};

// The program has not been through prepare().
Program generate(const Machine& machine, uint32_t seed, const Shape& shape);

} // namespace tepui::mir::test
