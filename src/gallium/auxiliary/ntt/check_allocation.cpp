// Checks an allocation by running the program symbolically, as regalloc2's checker does. It uses neither the liveness
// nor the webs, so a mistake in those cannot hide itself.
//
// A place is one channel of a real register. The state says which virtual channels have their value in their place on
// every path so far. A write evicts whatever else was there, and a read must find its channel. A loop is repeated until
// the state at its head stops changing. It runs only with --validate.
#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "gallium/auxiliary/ntt/virtual_program.h"

namespace tepui::ntt {
namespace {

class AllocationChecker {
public:
    AllocationChecker(const VirtualProgram& program, const Allocation& allocation)
        : program_(program), allocation_(allocation) {}

    void run() {
        check_homes();
        state_.emplace().arrays.resize(4 * program_.arrays.size(), Status::Undefined);
        forget_outputs();
        for (at_ = 0; at_ < program_.instructions.size(); ++at_) {
            const tgsi::Instruction& instruction = program_.instructions[at_];
            if (state_)
                execute(instruction);
            follow_flow(instruction.opcode);
        }
    }

private:
    // Where paths join, the later status in this list wins. A value that is undefined may be read from anywhere.
    enum class Status : uint8_t { Undefined, Present, Lost };
    using Key = std::pair<uint32_t, ChannelId>; // the place, and the virtual channel
    struct State {
        std::map<Key, Status> channels; // without those that are lost
        std::vector<Status> arrays;

        bool operator==(const State&) const = default;
    };
    using Path = std::optional<State>; // nothing where no path leads
    struct Loop {
        uint32_t start;
        Path breaks;
    };

    void require(bool holds, const char* complaint) const {
        if (!holds)
            fail(ErrorKind::Internal, "the allocation is wrong at virtual instruction {}: {}", at_, complaint);
    }

    void check_homes() const {
        for (RegisterId reg{0}; reg < program_.registers(); ++reg) {
            const Home& home = allocation_.homes[reg];
            const bool output = program_.is_output(reg);
            require(tgsi::Source{{}, home.channels}.channels(tgsi::all_channels) == tgsi::all_channels,
                    "two channels share a place");
            require(!(output || program_.pinned[reg]) || home.channels == tgsi::identity_swizzle,
                    "a pinned register has moved");
            require(!output || (home.file == tgsi::File::Output && home.index == reg - program_.temporaries()),
                    "an output has moved");
        }
        for (size_t i = 0; i < program_.arrays.size(); ++i)
            require(allocation_.array_bases[i] + program_.arrays[i].length <=
                        (i + 1 < program_.arrays.size() ? allocation_.array_bases[i + 1] : allocation_.temporaries),
                    "arrays overlap");
    }

    // Outputs are numbered after the temporaries, with a gap that catches a home one past the last temporary.
    Key key(ChannelId channel) const {
        const Home& home = allocation_.homes[register_of(channel)];
        const uint32_t reg = home.index + (home.file == tgsi::File::Output ? allocation_.temporaries + 1 : 0);
        return {4 * reg + home.channels[channel % 4], channel};
    }

    void forget_outputs() {
        for (ChannelId channel(4 * program_.temporaries()); channel < 4 * program_.registers(); ++channel) {
            evict(key(channel).first);
            state_->channels[key(channel)] = Status::Undefined;
        }
    }

    void evict(uint32_t place) {
        std::map<Key, Status>& channels = state_->channels;
        for (auto entry = channels.lower_bound({place, ChannelId(0)});
             entry != channels.end() && entry->first.first == place;)
            entry = entry->second == Status::Present ? channels.erase(entry) : std::next(entry);
        for (size_t i = 0; i < program_.arrays.size(); ++i) {
            Status& status = state_->arrays[4 * i + place % 4];
            if (place / 4 - allocation_.array_bases[i] < program_.arrays[i].length && status == Status::Present)
                status = Status::Lost;
        }
    }

