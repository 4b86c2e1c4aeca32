// Reorders each block to hide latency. It is a top-down list scheduler (Gibbons and Muchnick, "Efficient Instruction
// Scheduling for a Pipelined Architecture"): of the ready nodes it issues the one that waits least, and of those the
// one deepest on the critical path. Only the 64 oldest nodes are candidates, so the cost is linear in the block's size.
//
// Before allocation it must not raise pressure above the budget, which the back end chose from the incoming order. So
// it keeps, for every node that is still to come, the registers to spare there if the rest of the block follows in that
// order. Issuing a node early takes its growth from the nodes that it overtakes, and is refused if one of them has too
// few. The oldest node overtakes none and can always go, so there is no dead end. The same rule makes a second writer
// of a full bank, such as an address register, wait for the first one's readers.
#include "compiler/mir/scheduling/schedule.h"

#include "compiler/mir/analysis/liveness.h"
#include "compiler/mir/scheduling/dependency_graph.h"
#include "util/bits.h"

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

namespace {

// The graph's first resources are the bits of Timing::reads and Timing::writes. Values or registers follow.
constexpr uint32_t implicit_resources = 32;
constexpr uint64_t longest_wait = 0x3fff;

// One instruction, or several that stay together.
struct ScheduleNode {
    Range positions;
    uint32_t cycles = 0;
    uint8_t clause = 0;
    uint8_t queue = 0;
    bool settles_queue = false;
    bool ends_preamble = false;
    uint16_t latency = 0;
    uint32_t first_slot = 0; // in which it can issue without idle slots
    std::array<uint32_t, max_queues> awaits{}; // the last place in each queue that it needs
};

// Counts the operations that went to one of the hardware's queues, and how many of them an earlier stall has covered.
struct Queue {
    uint32_t issued = 0;
    uint32_t awaited = 0;
    uint32_t done_at = 0;
};

// A number for each bank, in one SIMD register.
using PerBank = int16_t __attribute__((vector_size(2 * max_banks)));

PerBank lesser(PerBank a, PerBank b) {
    return a < b ? a : b;
}

// Says which nodes may go early without exceeding the budget.
class PressureGuard {
public:
    PressureGuard(const Program& program, const Counts& budget) : program_(program), uses_left_(program.values.size()) {
        const Target& target = *program.target;
        for (size_t bank = 0; bank < target.banks.size(); ++bank)
            limit_[bank] = budget[bank] != 0 ? budget[bank] : target.banks[bank].size;
        for (const RegisterClass& type : target.classes)
            units_.emplace_back()[type.bank] = type.size;
    }

    // Walks the block in its incoming order, to find the room at each node and the number of uses of each value.
    void start(BlockId id, std::span<const ScheduleNode> nodes) {
        nodes_ = nodes;
        Counts live = live_in_counts(program_, program_.blocks[id]);
        for (uint32_t position = program_.blocks[id].instrs.begin; position < nodes[0].positions.begin; ++position) {
            const Footprint effects = footprint(program_, program_.instr_at(position));
            for_each_bit(effects.touched, [&](unsigned bank) { live[bank] += effects.banks[bank].growth(); });
        }
        PerBank room{};
        for (unsigned bank = 0; bank < max_banks; ++bank)
            room[bank] = room_above(live[bank], bank);
        costs_.resize(nodes.size());
        for (size_t node = 0; node < nodes.size(); ++node) {
            costs_[node] = Cost{room, PerBank{}, PerBank{}, true};
            for (uint32_t position = nodes[node].positions.begin; position < nodes[node].positions.end; ++position)
                add_cost(costs_[node], program_.instr_at(position), live, room);
        }
        for_each_live_out(program_, id, [&](ValueId value) { uses_left_[value] |= live_out; });
        waiting_.clear();
        for (admitted_ = 0; admitted_ < std::min<size_t>(nodes.size(), ReadyList::window); ++admitted_)
            waiting_.push_back(admitted_);
    }

    void finish(BlockId id) {
        for_each_live_out(program_, id, [&](ValueId value) { uses_left_[value] = 0; });
    }

    // A round is the choice of one node. It asks allows() about nodes in ascending order, so that the least room among
    // the overtaken nodes is a running minimum.
    void begin_round() {
        overtaken_ = 0;
        least_room_ = ample;
    }

