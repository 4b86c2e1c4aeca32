// A switch becomes an else-if chain with the default last. If a case can fall through, or the chain would be very
// deep, it becomes a row of ifs in the order of the text instead, and a flag carries each fall into the next case.
#include "compiler/spirv/reader.h"
#include "util/bits.h"

namespace tepui::spirv {

void Reader::read_switch() {
    constexpr size_t longest_chain = 256;
    const Value selector = number(1);
    const unsigned bits = b.bit_size(selector), literal_words = bits == 64 ? 2 : 1;
    require(selector.components() == 1 && bits != 1, "the selector is not an integer");
    const uint32_t header = block_, default_block = block_at(2);
    const auto first = uint32_t(cases_.size());
    spend(count_);
    for (uint32_t operand = 3; operand < count_; operand += literal_words + 1) {
        const uint64_t literal = word(operand) | (bits == 64 ? uint64_t(word(operand + 1)) << 32 : 0);
        if (const uint32_t block = block_at(operand + literal_words); block != default_block)
            cases_.push_back({block, false, literal & low_mask(bits)});
    }
    cases_.push_back({default_block, true});
    require(blocks_[header].merge != 0 && (words_[blocks_[header].merge] & SpvOpCodeMask) == SpvOpSelectionMerge,
            "a switch has no merge block");
    seek(blocks_[header].merge);

    Construct& construct = open_construct(Construct::Kind::Switch, block_at(1));
    construct.selector = selector;
    construct.first = construct.next = first;
    construct.falls_through = cases_.size() - first > longest_chain;
    const std::span cases = std::span(cases_).subspan(first);
    for (const SwitchCase& entry : cases) {
        Block& block = blocks_[entry.block];
        if (block.has_phis)
            store_phis(header, entry.block);
        if (block.role != Block::Role::None)
            continue;
        block.role = Block::Role::Case;
        block.construct = construct.tail_of;
        block.fall_variable = none;
        if (block.branches_in != 0) {
            construct.falls_through = true;
            block.fall_variable = shader_.add_variable({0, 1, 1, 1});
            b.store_var(block.fall_variable, b.u32(0), b.boolean(false));
        }
    }
    std::sort(cases.begin(), cases.end() - (construct.falls_through ? 0 : 1), [](const auto& x, const auto& y) {
        return x.block != y.block ? x.block < y.block : x.literal < y.literal;
    });
    next_case();
}

// Takes the entries of the next case.
Value Reader::case_condition(Construct& construct) {
    auto matches = [&](const SwitchCase& entry) {
        return b.ieq(construct.selector, b.constant(entry.literal, b.bit_size(construct.selector)));
    };
    const SwitchCase first = cases_[construct.next++];
    Value condition = first.is_default ? b.boolean(true) : matches(first);
    for (; construct.next < cases_.size() && cases_[construct.next].block == first.block; ++construct.next)
        condition = b.ior(condition, matches(cases_[construct.next]));
    if (first.is_default && construct.falls_through)
        for (const SwitchCase& entry : std::span(cases_).subspan(construct.first))
            if (!entry.is_default)
                condition = b.iand(condition, b.inot(matches(entry)));
    return condition;
}

void Reader::next_case() {
    Construct& construct = constructs_.back();
    const uint32_t target = cases_[construct.next].block;
    Value condition = case_condition(construct);
    Block& block = blocks_[target];
    if (block.role == Block::Role::Case && block.construct == construct.tail_of) {
        block.role = Block::Role::None;
        if (block.fall_variable != none)
            condition = b.ior(condition, b.load_var(block.fall_variable, b.u32(0)));
    }
    b.begin_if(condition);
    ++construct.open_ifs;
    construct.has_label = true;
    construct.label = b.begin_block();
    go_to(target);
}

void Reader::end_case() {
    Construct& construct = constructs_.back();
    b.end_block();
    const bool is_last = construct.next == cases_.size();
    if (is_last || construct.falls_through) {
        for (; construct.open_ifs != 0; --construct.open_ifs)
            b.end_if();
    } else {
        b.begin_else();
    }
    if (!is_last)
        return next_case();
    cases_.resize(construct.first);
    close_construct();
}

} // namespace tepui::spirv