    void access_arrays(const tgsi::Instruction& instruction) {
        if (const uint16_t array = instruction.sources[0].array)
            for_each_bit(instruction.channels_read(0), [&](unsigned c) {
                require(state_->arrays[4 * (array - 1) + c] != Status::Lost, "an array was overwritten");
            });
        const uint16_t array = instruction.destination.array;
        for_each_bit(array != 0 ? instruction.destination.mask : 0, [&](unsigned c) {
            const Status before = state_->arrays[4 * (array - 1) + c];
            const uint32_t base = allocation_.array_bases[array - 1];
            std::erase_if(state_->channels, [&](const auto& entry) {
                const uint32_t place = entry.first.first;
                return place % 4 == c && place / 4 - base < program_.arrays[array - 1].length &&
                       entry.second == Status::Present;
            });
            state_->arrays[4 * (array - 1) + c] = std::max(before, Status::Present);
        });
    }

    void execute(const tgsi::Instruction& instruction) {
        std::map<Key, Status>& channels = state_->channels;
        program_.for_each_read(instruction, [&](ChannelId channel) {
            require(channels.contains(key(channel)), "a value is not in its register");
            require(instruction.opcode == tgsi::Opcode::MOV || program_.is_output(register_of(channel)) ||
                        allocation_.homes[register_of(channel)].file != tgsi::File::Output,
                    "an output is read");
        });
        access_arrays(instruction);
        // A copy within one place moves nothing, so it evicts nothing, and both channels are there afterwards.
        std::vector<std::pair<Key, Status>> written;
        program_.for_each_write(instruction, [&](ChannelId channel) {
            written.emplace_back(key(channel), is_undefining(instruction) ? Status::Undefined : Status::Present);
            if (is_plain_copy(instruction)) {
                const tgsi::Source& source = instruction.sources[0];
                const Key from = key(channel_of(program_.number(source), source.swizzle[channel % 4]));
                if (from.first == key(channel).first)
                    written.back().second = channels.at(from);
                else
                    moved_.push_back(key(channel).first);
            } else if (!is_undefining(instruction)) {
                moved_.push_back(key(channel).first);
            }
        });
        for (const uint32_t place : std::exchange(moved_, {})) {
            require(place / 4 != allocation_.temporaries, "a temporary is not declared");
            evict(place);
        }
        for (const auto& [where, status] : written)
            channels[where] = status;
        if (instruction.opcode == tgsi::Opcode::EMIT)
            forget_outputs();
    }

    static void meet(Path& into, const Path& other) {
        if (!into || !other) {
            into = into ? into : other;
            return;
        }
        std::erase_if(into->channels, [&](const auto& entry) { return !other->channels.contains(entry.first); });
        for (auto& [where, status] : into->channels)
            status = std::max(status, other->channels.at(where));
        for (size_t i = 0; i < into->arrays.size(); ++i)
            into->arrays[i] = std::max(into->arrays[i], other->arrays[i]);
    }

    void follow_flow(tgsi::Opcode opcode) {
        using enum tgsi::Opcode;
        if (opcode == IF || opcode == UIF) {
            branches_.push_back(state_);
        } else if (opcode == ELSE) {
            std::swap(state_, branches_.back());
        } else if (opcode == ENDIF) {
            meet(state_, branches_.back());
            branches_.pop_back();
        } else if (opcode == BGNLOOP) {
            meet(heads_[at_], state_);
            state_ = heads_[at_];
            loops_.push_back({at_});
        } else if (opcode == BRK) {
            meet(loops_.back().breaks, std::exchange(state_, std::nullopt));
        } else if (opcode == ENDLOOP) {
            Path& head = heads_[loops_.back().start];
            meet(state_, head);
            if (state_ != head) {
                head = state_;
                at_ = loops_.back().start;
                return;
            }
            state_ = std::move(loops_.back().breaks);
            loops_.pop_back();
        }
    }

    const VirtualProgram& program_;
    const Allocation& allocation_;
    uint32_t at_ = 0;
    Path state_;
    std::vector<Path> branches_;
    std::vector<Loop> loops_;
    std::map<uint32_t, Path> heads_; // kept from one visit to the next, so nested loops take no exponential time
    std::vector<uint32_t> moved_;
};

} // namespace

void check_allocation(const VirtualProgram& program, const Allocation& allocation) {
    AllocationChecker(program, allocation).run();
}

} // namespace tepui::ntt
