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
    if (tail_[linear_side] != none)
        builder_.add_edge(tail_[linear_side], block, Edges::Linear);
    tail_[linear_side] = block;
    if (logical) {
        if (tail_[logical_side] != none)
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

// Starts the block that the branch of `head` leads to.
void Flow::open_arm(const std::array<BlockId, 2>& head, bool linear_too) {
    tail_[logical_side] = none;
    if (linear_too)
        tail_[linear_side] = none;
    const BlockId block = open(true);
    builder_.add_edge(head[logical_side], block, Edges::Logical, true);
    if (linear_too)
        builder_.add_edge(head[linear_side], block, Edges::Linear, true);
}

void Flow::join(std::vector<BlockId>& sources, Edges edges) {
    for (const BlockId source : sources)
        if (source != none)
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
    TEPUI_CHECK(tail_[logical_side] != none);
    If& branch = ifs_.emplace_back();
    branch.divergent = divergent;
    branch.head = tail_;
    if (divergent && builder_.ends_in_terminator())
        branch.skip = builder_.block();
    open(true);
}

void Flow::end_arm() {
    If& branch = ifs_.back();
    if (!branch.divergent)
        return;
    std::vector<BlockId> skips;
    if (branch.skip != none)
        skips.push_back(open_taken(std::exchange(branch.skip, none)));
    open(false);
    join(skips, Edges::Linear);
}

void Flow::begin_else() {
    If& branch = ifs_.back();
    branch.then_end = tail_;
    if (branch.divergent) {
        branch.then_end[linear_side] = none;
        if (builder_.ends_in_terminator())
            branch.skip = builder_.block();
    }
    open_arm(branch.head, !branch.divergent);
}

void Flow::end_if() {
    const If branch = ifs_.back();
    ifs_.pop_back();
    if (branch.then_end[logical_side] != none)
        arriving_.push_back(branch.then_end[logical_side]);
    if (tail_[linear_side] == none && branch.then_end[linear_side] == none)
        return;
    const BlockId merge = open(reachable());
    if (branch.then_end[linear_side] != none)
        builder_.add_edge(branch.then_end[linear_side], merge, Edges::Linear);
}

void Flow::begin_loop(bool divergent) {
    TEPUI_CHECK(tail_[logical_side] != none);
    Loop& loop = loops_.emplace_back();
    loop.divergent = divergent;
    loop.header = open(true);
}

void Flow::begin_latch() {
    Loop& loop = loops_.back();
    arriving_.swap(loop.continues[logical_side]);
    if (tail_[linear_side] == none && loop.continues[linear_side].empty())
        return;
    if (loop.divergent || !arriving_.empty()) {
        open(!loop.divergent);
        join(loop.continues[linear_side], Edges::Linear);
    }
}

void Flow::end_loop() {
    Loop& loop = loops_.back();
    if (loop.divergent && tail_[linear_side] != none) {
        // Without a branch of the target's own, the wave still leaves here, once all its lanes have.
        if (builder_.ends_in_terminator() || loop.breaks[linear_side].empty())
            branch(loop.breaks);
        end_mask();
    }
    for (const Edges edges : {Edges::Logical, Edges::Linear})
        if (const BlockId last = std::exchange(tail_[unsigned(edges)], none); last != none)
            builder_.add_edge(last, loop.header, edges);
    arriving_.swap(loop.breaks[logical_side]);
    if (!loop.breaks[linear_side].empty()) {
        open(!loop.divergent);
        join(loop.breaks[linear_side], Edges::Linear);
    }
    loops_.pop_back();
}

void Flow::jump(Sources& to, bool divergent) {
    TEPUI_CHECK(tail_[logical_side] != none && (!divergent || loops_.back().divergent));
    to[logical_side].push_back(std::exchange(tail_[logical_side], none));
    if (divergent)
        begin_mask();
    else
        to[linear_side].push_back(std::exchange(tail_[linear_side], none));
}

void Flow::add_break(bool divergent) {
    jump(loops_.back().breaks, divergent);
}

void Flow::add_continue(bool divergent) {
    jump(loops_.back().continues, divergent);
}

void Flow::branch(Sources& to) {
    TEPUI_CHECK(!builder_.program().blocks.back().logical);
    to[linear_side].push_back(open_taken(builder_.block()));
    open(false);
}

void Flow::branch_to_exit() {
    branch(loops_.back().breaks);
}

void Flow::branch_to_latch() {
    branch(loops_.back().continues);
}

namespace {

// For each block, the first block with code that is reached from it; blocks.size() if the program ends first.
std::vector<BlockId> skip_empty_blocks(const Program& program, Edges edges) {
    const auto count = BlockId(program.blocks.size());
    std::vector<BlockId> landing(count, none);
    std::vector<BlockId> path;
    for (BlockId start = 0; start < count; ++start) {
        BlockId at = start;
        while (at != count && landing[at] == none) {
            const Block& block = program.blocks[at];
            landing[at] = at; // which also ends the walk in an empty, endless loop
            if (block.in(edges) && block.instrs.size() != 0)
                break;
            path.push_back(at);
            at = block.successors(edges)[0] == none ? count : block.successors(edges)[0];
        }
        const BlockId target = at == count ? count : landing[at];
        for (const BlockId block : path)
            landing[block] = target;
        path.clear();
    }
    return landing;
}

} // namespace

std::vector<Exit> plan_jumps(const Program& program, Edges edges) {
    const auto count = BlockId(program.blocks.size());
    const std::vector<BlockId> landing = skip_empty_blocks(program, edges);
    std::vector<Exit> exits(count);
    BlockId following = count;
    for (BlockId id = count; id-- > 0;) {
        const Block& block = program.blocks[id];
        // Such code would be lost: see "Hardware masks" in docs/mir.md.
        TEPUI_CHECK(block.in(edges) || block.instrs.size() == 0);
        if (landing[id] != id)
            continue;
        Exit& exit = exits[id];
        exit.emitted = true;
        const auto [next, taken] = block.successors(edges);
        const bool branches =
            block.instrs.size() != 0 && program.instrs[program.instrs_of(block).back()].has(Instr::Terminator);
        exit.jump = next == none ? count : landing[next];
        if (taken != none && branches && landing[taken] != exit.jump) {
            exit.taken = landing[taken];
            // A backward jump is the likely way on, so it should be the branch.
            exit.inverted = exit.taken == following || (exit.jump <= id && exit.taken > id);
            if (exit.inverted)
                std::swap(exit.taken, exit.jump);
        }
        if (exit.jump == following)
            exit.jump = none;
        following = id;
    }
    return exits;
}

} // namespace tepui::mir
