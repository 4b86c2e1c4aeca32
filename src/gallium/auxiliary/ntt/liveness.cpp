// Live ranges, for each channel of each register on its own. The program is out of SSA form: a phi's register is
// written on every edge that leads to it.
//
// From the blocks that read a channel before writing it, a walk goes backwards to find where it is live in and out
// (path exploration, as in Brandner et al., "Computing Liveness Sets for SSA-Form Programs"). A second walk goes
// forwards from its writes, and keeps only the blocks where it may have been defined. So a value that is written under
// a condition in a loop starts at that loop, and not at the start of the shader.
//
// Both walks cross in one step any row of whole ifs and loops that neither access the channel nor break out of a loop
// around them. So the cost follows a channel's accesses and how deeply they are nested, not the length of its life.
#include <algorithm>
#include <span>
#include <utility>

#include "gallium/auxiliary/ntt/virtual_program.h"

namespace tepui::ntt {
namespace {

class LivenessFinder {
public:
    explicit LivenessFinder(const VirtualProgram& program) : program_(program) {}

    Liveness run() {
        find_blocks();
        find_rows();
        find_accesses();
        Liveness liveness{std::vector<LiveRange>(4 * program_.registers()), array_ranges()};
        for (auto first = accesses_.begin(); first != accesses_.end();) {
            const auto end =
                std::find_if(first, accesses_.end(), [&](const Access& a) { return a.channel != first->channel; });
            liveness.channels[first->channel] = channel_range({first, end});
            first = end;
        }
        return liveness;
    }

private:
    enum class Effect : uint8_t { Read, Write, Undefine, Clobber };
    struct Access {
        ChannelId channel;
        uint32_t time;
        Effect effect;
    };
    // The marks hold the number of the channel at hand, plus one, so they never need clearing.
    struct Block {
        uint32_t first = 0;
        uint32_t end = 0;
        uint32_t loop_first = 0; // the extent of the outermost loop around it, or its own
        uint32_t loop_end = 0;
        std::vector<uint32_t> predecessors, successors;
        uint32_t row = 0; // in rows_
        uint32_t accessed = 0, overwritten = 0, live_in = 0, live_out = 0, defined_in = 0, skipped = 0;
        uint32_t skip_end = 0; // if `skipped`, the channel is live and untouched from here up to that block
    };

    // A block ends with each flow instruction.
    void find_blocks() {
        using enum tgsi::Opcode;
        const std::vector<tgsi::Instruction>& code = program_.instructions;
        const std::vector<uint32_t> partner = tgsi::match_flow(code);
        uint32_t loop_first = 0, loop_end = 0;
        for (uint32_t i = 0, first = 0; i < code.size(); ++i) {
            block_of_.push_back(blocks_.size());
            if (code[i].info().kind != tgsi::Kind::Flow)
                continue;
            blocks_.push_back({first, i + 1, i < loop_end ? loop_first : first, std::max(loop_end, i + 1)});
            first = i + 1;
            if (code[i].opcode == BGNLOOP && i >= loop_end) {
                loop_first = first;
                loop_end = partner[i] + 1;
            }
        }
        for (uint32_t index = 0; index + 1 < blocks_.size(); ++index) {
            const uint32_t last = blocks_[index].end - 1;
            const tgsi::Opcode opcode = code[last].opcode;
            if (opcode != ELSE && opcode != ENDLOOP && opcode != BRK)
                add_edge(index, index + 1);
            if (opcode != ENDIF && opcode != BGNLOOP)
                add_edge(index, block_of_[partner[last]] + 1);
        }
    }

    // An unreachable block, such as the one after a BRK, gets no edges out either.
    void add_edge(uint32_t from, uint32_t to) {
        if (from != 0 && blocks_[from].predecessors.empty())
            return;
        blocks_[from].successors.push_back(to);
        blocks_[to].predecessors.push_back(from);
    }

