// The reader's walks over the parts of a variable and the successors of a block.
#pragma once

#include "compiler/spirv/reader.h"

namespace tepui::spirv {

template <typename Visit>
void Reader::walk(const Pointer& root, Visit visit) {
    path_.clear();
    for (Pointer pointer = root;;) {
        spend(1);
        if (visit(pointer) && types_[pointer.type].is_composite())
            path_.push_back({pointer, none});
        while (!path_.empty() && ++path_.back().index == types_[path_.back().pointer.type].length)
            path_.pop_back();
        if (path_.empty())
            return;
        pointer = path_.back().pointer;
        step_into(pointer, path_.back().index);
    }
}

template <typename Visit>
void Reader::for_each_part(const Pointer& root, Visit visit) {
    require_sized(types_[root.type]);
    walk(root, [&](const Pointer& pointer) {
        if (!types_[pointer.type].is_composite())
            visit(pointer);
        return true;
    });
}

template <typename Visit>
void Reader::for_each_successor(const Block& block, Visit visit) {
    seek(block.terminator);
    if (opcode() == SpvOpBranch) {
        visit(1);
    } else if (opcode() == SpvOpBranchConditional) {
        visit(2);
        visit(3);
    } else if (opcode() == SpvOpSwitch) {
        for (uint32_t operand = 2, step = 1 + switch_literal_words(); operand < count_; operand += step)
            visit(operand);
    }
}

} // namespace tepui::spirv
