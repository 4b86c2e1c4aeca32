// Gives each web of a memory bank a slot, by linear scan. Slots never move, so this needs no state for each block.
#include <queue>

#include "compiler/mir/assign.h"
#include "util/bits.h"

namespace tepui::mir {
namespace {

class SlotAllocator {
public:
    SlotAllocator(Program& program, BankId bank)
        : program_(program), bank_(bank), webs_(coalesce(program, 1U << bank)) {}

    uint32_t run(std::vector<uint32_t>& slots) {
        for (const Block& block : program_.blocks) {
            for (uint32_t position = block.instrs.begin; position < block.instrs.end; ++position) {
                const Instr& instr = program_.instrs[program_.order[position]];
                expire(read_time(instr.opcode == kPhi ? block.instrs.begin : position));
                for (Operand& def : program_.defs(instr))
                    if (mine(def))
                        def.reg = slots[def.value] = slot_for(def);
            }
        }
        for (const InstrId id : program_.order)
            for (Operand& src : program_.srcs(program_.instrs[id]))
                if (mine(src) && !src.is_undefined())
                    src.reg = slots[src.value];
        return count_;
    }

private:
    struct Taken {
        uint32_t end;
        uint32_t slot;
        uint32_t size;

        bool operator>(const Taken& other) const { return end != other.end ? end > other.end : slot > other.slot; }
    };
    template <typename T>
    using MinHeap = std::priority_queue<T, std::vector<T>, std::greater<>>;

    bool mine(const Operand& operand) const {
        return operand.is_register() && program_.target->classes[operand.type].bank == bank_;
    }

    void expire(uint32_t now) {
        for (; !taken_.empty() && taken_.top().end <= now; taken_.pop())
            free_[taken_.top().size - 1].push(taken_.top().slot);
    }

    uint32_t take(uint32_t size) {
        MinHeap<uint32_t>& free = free_[size - 1];
        if (!free.empty()) {
            const uint32_t slot = free.top();
            free.pop();
            return slot;
        }
        if (count_ % size != 0)
            free_[0].push(count_++);
        count_ += size;
        return count_ - size;
    }

    uint32_t slot_for(const Operand& def) {
        Web& web = webs_.of(def.value);
        if (web.reg == kNoRegister) {
            const uint32_t size = program_.target->classes[def.type].size;
            uint32_t end = 0;
            for (uint32_t span = web.spans; span != kNone; span = webs_.spans[span].next)
                end = webs_.spans[span].end;
            web.reg = take(size);
            taken_.push({end, web.reg, size});
        }
        return web.reg;
    }

    Program& program_;
    BankId bank_;
    Webs webs_;
    MinHeap<Taken> taken_;
    std::array<MinHeap<uint32_t>, 2>
        free_; // by size; a slot keeps its size, so moves between slots never overlap in part
    uint32_t count_ = 0;
};

} // namespace

uint32_t assign_slots(Program& program, BankId bank) {
    std::vector<uint32_t> slots(program.values.size(), kNoRegister);
    return SlotAllocator(program, bank).run(slots);
}

} // namespace tepui::mir