    // A row holds blocks of one level of nesting, between which control can only pass from each to the next: an if or
    // a loop that follows a block continues its row, unless a BRK leads out of it.
    void find_rows() {
        using enum tgsi::Opcode;
        struct Construct {
            uint32_t row_before;
            bool is_left_by_break = false;
        };
        std::vector<Construct> open;
        std::optional<uint32_t> continued;
        for (uint32_t index = 0; index < blocks_.size(); ++index) {
            Block& block = blocks_[index];
            block.row = std::exchange(continued, std::nullopt).value_or(rows_.size());
            rows_.resize(std::max<size_t>(rows_.size(), block.row + 1));
            rows_[block.row].push_back(index);
            const tgsi::Opcode opcode = program_.instructions[block.end - 1].opcode;
            if (opcode == IF || opcode == UIF || opcode == BGNLOOP) {
                open.push_back({block.row});
            } else if (opcode == BRK) {
                open.back().is_left_by_break = true;
            } else if (opcode == ENDIF || opcode == ENDLOOP) {
                const Construct closed = open.back();
                open.pop_back();
                if (opcode == ENDIF && closed.is_left_by_break)
                    open.back().is_left_by_break = true;
                else
                    continued = closed.row_before;
            }
        }
    }

    // The earliest block of its row from which there is no access up to the block `index`.
    uint32_t start_of_untouched_stretch(std::span<const Access> accesses, uint32_t index) const {
        const auto later = std::ranges::lower_bound(accesses, 2 * blocks_[index].first, {}, &Access::time);
        const std::vector<uint32_t>& row = rows_[blocks_[index].row];
        return later == accesses.begin() ? row.front() : *std::ranges::upper_bound(row, block_of_[later[-1].time / 2]);
    }

    // EMIT and END read the outputs, and destroy whatever those registers hold.
    void find_accesses() {
        for (uint32_t i = 0; i < program_.instructions.size(); ++i) {
            const tgsi::Instruction& instruction = program_.instructions[i];
            program_.for_each_read(instruction, [&](ChannelId channel) {
                accesses_.push_back({channel, 2 * i, Effect::Read});
                if (program_.is_output(register_of(channel)))
                    accesses_.push_back({channel, 2 * i + 1, Effect::Clobber});
            });
            program_.for_each_write(instruction, [&](ChannelId channel) {
                accesses_.push_back(
                    {channel, 2 * i + 1, is_undefining(instruction) ? Effect::Undefine : Effect::Write});
            });
        }
        std::stable_sort(accesses_.begin(), accesses_.end(), [](auto& a, auto& b) { return a.channel < b.channel; });
    }

    // An indexed access may be to any element. So an array is live from its first access to its last, and throughout
    // any loop around them.
    std::vector<Segment> array_ranges() const {
        std::vector<Segment> ranges(program_.arrays.size(), {~0U, 0});
        for (uint32_t i = 0; i < program_.instructions.size(); ++i) {
            const tgsi::Instruction& instruction = program_.instructions[i];
            const Block& block = blocks_[block_of_[i]];
            const bool in_loop =
                block.loop_first != block.first || block.loop_end != block.end || block.predecessors.size() > 1;
            for (const uint16_t array : {instruction.destination.array, instruction.sources[0].array}) {
                if (array == 0)
                    continue;
                Segment& range = ranges[array - 1];
                range.start = std::min(range.start, 2 * (in_loop ? block.loop_first : i));
                range.end = std::max(range.end, in_loop ? 2 * block.loop_end : 2 * i + 2);
            }
        }
        return ranges;
    }

    Block& block_at(const Access& access) { return blocks_[block_of_[access.time / 2]]; }

