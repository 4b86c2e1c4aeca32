// Adds what the hardware needs around each instruction, as Mesa's ir3_legalize.c does: sync flags and delay slots by
// the rules of isa/hazards.h, and the marks (jp), (ei) and (ul).
//
// It needs the final order of the instructions, and leaves code that adreno::find_hazard() accepts. Hazards flow
// forwards in one walk. If a back edge brings new ones to its loop, the outermost loop there is walked again. After
// a few rounds, back edges wait for everything, so the cost stays linear.
#include <algorithm>
#include <unordered_map>
#include <utility>

#include "freedreno/ir3/emit.h"
#include "freedreno/isa/counts.h"
#include "freedreno/isa/hazards.h"
#include "freedreno/isa/reconvergence.h"

namespace tepui::ir3 {
namespace {

constexpr unsigned rounds_before_draining = 4;

class Legalizer {
public:
    Legalizer(const Listing& listing, const ShaderLaunch& launch, const adreno::Core& core)
        : in_(listing), launch_(launch), core_(core), successors_(adreno::lane_successors(listing.code)),
          new_indices_(listing.size()), is_entry_(adreno::find_block_entries(successors_)),
          starts_loop_(listing.size()), state_(core) {
        for (uint32_t index = 0; index < listing.size(); ++index)
            if (successors_[index][1] <= index)
                starts_loop_[successors_[index][1]] = true;
    }

    Listing run() {
        out_.code.reserve(in_.size() + in_.size() / 4);
        out_.notes.reserve(in_.size() + in_.size() / 4);
        state_ = initial_state();
        if (is_entry_[0])
            entry(0).merge(state_);
        uint32_t done = 0;
        for (const auto [first, end] : outermost_loops()) {
            walk(done, first, false);
            for (unsigned round = 1; !walk(first, end, round > rounds_before_draining); ++round) {
                out_.code.resize(new_indices_[first]);
                out_.notes.resize(new_indices_[first]);
            }
            done = end;
        }
        walk(done, in_.size(), false);
        out_.resolve_targets(new_indices_);
        return std::move(out_);
    }

private:
    adreno::HazardState& entry(uint32_t index) { return entries_.try_emplace(index, core_).first->second; }

    // The results of texture prefetches are still on their way when the shader starts.
    adreno::HazardState initial_state() const {
        adreno::HazardState state(core_);
        for (const TexturePrefetch& prefetch : launch_.prefetches) {
            const adreno::Instruction lookup{.op = adreno::Op::Sam,
                                             .dst = adreno::register_operand(prefetch.first_register, prefetch.half),
                                             .mask = prefetch.mask};
            state.issue(lookup, adreno::Footprint(lookup, core_));
        }
        return state;
    }

    // The shortest runs of instructions that hold all back edges, in order.
    std::vector<mir::Range> outermost_loops() const {
        std::vector<mir::Range> loops;
        for (uint32_t index = 0; index < in_.size(); ++index) {
            uint32_t first = std::min(successors_[index][0], successors_[index][1]);
            if (first > index)
                continue;
            for (; !loops.empty() && loops.back().end > first; loops.pop_back())
                first = std::min(first, loops.back().begin);
            loops.push_back({first, index + 1});
        }
        return loops;
    }

    // Appends these instructions to the output. Returns false if a back edge brought new hazards.
    bool walk(uint32_t first, uint32_t end, bool drain) {
        bool settled = true;
        for (uint32_t index = first; index < end; ++index) {
            if (is_entry_[index]) {
                state_ = entry(index);
                run_start_ = out_.size();
            }
            new_indices_[index] = out_.size();
            place(index, drain && successors_[index][1] <= index);
            if (successors_[index][0] == index + 1 && starts_loop_[index + 1] &&
                !adreno::info(in_.code[index].op).is_branch)
                wait_before_loop(index + 1);
            for (const uint32_t next : successors_[index])
                if (next != adreno::no_successor && is_entry_[next])
                    settled &= !entry(next).merge(state_) || next > index;
        }
        return settled;
    }

