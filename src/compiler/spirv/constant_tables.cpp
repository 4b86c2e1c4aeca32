// Gives all reads of a large constant table one variable.
//
// SPIR-V cannot index a constant at run time, so glslang copies the whole table into a new variable for each such read,
// and an inlined call repeats that. Read as written, it costs the number of reads times the table's size. Instead, two
// scans of the functions find the variables that get nothing but one constant and are otherwise only loaded from. Those
// of one constant all become the same variable, which is filled once, at the start of the shader.
#include "compiler/spirv/reader.h"

namespace tepui::spirv {
namespace {

bool is_access_chain(uint32_t opcode) {
    return opcode == SpvOpAccessChain || opcode == SpvOpInBoundsAccessChain;
}

} // namespace

// For each id: the large variable of a function that it is or points into, or 0.
PoolVector<uint32_t> Reader::find_large_variables() {
    PoolVector<uint32_t> roots(ids_.size());
    for (seek(functions_.front().start); advance();) {
        if (count_ < 4 || std::max({current_[1], current_[2], current_[3]}) >= ids_.size())
            continue;
        const Id& type = ids_[word(1)];
        if (is_access_chain(opcode()))
            roots[word(2)] = roots[word(3)];
        else if (opcode() == SpvOpVariable && type.kind == IdKind::Type && types_[type.data].is_logical_pointer() &&
                 types_[types_[type.data].element].parts > longest_copied_by_value)
            roots[word(2)] = word(2);
    }
    return roots;
}

// For each large variable: the only value that it gets, `none` if it may get others, or 0 if it gets nothing.
PoolVector<uint32_t> Reader::find_only_values() {
    const PoolVector<uint32_t> roots = find_large_variables();
    const auto root_of = [&](uint32_t operand) { return word(operand) < roots.size() ? roots[word(operand)] : 0; };
    PoolVector<uint32_t> values(ids_.size());
    const auto give = [&](uint32_t variable, uint32_t value) {
        values[variable] = value != 0 && (values[variable] == 0 || values[variable] == value) ? value : none;
    };
    for (seek(functions_.front().start); advance();) {
        if (opcode() == SpvOpVariable && count_ > 4) {
            give(root_of(2), word(4));
            give(root_of(4), none);
        } else if (opcode() == SpvOpStore && root_of(1) == word(1) && root_of(2) == 0) {
            give(word(1), word(2));
        } else if (is_access_chain(opcode())) {
            if (root_of(2) != root_of(3))
                give(root_of(3), none);
        } else if (opcode() != SpvOpVariable && opcode() != SpvOpLoad && opcode() != SpvOpLine) {
            // A literal may be taken for an id, which errs on the safe side.
            for (uint32_t operand = 1; operand < count_; ++operand)
                give(root_of(operand), none);
        }
    }
    values[0] = 0;
    return values;
}

void Reader::share_constant_tables() {
    // So far, only constants have parts.
    if (parts_.size() <= longest_copied_by_value)
        return;
    const PoolVector<uint32_t> values = find_only_values();
    PoolVector<uint32_t> table_of_constant(ids_.size());
    for (uint32_t variable = 1; variable < values.size(); ++variable) {
        const uint32_t value = values[variable];
        if (value >= ids_.size() || ids_[value].kind != IdKind::Value)
            continue;
        const Id constant = ids_[value];
        if (types_[constant.type].parts <= longest_copied_by_value || types_[constant.type].has_handles)
            continue;
        if (table_of_constant[value] == 0) {
            const Pointer table = add_private_variable(constant.type, add_name(ids_[variable]));
            store(table, parts_of(constant));
            pointers_.push_back(table);
            table_of_constant[value] = uint32_t(pointers_.size());
        }
        shared_tables_.resize(ids_.size());
        shared_tables_[variable] = table_of_constant[value];
    }
}

// Null unless the operand is a variable that share_constant_tables() has replaced.
const Pointer* Reader::shared_table(uint32_t operand) const {
    const uint32_t row = word(operand) < shared_tables_.size() ? shared_tables_[word(operand)] : 0;
    return row != 0 ? &pointers_[row - 1] : nullptr;
}

} // namespace tepui::spirv
