// Gives a slot to each spilled value of one memory bank. Values are first coalesced into bundles, so that a phi of
// slots mostly needs no move. Then a linear scan (Poletto and Sarkar) reuses a slot once its bundle has ended. A value
// never changes its slot, so this needs no state for each block, and costs O(n log n).
//
// The bundles that one instruction stores or reloads form a *slot group*. It gets neighbouring slots in one line of
// Bank::spill_batch slots, so that the target can move it with one vector access.
#include <queue>
#include <set>

#include "compiler/mir/allocation/assign.h"
#include "util/bits.h"

namespace tepui::mir {
namespace {

class SlotAllocator {
public:
    SlotAllocator(Program& program, BankId bank)
        : program_(program), bank_(bank), bundles_(coalesce(program, 1U << bank)),
          group_of_(program.values.size(), none) {
        for (const RegisterClass& type : program.target->classes)
            if (type.spill_class != no_class && program.target->classes[type.spill_class].bank == bank)
                line_width_ = std::max<uint32_t>(line_width_, program.target->banks[type.bank].spill_batch);
    }

    uint32_t run() {
        if (line_width_ > 1)
            form_groups();
        for (const Block& block : program_.blocks) {
            for (uint32_t position = block.instrs.begin; position < block.instrs.end; ++position) {
                const Instr& instr = program_.instr_at(position);
                expire(read_time(instr.opcode == pseudo::Phi ? block.instrs.begin : position));
                for (const Operand& def : program_.defs(instr))
                    if (in_bank(def) && bundles_.of(def.value).reg == no_register)
                        place(bundles_.find(def.value), program_.target->classes[def.type].size);
            }
        }
        for (const InstrId id : program_.order)
            write_slots(program_.instrs[id]);
        return used_;
    }

private:
    struct SlotGroup {
        std::array<uint32_t, widest_batch> bundles{};
        uint32_t count = 0;
    };
    // A line's slots keep one size, so moves between slots never overlap in part.
    struct Line {
        uint32_t first;
        uint32_t size;
        uint32_t taken; // a mask
    };
    // A slot that is in use until the time `end`.
    struct Taken {
        uint32_t end;
        uint32_t line;
        uint32_t index;

        bool operator>(const Taken& other) const { return end > other.end; }
    };

    bool in_bank(const Operand& operand) const {
        return operand.is_register() && !operand.is_undefined() && program_.target->classes[operand.type].bank == bank_;
    }

    std::span<Operand> slots_of(const Instr& instr) {
        const std::span<Operand> slots = instr.opcode == pseudo::Spill ? program_.defs(instr) : program_.srcs(instr);
        return (instr.opcode == pseudo::Spill || instr.opcode == pseudo::Reload) && in_bank(slots[0])
                   ? slots
                   : std::span<Operand>();
    }

    // A bundle can be in only one group, so the batches that gain most choose first: those in inner loops, then the
    // fullest, and then reloads, because a store can more often be moved to suit.
    void form_groups() {
        std::vector<std::pair<uint32_t, InstrId>> batches;
        for (const Block& block : program_.blocks)
            for (const InstrId id : program_.instrs_of(block))
                if (const Instr& instr = program_.instrs[id]; slots_of(instr).size() > 1)
                    batches.emplace_back(
                        ~(block.loop_depth << 8 | instr.src_count << 1 | (instr.opcode == pseudo::Reload ? 1 : 0)), id);
        std::sort(batches.begin(), batches.end());
        for (const auto& batch : batches) {
            const std::span<const Operand> slots = slots_of(program_.instrs[batch.second]);
            uint32_t group = none;
            for (const Operand& slot : slots)
                if (const uint32_t known = group_of_[bundles_.find(slot.value)];
                    known != none && groups_[known].count < line_width_ && slot.type == slots[0].type)
                    group = known;
            for (const Operand& slot : slots) {
                const uint32_t bundle = bundles_.find(slot.value);
                if (group_of_[bundle] != none || slot.type != slots[0].type)
                    continue;
                if (group == none || groups_[group].count == line_width_) {
                    group = uint32_t(groups_.size());
                    groups_.emplace_back();
                }
                groups_[group].bundles[groups_[group].count++] = bundle;
                group_of_[bundle] = group;
            }
        }
    }