    // Adds the registers that the instruction's word does not name: all of an indexed array, and the outputs at `end`.
    adreno::Needs needs_of(const adreno::Instruction& instruction, const adreno::Footprint& footprint,
                           const Note& note) const {
        adreno::Needs needs = state_.needs(instruction, footprint);
        for (unsigned i = 0; i < note.array_length; ++i) {
            const bool writes = instruction.dst.is_relative();
            const adreno::RegisterUse element{uint8_t(note.array_first + i),
                                              writes ? instruction.dst.half : instruction.a.half, 0};
            if (writes)
                state_.add_write_needs(needs, element);
            else
                state_.add_read_needs(needs, element, true);
        }
        if (instruction.op == adreno::Op::End) {
            for (const RegisterBinding& output : launch_.outputs)
                for_each_bit(output.mask, [&](unsigned i) {
                    state_.add_read_needs(needs, {uint8_t(output.first_register + i), output.half, 0}, true);
                });
            needs.delay = 0;
        }
        // The next stage may read the registers that are passed on to it with its first instruction.
        if (instruction.op == adreno::Op::Chmask)
            for (uint8_t passed = 0; passed < 3; ++passed)
                state_.add_read_needs(needs, {passed, false, 0}, false);
        // Other waves and the next stage must see all that was stored.
        if (instruction.op == adreno::Op::Shpe || instruction.op == adreno::Op::Chmask ||
            instruction.op == adreno::Op::Bar)
            needs.ss = needs.sy = true;
        return needs;
    }

    // Idle slots that only the first turn needs go before the loop.
    void wait_before_loop(uint32_t header) {
        const adreno::Instruction& first = in_.code[header];
        const unsigned delay = state_.needs(first, adreno::Footprint(first, core_)).delay;
        if (delay == 0)
            return;
        adreno::Instruction nop{.repeat = uint8_t(delay - 1)};
        nop.ss = state_.needs(nop, adreno::Footprint(nop, core_)).ss;
        out_.add(nop, {out_.notes.back().line});
        state_.wait(nop.ss, false);
        state_.idle(delay);
    }

    // Whether results behind (ss) have arrived, but have not been waited for. A special function then takes the flag,
    // which costs nothing, so that their readers need not wait for its result as well.
    bool has_finished_results() const {
        constexpr uint32_t farthest = 64;
        uint32_t cycles = 0;
        for (uint32_t index = out_.size(); index-- > run_start_ && cycles < farthest;) {
            const adreno::Instruction& earlier = out_.code[index];
            if (adreno::result_sync(earlier) == adreno::Sync::Ss)
                return cycles >= adreno::result_latency(earlier, false);
            if (earlier.ss)
                break;
            cycles += earlier.slots() + earlier.nop;
        }
        return false;
    }

    // Copies one instruction, after the waits that it needs.
    void place(uint32_t index, bool drain) {
        adreno::Instruction instruction = in_.code[index];
        const Note& note = in_.notes[index];
        const adreno::Footprint footprint(instruction, core_);
        adreno::Needs needs =
            drain ? adreno::Needs{true, true, core_.delays.other} : needs_of(instruction, footprint, note);
        const bool jp = std::exchange(instruction.jp, false);
        const uint32_t first = out_.size();
        adreno::Instruction* previous = first > run_start_ ? &out_.code.back() : nullptr;

        // Up to three idle slots fit in the (nopN) field of the instruction before, which saves a nop.
        if (needs.delay != 0 && previous != nullptr && (previous->category() == 2 || previous->category() == 3) &&
            previous->repeat == 0) {
            const unsigned folded = std::min(needs.delay, 3U - previous->nop);
            previous->nop += folded;
            needs.delay -= folded;
            state_.idle(folded);
        }
        // Categories 5 and up have no (ss) of their own. The instruction before can wait in their place.
        const bool carries_ss = instruction.category() < 5 || adreno::info(instruction.op).is_alias;
        const bool ss_goes_back = needs.ss && !carries_ss && needs.delay == 0 && previous != nullptr &&
                                  previous->is_alu() && adreno::result_sync(*previous) == adreno::Sync::None;
        if (ss_goes_back) {
            previous->ss = true;
            state_.wait(true, false);
        } else if (needs.delay != 0 || (needs.ss && !carries_ss)) {
            adreno::Instruction nop{.repeat = uint8_t(std::max(needs.delay, 1U) - 1)};
            nop.ss = (needs.ss && !carries_ss) || state_.needs(nop, adreno::Footprint(nop, core_)).ss;
            out_.add(nop, {note.line});
            state_.wait(nop.ss, false);
            state_.idle(nop.slots());
        }
        instruction.ss |= (needs.ss && carries_ss) || (instruction.category() == 4 && has_finished_results());
        instruction.sy |= needs.sy;
        state_.issue(instruction, footprint, {note.array_first, instruction.dst.half, 0},
                     instruction.dst.is_relative() ? note.array_length : 0);
        if (adreno::info(instruction.op).is_branch)
            instruction.target += int32_t(index);
        out_.add(instruction, note);
        // Lanes rejoin at the first of the instructions that stand for this one.
        out_.code[first].jp = jp;
    }

