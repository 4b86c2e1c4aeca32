// The dependencies among the instructions of one block.
#pragma once

#include <string>

#include "compiler/mir/scheduling/schedule.h"

namespace tepui::mir {

// It is built for one block after another, and keeps its memory between them.
class DependencyGraph {
public:
    // One instruction, or several that stay together. Nodes are numbered in program order.
    struct Node {
        Range positions;
        uint32_t last_edge = none; // the newest that leaves it
        uint32_t predecessors = 0;
        uint32_t cycles = 0;
        uint32_t tail = 0; // its result is awaited for this long even if no node reads it
        uint32_t depth = 0; // cycles from its issue to the block's end
        uint32_t result = 0; // if it goes to a queue: a number from 1 that names it in the whole program
        uint16_t latency = 0;
        uint8_t clause = 0;
        uint8_t queue = 0;
        bool settles_queue = false;
        bool ends_preamble = false;
    };
    // A node reads what an earlier block, or the launch, has sent to a queue.
    struct EarlierResult {
        uint32_t node;
        uint32_t result;
    };
    // Two nodes have at most one edge. Edges are in the order of `to`.
    struct Edge {
        uint32_t from;
        uint32_t to;
        uint32_t delay; // the least number of cycles between the two issues
        uint32_t previous; // the edge before this one that leaves the same node
    };

    // In an allocated program, dependencies are through registers rather than values.
    DependencyGraph(const Program& program, const ScheduleModel& model, bool is_allocated);

    // Takes the block's instructions after its phis or inputs. Returns false if those are too few to reorder.
    bool build(BlockId block);

    std::span<const Node> nodes() const { return nodes_; }
    std::span<const Edge> edges() const { return edges_; }
    std::span<const EarlierResult> earlier_results() const { return earlier_results_; }
    // The inputs that are still on their way at the start, as nodes without instructions.
    std::span<const Node> late_inputs() const { return late_inputs_; }

private:
    // A value, a register or one of the target's implicit resources.
    struct Resource {
        BlockId block = no_block; // an entry of another block counts as untouched, but for `result`
        uint32_t writer = none;
        uint32_t readers = none; // since that write, as a list in readers_
        InstrId instr; // the one that wrote
        uint32_t result = 0; // see Node
        uint16_t latency = 0;
        uint16_t offset = 0; // cycles after its node's first instruction
    };
    struct Reader {
        uint32_t node;
        uint32_t next;
    };

    Timing timing_of(const Instr& instr) const;
    void depend_on(uint32_t earlier, uint32_t delay);
    Resource& current(Resource& resource) const;
    std::span<Resource> registers_of(const Operand& operand);
    void wait_for_writer(const Resource& resource, const Instr& instr, unsigned source);
    void add_reader(Resource& resource);
    void overwrite(Resource& resource, const Resource& written);
    void add_values(const Resource& written);
    void add_registers(const Resource& written);
    void add_late_inputs();
    void add_implicit(const Timing& timing);
    bool add_instr(InstrId id);
    void add_barrier();

    const Program& program_;
    const ScheduleModel& model_;
    bool is_allocated_;
    uint32_t paired_banks_; // a mask of those in which one resource stands for a pair of units

    BlockId block_;
    PoolVector<Node> nodes_;
    PoolVector<Edge> edges_;
    PoolVector<Reader> readers_;
    PoolVector<EarlierResult> earlier_results_;
    PoolVector<Node> late_inputs_;
    uint32_t results_ = 0;
    uint32_t newest_ = 0; // the node that is being added
    uint32_t barrier_ = none;

    std::array<Resource, 32> implicit_; // by the bits of Timing::reads and Timing::writes
    PoolVector<Resource> values_;
    std::array<PoolVector<Resource>, max_banks> registers_;
};

// Each block's graph before allocation, in the form that docs/performance.md gives under "The distance to the limit".
std::string print_dependencies(const Program& program, const ScheduleModel& model);

} // namespace tepui::mir