    bool allows(uint32_t node) {
        if (node == waiting_[0])
            return true;
        // The need of a node of several instructions is not known exactly, so it keeps its place.
        if (nodes_[node].positions.size() > 1)
            return false;
        for (; waiting_[overtaken_] != node; ++overtaken_)
            least_room_ = lesser(least_room_, costs_[waiting_[overtaken_]].room);
        PerBank need = costs_[node].written;
        if (fits(need) || !costs_[node].reuses_sources)
            return fits(need);
        // It may still fit, in the registers of the sources that it is the last to read.
        program_.for_each_value(program_.srcs(program_.instr_at(nodes_[node].positions.begin)), [&](ValueId value) {
            if (uses_left_[value] == 1)
                need -= units_[program_.values[value].type];
        });
        return fits(need);
    }

    // Charges the node's growth to the nodes that it has overtaken.
    void issue(uint32_t node) {
        PerBank growth = costs_[node].kept;
        for (uint32_t position = nodes_[node].positions.begin; position < nodes_[node].positions.end; ++position) {
            program_.for_each_value(program_.srcs(program_.instr_at(position)), [&](ValueId value) {
                if (--uses_left_[value] == 0)
                    growth -= units_[program_.values[value].type];
            });
        }
        auto earlier = waiting_.begin();
        for (; *earlier != node; ++earlier)
            costs_[*earlier].room = lesser(costs_[*earlier].room - growth, ample);
        waiting_.erase(earlier);
        if (admitted_ < nodes_.size())
            waiting_.push_back(admitted_++);
    }

private:
    static constexpr uint32_t live_out = 1U << 31; // in uses_left_
    static constexpr PerBank ample = PerBank{} + 2 * int16_t{max_registers};

    struct Cost {
        PerBank room; // the registers to spare at this node; 0 where it is over the budget already
        PerBank written; // all its defs
        PerBank kept; // defs that are used
        bool reuses_sources; // its defs can take the registers of all sources that die
    };

    int16_t room_above(uint32_t used, unsigned bank) const {
        return int16_t(limit_[bank] - std::min(limit_[bank], used));
    }
    bool fits(PerBank need) const {
        const auto over = std::bit_cast<std::array<uint64_t, 2>>(need > least_room_);
        return (over[0] | over[1]) == 0;
    }

    void add_cost(Cost& cost, const Instr& instr, Counts& live, PerBank& room) {
        const Footprint effects = footprint(program_, instr);
        for_each_bit(effects.touched, [&](unsigned bank) {
            const Effect& effect = effects.banks[bank];
            cost.room[bank] = std::min<int16_t>(cost.room[bank], room_above(effect.demand(live[bank]), bank));
            cost.written[bank] += effect.defs;
            cost.kept[bank] += effect.defs - effect.dead;
            live[bank] += effect.growth();
            room[bank] = room_above(live[bank], bank);
        });
        for (const Operand& def : program_.defs(instr))
            cost.reuses_sources &= def.count <= 1 && !def.has(Operand::EarlyClobber | Operand::Tied);
        for (const Operand& src : program_.srcs(instr))
            cost.reuses_sources &= !src.has(Operand::LateKill);
        program_.for_each_value(program_.srcs(instr), [&](ValueId value) { ++uses_left_[value]; });
    }

    const Program& program_;
    Counts limit_{};
    std::vector<PerBank> units_; // for each class
    std::span<const ScheduleNode> nodes_;
    std::vector<Cost> costs_;
    std::vector<uint32_t> uses_left_;
    std::vector<uint32_t> waiting_; // the window's nodes, oldest first
    uint32_t admitted_ = 0;
    size_t overtaken_ = 0;
    PerBank least_room_{}; // among the first `overtaken_` waiting nodes
};

class ListScheduler {
public:
    // Without a guard, dependencies are through registers rather than values.
    ListScheduler(Program& program, const ScheduleModel& model, PressureGuard* guard)
        : program_(program), model_(model), guard_(guard) {
        writes_.resize(guard != nullptr ? implicit_resources + program.values.size() : 0);
    }

    // The clocks and the queues run on from each block to the next, so a result is awaited where it is first used.
    void run() {
        await_inputs();
        for (const BlockId id : program_.block_ids()) {
            const Block& block = program_.blocks[id];
            const uint32_t begin = id == 0 ? 1 : body_begin(program_, block);
            if (block.instrs.end - begin < 2)
                continue;
            build_graph(begin, block.instrs.end);
            if (guard_ != nullptr)
                guard_->start(id, nodes_);
            issue_all();
            std::copy(result_.begin(), result_.end(), program_.order.begin() + begin);
            if (guard_ != nullptr)
                guard_->finish(id);
        }
    }

private:
    // The last write of a resource.
    struct Write {
        const Instr* instr = nullptr;
        uint16_t latency = 0;
        uint16_t offset = 0; // cycles after its node's first instruction
        uint8_t queue = 0; // with `place` in it, once the write has been issued
        uint32_t place = 0;
    };

