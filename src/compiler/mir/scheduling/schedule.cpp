// A top-down list scheduler over a window of 64 nodes, so its cost is linear in the block's size.
//
// Before allocation it keeps, for every node that is still to come, the registers to spare there if the rest of the
// block follows in the incoming order. Issuing a node early takes its growth from the nodes that it overtakes, and is
// refused if one of them has too few. The oldest node overtakes none, so it can always go.
#include "compiler/mir/scheduling/schedule.h"

#include "compiler/mir/analysis/liveness.h"
#include "util/bits.h"

namespace tepui::mir {

uint32_t ScheduleModel::delay(const Program&, const Instr&, const Instr&, unsigned, uint32_t latency) const {
    return latency;
}

uint32_t ScheduleModel::overwrite_delay(const Program&, const Instr&, const Instr&) const {
    return 0;
}

namespace {

constexpr uint32_t implicit_resources = 32;

// One instruction, or several that stay together.
struct ScheduleNode {
    Range positions;
    uint32_t cycles = 0;
    int16_t priority = 0;
    uint8_t clause = 0;
    uint8_t queue = 0;
    uint16_t latency = 0;
    uint32_t first_slot = 0; // in which it can issue without idle slots
    std::array<uint32_t, max_queues> awaits{}; // the last place in each queue that it needs
};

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
            limit_[bank] = (budget[bank] != 0 ? budget[bank] : target.banks[bank].size) + target.banks[bank].lendable;
        for (const RegisterClass& type : target.classes)
            units_.emplace_back()[type.bank] = type.size;
    }

    void start(BlockId id, std::span<const ScheduleNode> nodes) {
        nodes_ = nodes;
        Counts live = live_in_counts(program_, program_.blocks[id]);
        for (uint32_t position = program_.blocks[id].instrs.begin; position < nodes[0].positions.begin; ++position) {
            const Footprint print = footprint(program_, instr_at(position));
            for_each_bit(print.touched, [&](unsigned bank) { live[bank] += print.banks[bank].growth(); });
        }
        PerBank room{};
        for (unsigned bank = 0; bank < max_banks; ++bank)
            room[bank] = room_above(live[bank], bank);
        costs_.resize(nodes.size());
        for (size_t node = 0; node < nodes.size(); ++node) {
            costs_[node] = Cost{room, PerBank{}, PerBank{}, true};
            for (uint32_t position = nodes[node].positions.begin; position < nodes[node].positions.end; ++position)
                add_cost(costs_[node], instr_at(position), live, room);
        }
        for_each_live_out(program_, id, [&](ValueId value) { uses_left_[value] |= live_out; });
        waiting_.clear();
        for (admitted_ = 0; admitted_ < std::min<size_t>(nodes.size(), ReadyList::window); ++admitted_)
            waiting_.push_back(admitted_);
    }

    void finish(BlockId id) {
        for_each_live_out(program_, id, [&](ValueId value) { uses_left_[value] = 0; });
    }

    // Each round asks about nodes in ascending order.
    void begin_round() {
        overtaken_ = 0;
        least_room_ = ample;
    }

    bool allows(uint32_t node) {
        if (node == waiting_[0])
            return true;
        if (nodes_[node].positions.size() > 1)
            return false;
        for (; waiting_[overtaken_] != node; ++overtaken_)
            least_room_ = lesser(least_room_, costs_[waiting_[overtaken_]].room);
        PerBank need = costs_[node].written;
        if (fits(need) || !costs_[node].reuses_sources)
            return fits(need);
        program_.for_each_value(program_.srcs(instr_at(nodes_[node].positions.begin)), [&](ValueId value) {
            if (uses_left_[value] == 1)
                need -= units_[program_.values[value].type];
        });
        return fits(need);
    }

