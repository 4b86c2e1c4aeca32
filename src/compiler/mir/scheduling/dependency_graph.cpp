// Builds the dependency graph in one forward walk. Each read adds at most two edges, one from the last writer and one
// to the next, so the graph is linear in the size of the block.
#include "compiler/mir/scheduling/dependency_graph.h"

#include <algorithm>
#include <utility>

#include "compiler/mir/form/edit.h"
#include "util/bits.h"
#include "util/text.h"

namespace tepui::mir {

uint32_t ScheduleModel::delay(const Program&, const Instr&, const Instr&, unsigned, uint32_t latency) const {
    return latency;
}

uint32_t ScheduleModel::overwrite_delay(const Program&, const Instr&, const Instr&) const {
    return 0;
}

Timing ScheduleModel::input_timing(unsigned) const {
    return {};
}

DependencyGraph::DependencyGraph(const Program& program, const ScheduleModel& model, bool is_allocated)
    : program_(program), model_(model), is_allocated_(is_allocated),
      paired_banks_(is_allocated ? banks_of_pairs(program) : 0), values_(is_allocated ? 0 : program.values.size()) {
    uint32_t longest = 0;
    for (const Block& block : program.blocks)
        longest = std::max(longest, block.instrs.size());
    nodes_.reserve(longest);
    edges_.reserve(size_t{4} * longest);
    readers_.reserve(size_t{3} * longest);
    add_late_inputs();
}

// A group takes as long as its members in turn, and touches all that they touch.
inline Timing DependencyGraph::timing_of(const Instr& instr) const {
    if (instr.opcode != pseudo::Group)
        return model_.timing(program_, instr);
    Timing total;
    total.cycles = 0;
    for (const InstrId id : group_members(instr)) {
        const Timing member = model_.timing(program_, program_.instrs[id]);
        total.latency = std::max<uint16_t>(total.latency, total.cycles + member.latency);
        total.cycles += member.cycles;
        total.clause = std::max(total.clause, member.clause);
        total.barrier = total.barrier || member.barrier;
        total.reads |= member.reads;
        total.writes |= member.writes;
    }
    return total;
}

inline void DependencyGraph::depend_on(uint32_t earlier, uint32_t delay) {
    // A node of several instructions may read what it has written itself.
    if (earlier == newest_)
        return;
    uint32_t& last = nodes_[earlier].last_edge;
    if (last != none && edges_[last].to == newest_) {
        edges_[last].delay = std::max(edges_[last].delay, delay);
        return;
    }
    edges_.push_back({earlier, newest_, delay, last});
    last = uint32_t(edges_.size() - 1);
    ++nodes_.back().predecessors;
}

inline DependencyGraph::Resource& DependencyGraph::current(Resource& resource) const {
    if (resource.block != block_)
        resource = {.block = block_, .result = resource.result};
    return resource;
}

inline std::span<DependencyGraph::Resource> DependencyGraph::registers_of(const Operand& operand) {
    if (!operand.is_register() || operand.reg == no_register)
        return {};
    const RegisterClass& type = program_.target->classes[operand.type];
    const uint32_t shift = paired_banks_ >> type.bank & 1;
    const uint32_t end = (operand.reg + operand.count * type.size + shift) >> shift;
    PoolVector<Resource>& file = registers_[type.bank];
    if (end > file.size())
        file.resize(2 * size_t{end} + 32);
    return {file.data() + (operand.reg >> shift), file.data() + end};
}

// The delay between two nodes is counted from their first instructions.
inline void DependencyGraph::wait_for_writer(const Resource& resource, const Instr& instr, unsigned source) {
    const Instr& writer = program_.instrs[resource.instr];
    const bool grouped = writer.opcode == pseudo::Group || instr.opcode == pseudo::Group;
    const uint32_t delay =
        resource.offset +
        (grouped ? resource.latency : model_.delay(program_, writer, instr, source, resource.latency));
    depend_on(resource.writer, delay - std::min(delay, nodes_.back().cycles));
}

inline void DependencyGraph::add_reader(Resource& resource) {
    readers_.push_back({newest_, resource.readers});
    resource.readers = uint32_t(readers_.size() - 1);
}

// A write comes after the readers since the last one, and one cycle after that. An implicit one names no instruction.
inline void DependencyGraph::overwrite(Resource& resource, const Resource& written) {
    const InstrId id = written.instr;
    for (uint32_t link = current(resource).readers; link != none; link = readers_[link].next) {
        const uint32_t reader = readers_[link].node;
        if (reader == newest_)
            continue;
        const Instr& last = program_.instr_at(nodes_[reader].positions.end - 1);
        depend_on(reader, id == no_instr ? 0 : model_.overwrite_delay(program_, last, program_.instrs[id]));
    }
    if (resource.writer != none)
        depend_on(resource.writer, 1);
    resource = written;
}

// A value is written once, so only its def needs remembering.
void DependencyGraph::add_values(const Resource& written) {
    const Instr& instr = program_.instrs[written.instr];
    const std::span<const Operand> srcs = program_.srcs(instr);
    for (unsigned i = 0; i < srcs.size(); ++i) {
        program_.for_each_value(srcs.subspan(i, 1), [&](ValueId value) {
            if (const Resource& read = values_[value]; read.block == block_)
                wait_for_writer(read, instr, i);
            else if (read.result != 0)
                earlier_results_.push_back({newest_, read.result});
        });
    }
    program_.for_each_value(program_.defs(instr), [&](ValueId value) { values_[value] = written; });
}

void DependencyGraph::add_registers(const Resource& written) {
    const Instr& instr = program_.instrs[written.instr];
    const std::span<const Operand> srcs = program_.srcs(instr);
    for (unsigned i = 0; i < srcs.size(); ++i) {
        InstrId awaited = no_instr; // neighbouring registers mostly have one writer
        for (Resource& resource : registers_of(srcs[i])) {
            if (current(resource).writer == none) {
                if (resource.result != 0)
                    earlier_results_.push_back({newest_, resource.result});
            } else if (std::exchange(awaited, resource.instr) != resource.instr) {
                wait_for_writer(resource, instr, i);
            }
            add_reader(resource);
        }
    }
    for (const Operand& def : program_.defs(instr))
        for (Resource& resource : registers_of(def))
            overwrite(resource, written);
}

void DependencyGraph::add_late_inputs() {
    const std::span<const Operand> inputs = program_.inputs();
    for (unsigned i = 0; i < inputs.size(); ++i) {
        const Timing timing = model_.input_timing(i);
        if (timing.queue == 0)
            continue;
        late_inputs_.push_back({.result = ++results_, .latency = timing.latency, .queue = timing.queue});
        if (is_allocated_)
            std::ranges::fill(registers_of(inputs[i]), Resource{.result = results_});
        else
            program_.for_each_value(inputs.subspan(i, 1), [&](ValueId value) { values_[value].result = results_; });
    }
}

void DependencyGraph::add_implicit(const Timing& timing) {
    for_each_bit(timing.reads, [&](unsigned bit) {
        Resource& resource = current(implicit_[bit]);
        if (resource.writer != none)
            depend_on(resource.writer, resource.latency);
        add_reader(resource);
    });
    for_each_bit(timing.writes, [&](unsigned bit) {
        overwrite(implicit_[bit], {block_, newest_, none, no_instr, 0, timing.cycles});
    });
}

// Adds an instruction to the newest node, and returns whether it is a barrier.
inline bool DependencyGraph::add_instr(InstrId id) {
    const Instr& instr = program_.instrs[id];
    const Timing timing = timing_of(instr);
    Node& node = nodes_.back();
    node.result = timing.queue != 0 ? ++results_ : 0;
    const Resource written{block_, newest_, none, id, node.result, timing.latency, uint16_t(node.cycles)};
    if (is_allocated_)
        add_registers(written);
    else
        add_values(written);
    if ((timing.reads | timing.writes) != 0)
        add_implicit(timing);
    node.depth = node.tail = std::max<uint32_t>(node.tail, node.cycles + (instr.def_count != 0 ? timing.latency : 0));
    node.clause = std::max(node.clause, timing.clause);
    node.queue = timing.queue;
    node.settles_queue = timing.settles_queue;
    node.ends_preamble = timing.ends_preamble;
    node.latency = timing.latency;
    node.cycles += timing.cycles;
    return timing.barrier || instr.has(Instr::Terminator);
}

// Orders the newest node after all before it. A node that has a successor is ordered through that one.
void DependencyGraph::add_barrier() {
    for (uint32_t node = barrier_ == none ? 0 : barrier_; node < newest_; ++node)
        if (nodes_[node].last_edge == none)
            depend_on(node, 0);
    barrier_ = newest_;
}

bool DependencyGraph::build(BlockId block) {
    const uint32_t end = program_.blocks[block].instrs.end;
    uint32_t position = block == 0 ? 1 : body_begin(program_, program_.blocks[block]);
    if (end < position + 2)
        return false;
    block_ = block;
    nodes_.clear();
    edges_.clear();
    readers_.clear();
    earlier_results_.clear();
    barrier_ = none;
    for (newest_ = 0; position < end; ++newest_) {
        nodes_.push_back({{position, position}});
        if (barrier_ != none)
            depend_on(barrier_, 0);
        bool is_barrier = false;
        do {
            nodes_.back().positions.end = position + 1;
            is_barrier |= add_instr(program_.order[position++]);
        } while (position < end && program_.instr_at(position).has(Instr::NoSpillBefore));
        if (is_barrier)
            add_barrier();
    }
    // Backwards, all the edges that leave a node come before any that leads to it.
    for (auto edge = edges_.rbegin(); edge != edges_.rend(); ++edge)
        nodes_[edge->from].depth = std::max(nodes_[edge->from].depth, nodes_[edge->to].depth + edge->delay);
    return true;
}

std::string print_dependencies(const Program& program, const ScheduleModel& model) {
    std::string text;
    DependencyGraph graph(program, model, false);
    for (const BlockId block : program.block_ids()) {
        if (!graph.build(block))
            continue;
        text += "length\n";
        auto edge = graph.edges().begin();
        for (const DependencyGraph::Node& node : graph.nodes()) {
            append_format(text, "node {} {} {} {} {:d}", node.cycles, node.tail, node.queue, node.latency,
                          node.settles_queue);
            for (const auto end = edge + node.predecessors; edge != end; ++edge)
                append_format(text, " after {} {}", edge->from, edge->delay);
            text += '\n';
        }
    }
    return text;
}

} // namespace tepui::mir