    template <typename Visit>
    void for_each_resource(const Operand& operand, Visit visit) {
        if (guard_ != nullptr) {
            program_.for_each_value({&operand, 1}, [&](ValueId value) { visit(implicit_resources + value); });
        } else if (operand.is_register()) {
            const RegisterClass& type = program_.target->classes[operand.type];
            for (unsigned unit = 0; unit < operand.count * type.size; ++unit)
                visit(register_resource(type.bank, operand.reg + unit));
        }
    }

    uint32_t register_resource(BankId bank, uint32_t reg) {
        const uint32_t resource = implicit_resources + reg * max_banks + bank;
        if (resource >= writes_.size())
            writes_.resize(size_t{2} * resource);
        return resource;
    }

    void enqueue(std::span<const Operand> defs, uint8_t queue, uint32_t latency) {
        Queue& own = queues_[queue];
        ++own.issued;
        own.done_at = std::max(own.done_at, cycle_ + latency);
        for (const Operand& def : defs) {
            for_each_resource(def, [&](uint32_t resource) {
                writes_[resource].queue = queue;
                writes_[resource].place = own.issued;
            });
        }
    }

    void await_inputs() {
        for (Queue& queue : queues_)
            queue = {queue.issued, queue.issued, cycle_};
        const std::span<const Operand> inputs = program_.defs(program_.instr_at(0));
        for (unsigned i = 0; i < inputs.size(); ++i)
            if (const Timing timing = model_.input_timing(i); timing.queue != 0)
                enqueue(inputs.subspan(i, 1), timing.queue, timing.latency);
    }

    // For a resource that an earlier block wrote last.
    void await_earlier_write(uint32_t resource) {
        if (const Write& write = writes_[resource]; write.queue != 0)
            nodes_.back().awaits[write.queue] = std::max(nodes_.back().awaits[write.queue], write.place);
    }

