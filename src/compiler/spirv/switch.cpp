// A switch becomes an else-if chain with the default last. If a case can fall through, or the chain would be very
// deep, it becomes a row of ifs instead, and a flag carries each fall into the next case.
#include <utility>

#include "compiler/spirv/reader.h"
#include "compiler/spirv/walks.h"
#include "util/bits.h"

namespace tepui::spirv {

void Reader::read_switch() {
    const Value selector = number(1);
    const unsigned bits = b.bit_size(selector), literal_words = bits == 64 ? 2 : 1;
    require(selector.components() == 1 && bits != 1, "the selector is not an integer");
    const BlockRow header = block_, default_block = block_at(2);
    const auto first = uint32_t(cases_.size());
    spend(count_);
    for (uint32_t operand = 3; operand < count_; operand += literal_words + 1) {
        const uint64_t literal = word(operand) | (bits == 64 ? uint64_t(word(operand + 1)) << 32 : 0);
        if (const BlockRow block = block_at(operand + literal_words); block != default_block)
            cases_.push_back({block, false, literal & low_mask(bits)});
    }
    cases_.push_back({default_block, true});
    require(blocks_[header].merge != 0 && (words_[blocks_[header].merge] & SpvOpCodeMask) == SpvOpSelectionMerge,
            "a switch has no merge block");
    seek(blocks_[header].merge);

    Construct& construct = open_construct(Construct::Kind::Switch, block_at(1));
    construct.selector = selector;
    construct.first = construct.next = first;
    for (const SwitchCase& entry : std::span(cases_).subspan(first)) {
        Block& block = blocks_[entry.block];
        if (block.has_phis)
            store_phis(header, entry.block);
        if (block.role == Block::Role::None) {
            block.role = Block::Role::Case;
            block.construct = construct.tail_of;
        }
    }
    order_cases(construct);
    next_case();
}

// The case that the one at `first_block` can fall into, or no_block.
BlockRow Reader::find_fall(BlockRow first_block) {
    BlockRow found = no_block;
    blocks_[first_block].searched_in = ++searches_;
    for (PoolVector<BlockRow> pending{first_block}; !pending.empty();) {
        const BlockRow block = pending.back();
        pending.pop_back();
        for_each_successor(blocks_[block], [&](uint32_t operand) {
            spend(1);
            Block& next = blocks_[block_at(operand)];
            if (std::exchange(next.searched_in, searches_) == searches_)
                return;
            if (next.role == Block::Role::None)
                pending.push_back(block_at(operand));
            else if (next.role == Block::Role::Case)
                found = block_at(operand);
        });
    }
    return found;
}

// Puts each case right after the one that falls into it. Without falls, the default stays last.
void Reader::order_cases(Construct& construct) {
    // Each level of a chain has phis for all that the levels inside it write, which can be quadratic.
    constexpr size_t longest_chain = 64;
    const std::span cases = std::span(cases_).subspan(construct.first);
    auto is_own = [&](const Block& block) {
        return block.role == Block::Role::Case && block.construct == construct.tail_of;
    };
    bool may_fall = false;
    for (const SwitchCase& entry : cases) {
        Block& block = blocks_[entry.block];
        may_fall |= is_own(block) && block.predecessors > 1;
        block.rank = none;
        if (is_own(block)) {
            block.falls_into = no_block;
            block.fall_variable = no_variable;
        }
    }
    construct.falls_through = cases.size() > longest_chain;
    for (const SwitchCase& entry : cases) {
        if (!may_fall || !is_own(blocks_[entry.block]) || std::exchange(blocks_[entry.block].rank, 0) != none)
            continue;
        const BlockRow target = find_fall(entry.block);
        if (target == no_block || !is_own(blocks_[target]))
            continue;
        construct.falls_through = true;
        blocks_[entry.block].falls_into = target;
        blocks_[target].fall_variable = b.add_variable({0, 1, 1, 1});
        b.store_element(blocks_[target].fall_variable, 0, b.boolean(false));
    }
    for (const SwitchCase& entry : cases)
        blocks_[entry.block].rank = none;
    uint32_t rank = 0;
    for (const SwitchCase& entry : cases) {
        if (is_own(blocks_[entry.block]) && blocks_[entry.block].fall_variable != no_variable)
            continue;
        for (BlockRow block = entry.block; block != no_block && blocks_[block].rank == none;) {
            blocks_[block].rank = rank++;
            block = is_own(blocks_[block]) ? blocks_[block].falls_into : no_block;
        }
    }
    std::stable_sort(cases.begin(), cases.end(), [&](const SwitchCase& x, const SwitchCase& y) {
        return blocks_[x.block].rank < blocks_[y.block].rank;
    });
}

// Consumes all the literals that lead to the next case, and returns whether the selector picks it.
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
    const BlockRow target = cases_[construct.next].block;
    Value condition = case_condition(construct);
    Block& block = blocks_[target];
    if (block.role == Block::Role::Case && block.construct == construct.tail_of) {
        block.role = Block::Role::None;
        if (block.fall_variable != no_variable)
            condition = b.ior(condition, b.load_element(block.fall_variable, 0));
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
