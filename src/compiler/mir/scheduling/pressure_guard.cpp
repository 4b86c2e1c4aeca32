#include "compiler/mir/scheduling/pressure_guard.h"

#include <numeric>

#include "compiler/mir/analysis/liveness.h"
#include "util/bits.h"

namespace tepui::mir {
namespace {

constexpr int16_t ample_room = 2 * max_registers;
// Sums of 16 bits are safe as long as no bank lacks more than this.
constexpr int16_t greatest_shortage = 24000;

auto lesser(auto a, auto b) {
    return a < b ? a : b;
}

auto greater(auto a, auto b) {
    return a > b ? a : b;
}

bool in_any_bank(auto comparison) {
    const auto halves = std::bit_cast<std::array<uint64_t, 2>>(comparison);
    return (halves[0] | halves[1]) != 0;
}

} // namespace

PressureGuard::PressureGuard(const Program& program, const Counts& budget)
    : program_(program), units_(program.target->classes.size()) {
    const Target& target = *program.target;
    for (size_t bank = 0; bank < target.banks.size(); ++bank)
        limit_[bank] = budget[bank] != 0 ? budget[bank] : target.banks[bank].size;
    for (size_t type = 0; type < units_.size(); ++type)
        units_[type][target.classes[type].bank] = target.classes[type].size;
}

bool PressureGuard::is_needed(BlockId block, Nodes nodes) {
    const Counts live = live_in_counts(program_, program_.blocks[block]);
    for (unsigned bank = 0; bank < max_banks; ++bank)
        spare_at_start_[bank] = int16_t(std::max<int64_t>(int64_t{limit_[bank]} - live[bank], -greatest_shortage - 1));
    // A node of several instructions keeps its place, which is also the guard's doing.
    if (nodes.back().positions.end - nodes.front().positions.begin != nodes.size())
        return true;
    PerBank spare = spare_at_start_;
    for (const InstrId id : program_.instrs_of(program_.blocks[block])) {
        for (const Operand& def : program_.defs(program_.instrs[id]))
            if (def.is_register())
                spare -= units_[def.type] * int16_t{def.count};
        if (in_any_bank(spare < 0))
            return true;
    }
    return false;
}

inline void PressureGuard::count_use(ValueId value, uint32_t count) {
    Uses& uses = uses_[value];
    uses = {block_, uses.block == block_ ? uses.left + count : count};
}

// `spare` is the budget less what is live, and moves on past the instruction.
inline void PressureGuard::add_cost(Cost& cost, const Instr& instr, PerBank& spare) {
    PerBank written{}, dead{}, dying{}, extra{};
    if (!has_constraints(program_.operands_of(instr))) {
        for (const Operand& def : program_.defs(instr)) {
            if (def.is_register())
                written += units_[def.type];
            if (def.has(Operand::Dies))
                dead += units_[def.type];
        }
        for (const Operand& src : program_.local_srcs(instr)) {
            if (src.is_register() && src.value != no_value)
                count_use(src.value, 1);
            if (src.has(Operand::Dies))
                dying += units_[src.type];
        }
        extra = greater(written - dying, PerBank{});
    } else {
        const Footprint effects = footprint(program_, instr);
        for_each_bit(effects.touched, [&](unsigned bank) {
            const Effect& effect = effects.banks[bank];
            written[bank] = int16_t(effect.defs);
            dead[bank] = int16_t(effect.dead);
            dying[bank] = int16_t(effect.dying);
            extra[bank] = int16_t(effect.demand(effect.dying) - effect.dying);
        });
        for (const Operand& def : program_.defs(instr))
            cost.reuses_sources &= def.count <= 1 && !def.has(Operand::EarlyClobber | Operand::Tied);
        for (const Operand& src : program_.srcs(instr))
            cost.reuses_sources &= !src.has(Operand::LateKill);
        program_.for_each_value(program_.local_srcs(instr), [&](ValueId value) { count_use(value, 1); });
    }
    cost.room = lesser(cost.room, greater(spare - extra, PerBank{}));
    cost.written += written;
    cost.kept += written - dead;
    spare -= written - dead - dying;
}

bool PressureGuard::start(BlockId block, Nodes nodes) {
    block_ = block;
    nodes_ = nodes;
    uses_.resize(program_.values.size());
    costs_.resize(std::max(costs_.size(), nodes.size()));
    PerBank spare = spare_at_start_;
    // The phis or inputs are taken as one more node, whose cost is of no interest.
    for (size_t next = 0; next <= nodes.size(); ++next) {
        const Range positions = next != 0 ? nodes[next - 1].positions
                                          : Range{program_.blocks[block].instrs.begin, nodes[0].positions.begin};
        Cost& cost = costs_[next != 0 ? next - 1 : 0];
        cost = {PerBank{} + ample_room, PerBank{}, PerBank{}, PerBank{}, true};
        for (uint32_t position = positions.begin; position < positions.end; ++position) {
            if (in_any_bank(spare < -greatest_shortage))
                return false;
            add_cost(cost, program_.instr_at(position), spare);
        }
    }
    // No issue uses this one up, and no value with it counts as having one use left.
    for_each_live_out(program_, block, [&](ValueId value) { count_use(value, 2); });
    waiting_.resize(nodes.size());
    std::iota(waiting_.begin(), waiting_.end(), 0);
    first_waiting_ = scanned_ = 0;
    least_room_ = PerBank{} + ample_room;
    return true;
}

bool PressureGuard::allows(uint32_t node) {
    if (node == waiting_[first_waiting_])
        return true;
    // The need of a node of several instructions is not known exactly, so it keeps its place.
    if (nodes_[node].positions.size() > 1)
        return false;
    PerBank least = least_room_;
    uint32_t scanned = scanned_;
    for (; scanned == first_waiting_ || waiting_[scanned - 1] < node; ++scanned) {
        Cost& overtaken = costs_[waiting_[scanned]];
        overtaken.room_before = least;
        least = lesser(least, overtaken.room);
        // Arithmetic that fills a wait must not take the registers with which a slow load could start early.
        if (nodes_[waiting_[scanned]].latency > 2 * schedule_window)
            least -= lesser(least, overtaken.kept);
    }
    least_room_ = least;
    scanned_ = scanned;
    const Cost& cost = costs_[node];
    PerBank need = cost.written;
    if (!in_any_bank(need > cost.room_before))
        return true;
    if (!cost.reuses_sources)
        return false;
    // It may still fit, in the registers of the sources that it is the last to read.
    program_.for_each_value(program_.srcs(program_.instr_at(nodes_[node].positions.begin)), [&](ValueId value) {
        if (uses_[value].left == 1)
            need -= units_[program_.values[value].type];
    });
    return !in_any_bank(need > cost.room_before);
}

void PressureGuard::issue(uint32_t node) {
    PerBank growth = costs_[node].kept;
    for (uint32_t position = nodes_[node].positions.begin; position < nodes_[node].positions.end; ++position) {
        program_.for_each_value(program_.srcs(program_.instr_at(position)), [&](ValueId value) {
            if (--uses_[value].left == 0)
                growth -= units_[program_.values[value].type];
        });
    }
    // The nodes that were overtaken each move up by one place, the last into that of this node.
    uint32_t* next = &waiting_[first_waiting_];
    for (uint32_t earlier = *next; earlier != node; earlier = std::exchange(*++next, earlier))
        costs_[earlier].room = lesser(costs_[earlier].room - growth, PerBank{} + ample_room);
    scanned_ = ++first_waiting_;
    least_room_ = PerBank{} + ample_room;
}

} // namespace tepui::mir
