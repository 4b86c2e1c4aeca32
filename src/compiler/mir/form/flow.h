// Turns structured control flow into blocks with logical and linear edges, none of them critical. After allocation,
// plan_jumps() turns those blocks into the fewest jumps. docs/mir.md draws the graphs.
//
// Code that changes the lane mask goes into *mask blocks*, which are only in the linear graph. A target that does not
// keep the mask in registers calls every branch uniform, and gets no mask blocks. Wherever a call says "taken", the
// code just before it may end in a Terminator. mir holds the branch's target, so the instruction needs none.
#pragma once

#include "compiler/mir/form/builder.h"

namespace tepui::mir {

class Flow {
public:
    explicit Flow(Builder& builder);

    // Starts a mask block, unless this is one.
    void begin_mask();
    // Leaves a mask block for ordinary code, unless this is not one.
    void end_mask();
    // False after a break, until the arm ends.
    bool reachable() const { return tail_[0] != no_block || !arriving_.empty(); }
    // False after a loop that the wave never leaves.
    bool wave_goes_on() const { return tail_[unsigned(Edges::Linear)] != no_block; }

    //   [begin_mask, save and narrow the mask]  [branch, taken to skip the arm]  begin_if
    //   ...  end_arm  [flip the mask]  [branch, taken to skip the arm]  begin_else
    //   ...  end_arm  [restore the mask]  end_if
    // Make all five calls, even for an empty else. A uniform if has the first branch and no mask code.
    void begin_if(bool divergent);
    void end_arm();
    void begin_else();
    void end_if();

    //   [begin_mask, save the mask]  begin_loop
    //   ...  begin_latch  [branch, taken to leave the loop]  end_loop
    //   [restore the mask]  end_mask
    // A loop is divergent if a break of its own is. If it is not, it has no mask code.
    void begin_loop(bool divergent);
    void begin_latch();
    void end_loop();

    // A divergent break ends the active lanes' path and starts a mask block, in which to turn them off; the wave goes
    // on to the end of the arm. A uniform one takes the whole wave along, and no code may follow it in the arm.
    void add_break(bool divergent);
    // After a branch in a mask block: it is taken, once no lane is left, to the code after end_loop.
    void branch_to_exit();

private:
    // Arrays of two are indexed by Edges.
    struct If {
        bool divergent = false;
        std::array<BlockId, 2> head{};
        std::array<BlockId, 2> then_end{};
        BlockId skip = no_block; // the mask block whose branch skips the present arm
    };
    struct Loop {
        bool divergent = false;
        BlockId header = no_block;
        std::array<std::vector<BlockId>, 2> breaks; // by Edges
    };

    BlockId open(bool logical);
    BlockId open_taken(BlockId from);
    void open_arm(const std::array<BlockId, 2>& head, bool linear_too);
    void join(std::vector<BlockId>& sources, Edges edges);

    Builder& builder_;
    std::array<BlockId, 2> tail_{}; // by Edges: the block that flows into the next one
    std::vector<BlockId> arriving_; // logical edges that wait for the next logical block
    std::vector<If> ifs_;
    std::vector<Loop> loops_;
};

// How a block ends in the emitted code. Targets are blocks that are emitted, or blocks.size() for the program's end.
struct Exit {
    bool emitted = false; // if not, the block is empty or unreachable, and nothing leads to it
    bool inverted = false; // the terminator's condition must be negated
    BlockId taken = no_block; // where the terminator branches to; if no_block, leave a branching terminator out
    BlockId jump = no_block; // if set, an unconditional jump follows
};

// After allocation: leads every edge of the graph that the hardware runs past empty blocks, and picks each
// branch's sense so that it falls through where it can. One Exit for each block.
std::vector<Exit> plan_jumps(const Program& program, Edges edges);

} // namespace tepui::mir
