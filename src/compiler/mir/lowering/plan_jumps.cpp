// Decides which jumps the emitted code needs. Flow splits every critical edge with a block, so that the allocator has a
// place for its copies. Most of those blocks stay empty, and here each edge is led past them. A branch is inverted
// where that lets it fall through.
//
// It needs an allocated program, and changes nothing in it. The cost is linear in the number of blocks.
#include "compiler/mir/form/flow.h"
#include "util/error.h"

namespace tepui::mir {
namespace {

// For each block, the first block with code that is reached from it; blocks.size() if the program ends first.
std::vector<BlockId> skip_empty_blocks(const Program& program, Edges edges) {
    const auto count = BlockId(program.blocks.size());
    std::vector<BlockId> landing(count, no_block);
    std::vector<BlockId> path;
    for (BlockId start{0}; start < count; ++start) {
        BlockId at = start;
        while (at != count && landing[at] == no_block) {
            const Block& block = program.blocks[at];
            landing[at] = at; // which also ends the walk in an empty, endless loop
            if (block.in(edges) && block.instrs.size() != 0)
                break;
            path.push_back(at);
            at = block.successors(edges)[0] == no_block ? count : block.successors(edges)[0];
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
    // Going backwards, `following` is the next block that is emitted, which needs no jump to be reached.
    BlockId following = count;
    for (BlockId id = count; id-- > 0;) {
        const Block& block = program.blocks[id];
        // Code in a block that is not in the hardware's graph would never run.
        TEPUI_CHECK(block.in(edges) || block.instrs.size() == 0);
        if (landing[id] != id)
            continue;
        Exit& exit = exits[id];
        exit.emitted = true;
        const auto [next, taken] = block.successors(edges);
        const bool branches =
            block.instrs.size() != 0 && program.instrs[program.instrs_of(block).back()].has(Instr::Terminator);
        exit.jump = next == no_block ? count : landing[next];
        if (taken != no_block && branches && landing[taken] != exit.jump) {
            exit.taken = landing[taken];
            // A backward jump is the likely way on, so it should be the branch.
            exit.inverted = exit.taken == following || (exit.jump <= id && exit.taken > id);
            if (exit.inverted)
                std::swap(exit.taken, exit.jump);
        }
        if (exit.jump == following)
            exit.jump = no_block;
        following = id;
    }
    return exits;
}

} // namespace tepui::mir