    // A group takes as long as its members in turn, and touches all that they touch.
    Timing timing_of(const Instr& instr) const {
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

    // The delay between two nodes is counted from their first instructions.
    void add_read(uint32_t resource, const Instr& instr, unsigned source) {
        uint32_t delay = 0;
        if (graph_.writer(resource) != none) {
            const Write& write = writes_[resource];
            const bool grouped = write.instr->opcode == pseudo::Group || instr.opcode == pseudo::Group;
            delay = write.offset +
                    (grouped ? write.latency : model_.delay(program_, *write.instr, instr, source, write.latency));
            delay -= std::min(delay, nodes_.back().cycles);
        } else {
            await_earlier_write(resource);
            if (guard_ != nullptr)
                return;
        }
        graph_.read(resource, delay);
    }

    void add_write(uint32_t resource, const Instr& instr, uint16_t latency) {
        graph_.for_each_reader(resource, [&](uint32_t reader) {
            graph_.depend_on(
                reader, model_.overwrite_delay(program_, program_.instr_at(nodes_[reader].positions.end - 1), instr));
        });
        graph_.write(resource, latency);
        writes_[resource] = {&instr, latency, uint16_t(nodes_.back().cycles)};
    }

    // Returns whether it is a barrier.
    bool add_instr(const Instr& instr, uint32_t& tail) {
        const Timing timing = timing_of(instr);
        const std::span<const Operand> srcs = program_.srcs(instr);
        for (unsigned i = 0; i < srcs.size(); ++i)
            for_each_resource(srcs[i], [&](uint32_t resource) { add_read(resource, instr, i); });
        for_each_bit(timing.reads, [&](unsigned resource) { graph_.read(resource); });
        for (const Operand& def : program_.defs(instr))
            for_each_resource(def, [&](uint32_t resource) { add_write(resource, instr, timing.latency); });
        for_each_bit(timing.writes, [&](unsigned resource) { graph_.write(resource, timing.cycles); });
        ScheduleNode& node = nodes_.back();
        tail = std::max<uint32_t>(tail, node.cycles + (instr.def_count != 0 ? timing.latency : 0));
        node.clause = std::max(node.clause, timing.clause);
        node.queue = timing.queue;
        node.settles_queue = timing.settles_queue;
        node.ends_preamble = timing.ends_preamble;
        node.latency = timing.latency;
        node.cycles += timing.cycles;
        return timing.barrier || instr.has(Instr::Terminator);
    }

    void build_graph(uint32_t position, uint32_t end) {
        graph_.clear();
        nodes_.clear();
        while (position < end) {
            graph_.add_node();
            nodes_.push_back({{position, position}});
            bool barrier = false;
            uint32_t tail = 0;
            do {
                nodes_.back().positions.end = position + 1;
                barrier |= add_instr(program_.instr_at(position++), tail);
            } while (position < end && program_.instr_at(position).has(Instr::NoSpillBefore));
            graph_.set_tail(tail);
            if (barrier)
                graph_.barrier();
        }
        graph_.finish();
    }

    // Two clocks run. slot_ counts issue slots, which is what fixed latencies are measured in, and cycle_ also counts
    // the stalls on queues.
    uint32_t idle_slots(const ScheduleNode& node) const { return std::max(node.first_slot, slot_) - slot_; }

    uint32_t stall(const ScheduleNode& node) const {
        uint32_t until = cycle_;
        for (unsigned queue = 1; queue < max_queues; ++queue)
            if (node.awaits[queue] > queues_[queue].awaited)
                until = std::max(until, queues_[queue].done_at);
        return until - cycle_;
    }

    // Advances both clocks past a node, and tells its successors when they can issue.
    void pass_time(uint32_t id) {
        const ScheduleNode& node = nodes_[id];
        cycle_ += std::max(idle_slots(node), stall(node));
        slot_ += idle_slots(node);
        for (unsigned queue = 1; queue < max_queues; ++queue)
            if (node.awaits[queue] > queues_[queue].awaited)
                queues_[queue].awaited = queues_[queue].issued;
        Queue& own = queues_[node.queue];
        if (node.settles_queue && own.done_at <= cycle_)
            own.awaited = own.issued;
        if (node.queue != 0)
            enqueue(program_.defs(program_.instr_at(node.positions.end - 1)), node.queue, node.latency);
        if (node.ends_preamble)
            await_inputs();
        for (const DependencyGraph::Edge& edge : graph_.successors(id)) {
            ScheduleNode& next = nodes_[edge.node];
            if (node.queue == 0)
                next.first_slot = std::max(next.first_slot, slot_ + edge.delay);
            else if (edge.delay != 0)
                next.awaits[node.queue] = own.issued;
        }
        slot_ += node.cycles;
        cycle_ += std::max<uint32_t>(node.cycles, node.queue != 0 ? 1 : 0);
    }

    // A rank packs three criteria into one number, and higher is better: the shortest wait, then the open clause, then
    // depth. The wait is dearest to compute, and is subtracted only for a node that could still win.
    uint64_t rank_without_wait(uint32_t node, uint8_t clause) const {
        const bool continues_clause = clause != 0 && nodes_[node].clause == clause;
        return (longest_wait + 1) << 33 | uint64_t{continues_clause} << 32 | graph_.depth(node);
    }
    uint64_t cost_of_wait(const ScheduleNode& node) const {
        return std::min<uint64_t>(idle_slots(node) + stall(node), longest_wait) << 33;
    }

    void issue_all() {
        result_.clear();
        ready_.start(graph_);
        uint8_t clause = 0;
        while (!ready_.done()) {
            uint32_t best = none;
            uint64_t best_rank = 0;
            if (guard_ != nullptr)
                guard_->begin_round();
            for (const uint32_t node : ready_.ready()) {
                uint64_t node_rank = rank_without_wait(node, clause);
                if (node_rank <= best_rank)
                    continue;
                node_rank -= cost_of_wait(nodes_[node]);
                if (node_rank > best_rank && (guard_ == nullptr || guard_->allows(node))) {
                    best = node;
                    best_rank = node_rank;
                }
            }
            pass_time(best);
            ready_.issue(best);
            if (guard_ != nullptr)
                guard_->issue(best);
            const ScheduleNode& node = nodes_[best];
            clause = node.clause;
            for (uint32_t position = node.positions.begin; position < node.positions.end; ++position)
                result_.push_back(program_.order[position]);
        }
    }

    Program& program_;
    const ScheduleModel& model_;
    PressureGuard* guard_;
    DependencyGraph graph_;
    ReadyList ready_;
    std::vector<ScheduleNode> nodes_;
    std::vector<Write> writes_;
    std::vector<InstrId> result_;
    uint32_t slot_ = 0;
    uint32_t cycle_ = 0;
    std::array<Queue, max_queues> queues_{};
};

} // namespace

void schedule(Program& program, const ScheduleModel& model, const Counts& budget) {
    PressureGuard guard(program, budget);
    ListScheduler(program, model, &guard).run();
    // Another use of a value may now be its last.
    mark_deaths(program);
}

void schedule_allocated(Program& program, const ScheduleModel& model) {
    ListScheduler(program, model, nullptr).run();
}

} // namespace tepui::mir
