// Builds the logical and the linear graph at once. In each, Flow remembers the *tail*: the block that falls into
// whichever block is opened next, or no_block after a jump.
#include "compiler/mir/form/flow.h"

#include <utility>

#include "util/error.h"

namespace tepui::mir {
namespace {

constexpr unsigned logical_side = unsigned(Edges::Logical);
constexpr unsigned linear_side = unsigned(Edges::Linear);

} // namespace

Flow::Flow(Builder& builder) : builder_(builder), tail_{builder.block(), builder.block()} {}

// Starts a block that the present tails flow into.
BlockId Flow::open(bool logical) {
    const BlockId block = builder_.begin_block(logical);
    if (tail_[linear_side] != no_block)
        builder_.add_edge(tail_[linear_side], block, Edges::Linear);
    tail_[linear_side] = block;
    if (logical) {
        if (tail_[logical_side] != no_block)
            builder_.add_edge(tail_[logical_side], block, Edges::Logical);
        join(arriving_, Edges::Logical);
        tail_[logical_side] = block;
    }
    return block;
}

// Adds an empty mask block on the taken edge of `from`, which would otherwise be critical.
BlockId Flow::open_taken(BlockId from) {
    const BlockId block = builder_.begin_block(false);
    builder_.add_edge(from, block, Edges::Linear, true);
    return block;
}

// Starts the else arm, which the taken edge of `head` leads to. In a divergent `if` only the lanes branch there: the
// wave comes by way of the then arm.
void Flow::open_arm(const std::array<BlockId, 2>& head, bool linear_too) {
    tail_[logical_side] = no_block;
    if (linear_too)
        tail_[linear_side] = no_block;
    const BlockId block = open(true);
    builder_.add_edge(head[logical_side], block, Edges::Logical, true);
    if (linear_too)
        builder_.add_edge(head[linear_side], block, Edges::Linear, true);
}

// Adds an edge from each of `sources` to the newest block.
void Flow::join(std::vector<BlockId>& sources, Edges edges) {
    for (const BlockId source : sources)
        if (source != no_block)
            builder_.add_edge(source, builder_.block(), edges);
    sources.clear();
}

void Flow::begin_mask() {
    if (builder_.program().blocks.back().logical || tail_[linear_side] != builder_.block())
        open(false);
}

void Flow::end_mask() {
    if (!builder_.program().blocks.back().logical && reachable())
        open(true);
}

void Flow::begin_if(bool divergent) {
    TEPUI_CHECK(tail_[logical_side] != no_block);
    If& branch = ifs_.emplace_back();
    branch.divergent = divergent;
    branch.head = tail_;
    if (divergent && builder_.ends_in_terminator())
        branch.skip = builder_.block();
    open(true);
}

// After an arm of a divergent `if` comes a mask block, in which the branch that skips the arm rejoins.
void Flow::end_arm() {
    If& branch = ifs_.back();
    if (!branch.divergent)
        return;
    std::vector<BlockId> skips;
    if (branch.skip != no_block)
        skips.push_back(open_taken(std::exchange(branch.skip, no_block)));
    open(false);
    join(skips, Edges::Linear);
}

void Flow::begin_else() {
    If& branch = ifs_.back();
    branch.then_end = tail_;
    if (branch.divergent) {
        branch.then_end[linear_side] = no_block;
        if (builder_.ends_in_terminator())
            branch.skip = builder_.block();
    }
    open_arm(branch.head, !branch.divergent);
}

void Flow::end_if() {
    const If branch = ifs_.back();
    ifs_.pop_back();
    if (branch.then_end[logical_side] != no_block)
        arriving_.push_back(branch.then_end[logical_side]);
    // If the wave leaves through both arms, nothing follows the `if`.
    if (tail_[linear_side] == no_block && branch.then_end[linear_side] == no_block)
        return;
    const BlockId merge = open(reachable());
    if (branch.then_end[linear_side] != no_block)
        builder_.add_edge(branch.then_end[linear_side], merge, Edges::Linear);
}

void Flow::begin_loop(bool divergent) {
    TEPUI_CHECK(tail_[logical_side] != no_block);
    Loop& loop = loops_.emplace_back();
    loop.divergent = divergent;
    loop.header = open(true);
}

void Flow::begin_latch() {
    if (loops_.back().divergent && wave_goes_on())
        open(false);
}

void Flow::end_loop() {
    Loop& loop = loops_.back();
    if (loop.divergent && tail_[linear_side] != no_block) {
        // Without a branch of the target's own, the wave still leaves here, once all its lanes have.
        if (builder_.ends_in_terminator() || loop.breaks[linear_side].empty())
            branch_to_exit();
        end_mask();
    }
    for (const Edges edges : {Edges::Logical, Edges::Linear})
        if (const BlockId last = std::exchange(tail_[unsigned(edges)], no_block); last != no_block)
            builder_.add_edge(last, loop.header, edges);
    // The wave arrives in the block after the loop. If that is a mask block, the lanes arrive in the next logical one.
    arriving_.swap(loop.breaks[logical_side]);
    if (!loop.breaks[linear_side].empty()) {
        open(!loop.divergent);
        join(loop.breaks[linear_side], Edges::Linear);
    }
    loops_.pop_back();
}

void Flow::add_break(bool divergent) {
    auto& to = loops_.back().breaks;
    TEPUI_CHECK(tail_[logical_side] != no_block && (!divergent || loops_.back().divergent));
    to[logical_side].push_back(std::exchange(tail_[logical_side], no_block));
    if (divergent)
        begin_mask();
    else
        to[linear_side].push_back(std::exchange(tail_[linear_side], no_block));
}

void Flow::branch_to_exit() {
    TEPUI_CHECK(!builder_.program().blocks.back().logical);
    loops_.back().breaks[linear_side].push_back(open_taken(builder_.block()));
    open(false);
}

} // namespace tepui::mir