    const Listing& in_;
    const ShaderLaunch& launch_;
    const adreno::Core& core_;
    std::vector<std::array<uint32_t, 2>> successors_;
    std::vector<uint32_t> new_indices_;
    std::vector<bool> is_entry_;
    std::vector<bool> starts_loop_;
    std::unordered_map<uint32_t, adreno::HazardState> entries_;
    adreno::HazardState state_;
    Listing out_;
    uint32_t run_start_ = 0; // instructions from here on are reached only by falling through
};

// (jp) marks every address at which lanes may be parked; see isa/reconvergence.h.
void mark_rejoin_points(Listing& listing) {
    for (uint32_t index = 0; index < listing.size(); ++index)
        if (listing.notes[index].divergent)
            listing.code[adreno::parking_address(listing.code[index], index)].jp = true;
    adreno::spread_rejoin_points(listing.code);
}

// (ei) on the last read of a varying releases their storage for other waves. All lanes must get there, so it is set
// only if every read comes before the first branch or kill of the main part. Otherwise the storage is released at the
// end.
void mark_last_varying(Listing& listing, bool prefetches) {
    const auto is_shpe = [](const adreno::Instruction& instruction) { return instruction.op == adreno::Op::Shpe; };
    const auto shpe = std::find_if(listing.code.begin(), listing.code.end(), is_shpe);
    const auto shps =
        std::find_if(listing.code.begin(), shpe, [](const adreno::Instruction& i) { return i.op == adreno::Op::Shps; });
    const std::vector<uint32_t> arrivals = listing.count_arrivals();
    uint32_t start = shpe == listing.code.end() ? 0 : uint32_t(shps - listing.code.begin() + shps->target);
    std::optional<uint32_t> last;
    bool straight = true;
    for (uint32_t index = start; index < listing.size(); ++index) {
        const adreno::Instruction& instruction = listing.code[index];
        straight &= (index == start || arrivals[index] == 0 || !last) && instruction.category() != 0;
        if (adreno::info(instruction.op).is_varying) {
            if (!straight)
                return;
            last = index;
        }
    }
    if (last) {
        listing.code[*last].ei = true;
    } else if (prefetches) {
        // A prefetch holds the varyings until some instruction releases them.
        const adreno::Operand first{.kind = adreno::Operand::Immediate};
        listing.code.insert(listing.code.begin() + start, {.op = adreno::Op::BaryF,
                                                           .ei = true,
                                                           .dst = adreno::register_operand(adreno::no_register),
                                                           .a = first,
                                                           .b = adreno::register_operand(0)});
        listing.notes.insert(listing.notes.begin() + start, Note{listing.notes[start].line});
    }
}

// (ul) marks the last use of each value of a0.x. Such a value never lives from one block into another, so one backward
// walk finds them.
void mark_last_address_uses(Listing& listing) {
    bool read_later = false;
    for (uint32_t index = listing.size(); index-- > 0;) {
        adreno::Instruction& instruction = listing.code[index];
        read_later &= !instruction.dst.is_register(adreno::a0);
        if (instruction.is_indexed())
            instruction.ul = !std::exchange(read_later, true);
    }
}

} // namespace

void legalize(Listing& listing, const ShaderLaunch& launch, const adreno::Core& core) {
    mark_last_varying(listing, !launch.prefetches.empty());
    mark_rejoin_points(listing);
    mark_last_address_uses(listing);
    listing = Legalizer(listing, launch, core).run();
}

} // namespace tepui::ir3