    void issue(uint32_t node) {
        PerBank growth = costs_[node].kept;
        for (uint32_t position = nodes_[node].positions.begin; position < nodes_[node].positions.end; ++position) {
            program_.for_each_value(program_.srcs(instr_at(position)), [&](ValueId value) {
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
        PerBank written; // defs and clobbers
        PerBank kept; // defs that are used
        bool reuses_sources; // its defs can take the registers of all sources that die
    };

    const Instr& instr_at(uint32_t position) const { return program_.instrs[program_.order[position]]; }
    int16_t room_above(uint32_t used, unsigned bank) const {
        return int16_t(limit_[bank] - std::min(limit_[bank], used));
    }
    bool fits(PerBank need) const {
        const auto over = std::bit_cast<std::array<uint64_t, 2>>(need > least_room_);
        return (over[0] | over[1]) == 0;
    }

    void add_cost(Cost& cost, const Instr& instr, Counts& live, PerBank& room) {
        const Footprint print = footprint(program_, instr);
        for_each_bit(print.touched, [&](unsigned bank) {
            const Effect& effect = print.banks[bank];
            cost.room[bank] = std::min<int16_t>(cost.room[bank], room_above(effect.demand_with_lent(live[bank]), bank));
            cost.written[bank] += effect.defs + effect.clobbered + effect.lent_clobbered;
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

    void run() {
        for (BlockId id = 0; id < program_.blocks.size(); ++id) {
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
    };

    const Instr& instr_at(uint32_t position) const { return program_.instrs[program_.order[position]]; }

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

    Timing timing_of(const Instr& instr) const {
        if (instr.opcode != pseudo::Group)
            return model_.timing(program_, instr);
        Timing total;
        total.cycles = 0;
        total.priority = INT16_MIN;
        for (InstrId id = group_members(instr).begin; id < group_members(instr).end; ++id) {
            const Timing member = model_.timing(program_, program_.instrs[id]);
            total.latency = std::max<uint16_t>(total.latency, total.cycles + member.latency);
            total.cycles += member.cycles;
            total.clause = std::max(total.clause, member.clause);
            total.priority = std::max(total.priority, member.priority);
            total.barrier = total.barrier || member.barrier;
            total.reads |= member.reads;
            total.writes |= member.writes;
        }
        return total;
    }

    void add_read(uint32_t resource, const Instr& instr, unsigned source) {
        uint32_t delay = 0;
        if (graph_.writer(resource) != none) {
            const Write& write = writes_[resource];
            const bool grouped = write.instr->opcode == pseudo::Group || instr.opcode == pseudo::Group;
            delay = write.offset +
                    (grouped ? write.latency : model_.delay(program_, *write.instr, instr, source, write.latency));
            delay -= std::min(delay, nodes_.back().cycles);
        } else if (guard_ != nullptr) {
            return;
        }
        graph_.read(resource, delay);
    }

    void add_write(uint32_t resource, const Instr& instr, uint16_t latency) {
        graph_.for_each_reader(resource, [&](uint32_t reader) {
            graph_.depend_on(reader,
                             model_.overwrite_delay(program_, instr_at(nodes_[reader].positions.end - 1), instr));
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
        for_each_bit(guard_ == nullptr ? instr.clobbers : 0, [&](unsigned index) {
            const Clobber& clobber = program_.target->clobbers[index];
            for (uint32_t reg = clobber.first; reg < clobber.first + clobber.count; ++reg)
                add_write(register_resource(clobber.bank, reg), instr, 0);
        });
        ScheduleNode& node = nodes_.back();
        tail = std::max<uint32_t>(tail, node.cycles + (instr.def_count != 0 ? timing.latency : 0));
        node.priority = node.positions.size() == 1 ? timing.priority : std::max(node.priority, timing.priority);
        node.clause = std::max(node.clause, timing.clause);
        node.queue = timing.queue;
        node.latency = timing.latency;
        node.cycles += timing.cycles;
        return timing.barrier || instr.has(Instr::Terminator | Instr::Epilogue);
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
                barrier |= add_instr(instr_at(position++), tail);
            } while (position < end && instr_at(position).has(Instr::NoSpillBefore | Instr::Glued));
            graph_.set_tail(tail);
            if (barrier)
                graph_.barrier();
        }
        graph_.finish();
    }

    uint32_t idle_slots(const ScheduleNode& node) const { return std::max(node.first_slot, slot_) - slot_; }

    uint32_t stall(const ScheduleNode& node) const {
        uint32_t until = cycle_;
        for (unsigned queue = 1; queue < max_queues; ++queue)
            if (node.awaits[queue] > queues_[queue].awaited)
                until = std::max(until, queues_[queue].done_at);
        return until - cycle_;
    }

    void pass_time(uint32_t id) {
        const ScheduleNode& node = nodes_[id];
        cycle_ += std::max(idle_slots(node), stall(node));
        slot_ += idle_slots(node);
        for (unsigned queue = 1; queue < max_queues; ++queue)
            if (node.awaits[queue] > queues_[queue].awaited)
                queues_[queue].awaited = queues_[queue].issued;
        Queue& own = queues_[node.queue];
        ++own.issued;
        own.done_at = std::max(own.done_at, cycle_ + node.latency);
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

    // Higher is better: the shortest wait, then the open clause, then priority, then depth.
    uint64_t rank_without_wait(uint32_t node, uint8_t clause) const {
        return fixed_ranks_[node] | uint64_t{clause != 0 && nodes_[node].clause == clause} << 48;
    }
    uint64_t cost_of_wait(const ScheduleNode& node) const {
        return uint64_t{std::min(idle_slots(node) + stall(node), 0x3fffU)} << 49;
    }

    void issue_all() {
        result_.clear();
        ready_.start(graph_);
        slot_ = cycle_ = 0;
        queues_ = {};
        fixed_ranks_.resize(nodes_.size());
        for (uint32_t node = 0; node < nodes_.size(); ++node)
            fixed_ranks_[node] =
                uint64_t{0x4000} << 49 | uint64_t(nodes_[node].priority - INT16_MIN) << 32 | graph_.depth(node);
        uint8_t clause = 0;
        while (!ready_.done()) {
            uint32_t best = none;
            uint64_t best_rank = 0;
            if (guard_ != nullptr)
                guard_->begin_round();
            for (const uint32_t node : ready_.ready()) {
                uint64_t node_rank = clause == 0 ? fixed_ranks_[node] : rank_without_wait(node, clause);
                if (node_rank <= best_rank)
                    continue;
                node_rank -= cost_of_wait(nodes_[node]);
                if (node_rank > best_rank && (guard_ == nullptr || guard_->allows(node))) {
                    best = node;
                    best_rank = node_rank;
                }
            }
            pass_time(best);
            ready_.issue(best, slot_);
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
    std::vector<uint64_t> fixed_ranks_;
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
    mark_deaths(program);
}

void schedule_allocated(Program& program, const ScheduleModel& model) {
    ListScheduler(program, model, nullptr).run();
}

} // namespace tepui::mir