    // Sets which of a line's slots are taken, and files the line under its longest run of free ones.
    void file_line(uint32_t line, uint32_t taken) {
        const auto longest_run = [&](uint32_t mask) {
            uint32_t run = 0;
            for (uint64_t free = ~mask & low_mask(line_width_); free != 0; free &= free >> 1)
                ++run;
            return run;
        };
        Line& state = lines_[line];
        lines_by_room_[state.size - 1][longest_run(state.taken)].erase(line);
        state.taken = taken;
        if (const uint32_t run = longest_run(taken); run != 0)
            lines_by_room_[state.size - 1][run].insert(line);
    }

    void expire(uint32_t now) {
        for (; !taken_.empty() && taken_.top().end <= now; taken_.pop())
            file_line(taken_.top().line, lines_[taken_.top().line].taken & ~(1U << taken_.top().index));
    }

    // The line whose free run fits `count` slots most tightly, or else a new one.
    uint32_t find_line(uint32_t count, uint32_t size) {
        for (uint32_t room = count; room <= line_width_; ++room)
            if (!lines_by_room_[size - 1][room].empty())
                return *lines_by_room_[size - 1][room].begin();
        const uint32_t end = lines_.empty() ? 0 : lines_.back().first + lines_.back().size * line_width_;
        lines_.push_back({align_up(end, size), size, 0});
        return uint32_t(lines_.size() - 1);
    }

    // Places the bundle, and with it the rest of its group.
    void place(uint32_t bundle, uint32_t size) {
        const SlotGroup group = group_of_[bundle] != none ? groups_[group_of_[bundle]] : SlotGroup{{bundle}, 1};
        const uint32_t line = find_line(group.count, size);
        uint32_t index = 0;
        while ((lines_[line].taken >> index & low_mask(group.count)) != 0)
            ++index;
        file_line(line, uint32_t(lines_[line].taken | low_mask(group.count) << index));
        for (uint32_t i = 0; i < group.count; ++i, ++index) {
            Bundle& member = bundles_.bundles[group.bundles[i]];
            uint32_t end = 0;
            for (uint32_t segment = member.segments; segment != none; segment = bundles_.segments[segment].next)
                end = bundles_.segments[segment].end;
            member.reg = Register(lines_[line].first + index * size);
            used_ = std::max<uint32_t>(used_, member.reg + size);
            taken_.push({end, line, index});
        }
    }

    // Writes the slots into an instruction's operands, and sorts a batch by slot.
    void write_slots(const Instr& instr) {
        const std::span<Operand> defs = program_.defs(instr);
        const std::span<Operand> srcs = program_.srcs(instr);
        for (const std::span<Operand> operands : {defs, srcs})
            for (Operand& operand : operands)
                if (in_bank(operand))
                    operand.reg = bundles_.of(operand.value).reg;
        const std::span<const Operand> slots = slots_of(instr);
        for (size_t next = 1; next < slots.size(); ++next) {
            for (size_t i = next; i > 0 && slots[i].reg < slots[i - 1].reg; --i) {
                std::swap(defs[i], defs[i - 1]);
                std::swap(srcs[i], srcs[i - 1]);
            }
        }
    }

    Program& program_;
    BankId bank_;
    Bundles bundles_;
    uint32_t line_width_ = 1;
    PoolVector<uint32_t> group_of_; // for each bundle
    PoolVector<SlotGroup> groups_;
    PoolVector<Line> lines_;
    std::array<std::array<std::set<uint32_t>, widest_batch + 1>, 2>
        lines_by_room_; // by size, and by free slots in a set
    std::priority_queue<Taken, std::vector<Taken>, std::greater<>> taken_;
    uint32_t used_ = 0;
};

} // namespace

uint32_t assign_slots(Program& program, BankId bank) {
    return SlotAllocator(program, bank).run();
}

} // namespace tepui::mir