    // The backward walk: sets live_in and live_out.
    void find_live_blocks(std::span<const Access> accesses, uint32_t mark) {
        // Nothing is defined before the loop around the first write.
        uint32_t earliest = ~0U;
        for (const Access& access : accesses) {
            Block& block = block_at(access);
            if (access.effect == Effect::Read && block.accessed != mark) {
                block.live_in = mark;
                work_.push_back(block_of_[access.time / 2]);
            }
            block.accessed = mark;
            block.overwritten = access.effect != Effect::Read ? mark : block.overwritten;
            earliest = access.effect == Effect::Write ? std::min(earliest, block.loop_first) : earliest;
        }
        while (!work_.empty()) {
            const uint32_t index = work_.back();
            work_.pop_back();
            if (const uint32_t start = start_of_untouched_stretch(accesses, index); start != index) {
                blocks_[start].live_in = blocks_[start].skipped = mark;
                blocks_[start].skip_end = index;
                work_.push_back(start);
                continue;
            }
            for (const uint32_t from : blocks_[index].predecessors) {
                Block& block = blocks_[from];
                block.live_out = mark;
                if (block.overwritten != mark && block.live_in != mark && block.end > earliest) {
                    block.live_in = mark;
                    work_.push_back(from);
                }
            }
        }
    }

    // The forward walk: sets defined_in, and makes a piece of each stretch that the value crosses untouched.
    void find_defined_blocks(std::span<const Access> accesses, uint32_t mark) {
        // The walk starts at each block whose last change to the channel is a write.
        uint32_t settled = ~0U;
        for (size_t i = accesses.size(); i-- > 0;) {
            const uint32_t index = block_of_[accesses[i].time / 2];
            if (accesses[i].effect != Effect::Read && std::exchange(settled, index) != index &&
                accesses[i].effect == Effect::Write)
                work_.push_back(index);
        }
        const ChannelId channel = accesses[0].channel;
        while (!work_.empty()) {
            const uint32_t index = work_.back();
            work_.pop_back();
            for (uint32_t to : blocks_[index].successors) {
                if (blocks_[to].live_in != mark || std::exchange(blocks_[to].defined_in, mark) == mark)
                    continue;
                if (const Block& start = blocks_[to]; start.skipped == mark) {
                    to = start.skip_end;
                    blocks_[to].defined_in = mark;
                    pieces_.push_back({2 * start.first, 2 * blocks_[to].first, channel});
                }
                const Block& block = blocks_[to];
                if (block.overwritten != mark)
                    work_.push_back(to);
                if (block.accessed != mark)
                    pieces_.push_back({2 * block.first, 2 * block.end, channel});
            }
        }
    }

    // Makes a segment of each stretch that is crossed and of each write with its reads, and joins those that touch.
    LiveRange channel_range(std::span<const Access> accesses) {
        const ChannelId channel = accesses[0].channel;
        const uint32_t mark = channel + 1;
        find_live_blocks(accesses, mark);
        pieces_.clear();
        find_defined_blocks(accesses, mark);
        for (size_t i = 0; i < accesses.size();) {
            const Block& block = block_at(accesses[i]);
            bool defined = block.defined_in == mark;
            if (defined)
                pieces_.push_back({2 * block.first, 2 * block.first, channel});
            for (; i < accesses.size() && &block_at(accesses[i]) == &block; ++i) {
                const Access& access = accesses[i];
                defined = access.effect == Effect::Read ? defined : access.effect == Effect::Write;
                if (access.effect == Effect::Write)
                    pieces_.push_back({access.time, access.time, channel});
                else if (access.effect == Effect::Clobber)
                    pieces_.push_back({access.time, access.time + 1, channel});
                if (defined)
                    pieces_.back().end = access.time + 1;
            }
            if (defined && block.live_out == mark)
                pieces_.back().end = 2 * block.end;
        }
        std::sort(pieces_.begin(), pieces_.end(), [](const Segment& a, const Segment& b) { return a.start < b.start; });
        LiveRange range;
        for (const Segment& piece : pieces_) {
            if (!range.empty() && range.back().end == piece.start)
                range.back().end = piece.end;
            else
                range.push_back(piece);
        }
        return range;
    }

    const VirtualProgram& program_;
    std::vector<Block> blocks_;
    std::vector<uint32_t> block_of_;
    std::vector<std::vector<uint32_t>> rows_;
    std::vector<Access> accesses_; // by channel, then time
    std::vector<uint32_t> work_;
    std::vector<Segment> pieces_;
};

} // namespace

Liveness find_liveness(const VirtualProgram& program) {
    return LivenessFinder(program).run();
}

} // namespace tepui::ntt
