// Gives each web of a memory bank a slot, by linear scan. Slots never move, so this needs no state for each block.
// Webs that one instruction reloads or stores form a packet, which gets neighbouring slots in one line of
// Bank::spill_batch slots, so that the target can move them with one vector access.
#include <queue>
#include <set>

#include "compiler/mir/allocation/assign.h"
#include "util/bits.h"

namespace tepui::mir {
namespace {

class SlotAllocator {
public:
    SlotAllocator(Program& program, BankId bank)
        : program_(program), bank_(bank), webs_(coalesce(program, 1U << bank)),
          packet_of_(program.values.size(), none) {
        for (const RegisterClass& type : program.target->classes)
            if (type.spill_class != no_class && program.target->classes[type.spill_class].bank == bank)
                line_width_ = std::max<uint32_t>(line_width_, program.target->banks[type.bank].spill_batch);
    }

    uint32_t run() {
        if (line_width_ > 1)
            form_packets();
        for (const Block& block : program_.blocks) {
            for (uint32_t position = block.instrs.begin; position < block.instrs.end; ++position) {
                const Instr& instr = program_.instrs[program_.order[position]];
                expire(read_time(instr.opcode == pseudo::Phi ? block.instrs.begin : position));
                for (const Operand& def : program_.defs(instr))
                    if (mine(def) && webs_.of(def.value).reg == no_register)
                        place(webs_.find(def.value), program_.target->classes[def.type].size);
            }
        }
        for (const InstrId id : program_.order)
            write_slots(program_.instrs[id]);
        return used_;
    }

private:
    struct Packet {
        std::array<uint32_t, widest_batch> webs{};
        uint32_t count = 0;
    };
    // A line's slots keep one size, so moves between slots never overlap in part.
    struct Line {
        uint32_t first;
        uint32_t size;
        uint32_t taken; // a mask
    };
    struct Taken {
        uint32_t end;
        uint32_t line;
        uint32_t index;

        bool operator>(const Taken& other) const { return end > other.end; }
    };

    bool mine(const Operand& operand) const {
        return operand.is_register() && !operand.is_undefined() && program_.target->classes[operand.type].bank == bank_;
    }

    std::span<Operand> slots_of(const Instr& instr) {
        const std::span<Operand> slots =
            instr.opcode == pseudo::Spill ? program_.defs(instr).first(instr.src_count) : program_.srcs(instr);
        return (instr.opcode == pseudo::Spill || instr.opcode == pseudo::Reload) && mine(slots[0])
                   ? slots
                   : std::span<Operand>();
    }

    // Inner loops first; then full batches; then reloads, because a store can more often be moved to suit.
    void form_packets() {
        std::vector<std::array<uint32_t, 2>> batches;
        for (const Block& block : program_.blocks)
            for (const InstrId id : program_.instrs_of(block))
                if (const Instr& instr = program_.instrs[id]; slots_of(instr).size() > 1)
                    batches.push_back(
                        {~(block.loop_depth << 8 | instr.src_count << 1 | (instr.opcode == pseudo::Reload ? 1 : 0)),
                         id});
        std::sort(batches.begin(), batches.end());
        for (const auto& batch : batches) {
            const std::span<const Operand> slots = slots_of(program_.instrs[batch[1]]);
            uint32_t packet = none;
            for (const Operand& slot : slots)
                if (const uint32_t known = packet_of_[webs_.find(slot.value)];
                    known != none && packets_[known].count < line_width_ && slot.type == slots[0].type)
                    packet = known;
            for (const Operand& slot : slots) {
                const uint32_t web = webs_.find(slot.value);
                if (packet_of_[web] != none || slot.type != slots[0].type)
                    continue;
                if (packet == none || packets_[packet].count == line_width_) {
                    packet = uint32_t(packets_.size());
                    packets_.emplace_back();
                }
                packets_[packet].webs[packets_[packet].count++] = web;
                packet_of_[web] = packet;
            }
        }
    }

    // Files the line under the longest run of free slots that it has.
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

    uint32_t find_line(uint32_t count, uint32_t size) {
        for (uint32_t room = count; room <= line_width_; ++room)
            if (!lines_by_room_[size - 1][room].empty())
                return *lines_by_room_[size - 1][room].begin();
        const uint32_t end = lines_.empty() ? 0 : lines_.back().first + lines_.back().size * line_width_;
        lines_.push_back({align_up(end, size), size, 0});
        return uint32_t(lines_.size() - 1);
    }

    void place(uint32_t web, uint32_t size) {
        const Packet packet = packet_of_[web] != none ? packets_[packet_of_[web]] : Packet{{web}, 1};
        const uint32_t line = find_line(packet.count, size);
        uint32_t index = 0;
        while ((lines_[line].taken >> index & low_mask(packet.count)) != 0)
            ++index;
        file_line(line, uint32_t(lines_[line].taken | low_mask(packet.count) << index));
        for (uint32_t i = 0; i < packet.count; ++i, ++index) {
            Web& member = webs_.webs[packet.webs[i]];
            uint32_t end = 0;
            for (uint32_t span = member.spans; span != none; span = webs_.spans[span].next)
                end = webs_.spans[span].end;
            member.reg = lines_[line].first + index * size;
            used_ = std::max<uint32_t>(used_, member.reg + size);
            taken_.push({end, line, index});
        }
    }

    // Also sorts a batch by slot.
    void write_slots(const Instr& instr) {
        const std::span<Operand> defs = program_.defs(instr);
        const std::span<Operand> srcs = program_.srcs(instr);
        for (const std::span<Operand> operands : {defs, srcs})
            for (Operand& operand : operands)
                if (mine(operand))
                    operand.reg = webs_.of(operand.value).reg;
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
    Webs webs_;
    uint32_t line_width_ = 1;
    std::vector<uint32_t> packet_of_; // for each web
    std::vector<Packet> packets_;
    std::vector<Line> lines_;
    std::array<std::array<std::set<uint32_t>, widest_batch + 1>, 2>
        lines_by_room_; // by size, and by free slots in a row
    std::priority_queue<Taken, std::vector<Taken>, std::greater<>> taken_;
    uint32_t used_ = 0;
};

} // namespace

uint32_t assign_slots(Program& program, BankId bank) {
    return SlotAllocator(program, bank).run();
}

} // namespace tepui::mir
