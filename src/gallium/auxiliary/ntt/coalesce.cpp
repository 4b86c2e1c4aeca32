// Copy coalescing. Selection emits a MOV to gather each vector, feed each phi and write each output, and this pass lets
// most of them vanish.
//
// The two registers of a MOV join one web if their channels can be arranged so that the copy moves nothing, and no two
// different values are then live in one channel. Two channels that a copy made equal may overlap, as in the value-based
// interference of Boissinot et al., "Revisiting Out-of-SSA Translation" (CGO 2009). Webs are the sets of a union-find
// whose links carry a permutation of the channels.
//
// The program is not changed: the allocator gives a web one home, and apply_allocation() drops the copies. Each copy
// costs a binary search for each segment of the shorter live range.
#include <utility>

#include "gallium/auxiliary/ntt/live_range.h"

namespace tepui::ntt {
namespace {

tgsi::Swizzle compose_permutations(const tgsi::Swizzle& first, const tgsi::Swizzle& then) {
    return {then[first[0]], then[first[1]], then[first[2]], then[first[3]]};
}

class Coalescer {
public:
    Coalescer(const VirtualProgram& program, std::vector<LiveRange> channels, const tgsi::Limits& limits)
        : program_(program), nodes_(program.registers()), values_(channels.size()) {
        for (RegisterId reg{0}; reg < nodes_.size(); ++reg) {
            nodes_[reg].parent = reg;
            nodes_[reg].pinned = program.is_output(reg) || program.pinned[reg];
            for (unsigned c = 0; c < 4; ++c) {
                nodes_[reg].channels[c] = std::move(channels[channel_of(reg, c)]);
                values_[channel_of(reg, c)].same = channel_of(reg, c);
                // An EMIT destroys what an output holds, which counts as a write.
                values_[channel_of(reg, c)].writes = program.stage == Stage::Geometry && program.is_output(reg) ? 1 : 0;
            }
        }
        for (uint32_t i = 0; i < program.instructions.size(); ++i) {
            const tgsi::Instruction& instruction = program.instructions[i];
            program.for_each_read(instruction, [&](ChannelId channel) { ++nodes_[register_of(channel)].reads; });
            program.for_each_write(instruction, [&](ChannelId channel) {
                ++values_[channel].writes;
                values_[channel].last_write = i;
                // These chips spend an indirection on a lookup that writes an output.
                nodes_[register_of(channel)].must_not_be_output |=
                    instruction.info().kind == tgsi::Kind::Texture && !limits.modern_operands;
            });
        }
    }

    Webs run() {
        // Copies to outputs go first, and backwards, so that an output can take in a whole chain of phis.
        for (uint32_t i = program_.instructions.size(); i-- > 0;)
            join_copy(i, true);
        for (uint32_t i = 0; i < program_.instructions.size(); ++i)
            join_copy(i, false);
        Webs result;
        std::vector<uint32_t> web_of(nodes_.size());
        for (RegisterId reg{0}; reg < program_.temporaries(); ++reg) {
            if (nodes_[reg].parent == reg) {
                web_of[reg] = result.webs.size();
                result.webs.push_back(std::move(nodes_[reg]));
            }
        }
        for (RegisterId reg{0}; reg < nodes_.size(); ++reg) {
            const RegisterId root = find(reg);
            const bool output = program_.is_output(root);
            result.homes.push_back({output ? tgsi::File::Output : tgsi::File::Temporary,
                                    output ? uint32_t(root) - program_.temporaries() : web_of[root],
                                    nodes_[reg].to_parent});
        }
        return result;
    }

private:
    struct Node : Web {
        RegisterId parent;
        tgsi::Swizzle to_parent = tgsi::identity_swizzle;
        uint32_t reads = 0; // of single channels
        bool must_not_be_output = false;
    };
    struct ChannelValue {
        ChannelId same; // a union-find over channels that joined copies have made equal
        uint32_t writes = 0;
        uint32_t last_write = 0;
    };

    // Afterwards the register's link leads straight to the root.
    RegisterId find(RegisterId reg) {
        path_.clear();
        for (; nodes_[reg].parent != reg; reg = nodes_[reg].parent)
            path_.push_back(reg);
        for (size_t i = path_.size(); i-- > 0;) {
            Node& node = nodes_[path_[i]];
            node.to_parent = compose_permutations(node.to_parent, nodes_[node.parent].to_parent);
            node.parent = reg;
        }
        return reg;
    }

    ChannelId value_of(ChannelId channel) {
        while (values_[channel].same != channel)
            channel = values_[channel].same = values_[values_[channel].same].same;
        return channel;
    }

    // Tries to join the webs of one instruction, if it is a copy to an output (`to_output`) or to a temporary.
    void join_copy(uint32_t index, bool to_output) {
        const tgsi::Instruction& copy = program_.instructions[index];
        if (!is_plain_copy(copy))
            return;
        const RegisterId to = program_.number(copy.destination), from = program_.number(copy.sources[0]);
        RegisterId keeper = find(to), joiner = find(from);
        if (keeper == joiner || program_.is_output(joiner) || program_.is_output(keeper) != to_output)
            return;
        // Outputs cannot be read, so this copy must be the only reader, and must vanish whole.
        const int width = std::popcount(copy.channels_read(0));
        if (to_output && (nodes_[from].must_not_be_output || int(nodes_[from].reads) != width ||
                          std::popcount(copy.destination.mask) != width))
            return;
        // The joiner's channels are the ones that move, so a pinned web has to be the keeper.
        const bool swapped = nodes_[joiner].pinned && !nodes_[keeper].pinned;
        if (swapped)
            std::swap(keeper, joiner);

        // By the joiner's channel: where it may go, and the two values that the copy makes equal there.
        std::array<uint8_t, 4> allowed{15, 15, 15, 15};
        std::array<std::pair<ChannelId, ChannelId>, 4> equal{};
        uint8_t sources_seen = 0;
        for_each_bit(copy.destination.mask, [&](unsigned c) {
            const unsigned picked = copy.sources[0].swizzle[c];
            if ((std::exchange(sources_seen, sources_seen | 1U << picked) >> picked & 1) != 0)
                return;
            const unsigned in_to = nodes_[to].to_parent[c], in_from = nodes_[from].to_parent[picked];
            allowed[swapped ? in_to : in_from] &= 1U << (swapped ? in_from : in_to);
            // The two stay equal, and so may overlap, if neither is written again after the copy.
            if (values_[channel_of(to, c)].writes == 1 && values_[channel_of(from, picked)].last_write < index)
                equal[swapped ? in_to : in_from] = {value_of(channel_of(to, c)), value_of(channel_of(from, picked))};
        });
        if (!join(keeper, joiner, allowed, equal))
            return;
        for (const auto& [first, second] : equal)
            values_[value_of(first)].same = value_of(second);
    }

    bool join(RegisterId keeper, RegisterId joiner, std::array<uint8_t, 4> allowed,
              const std::array<std::pair<ChannelId, ChannelId>, 4>& equal) {
        Node &kept = nodes_[keeper], &joined = nodes_[joiner];
        for (unsigned c = 0; c < 4; ++c) {
            const auto may_share = [&](ChannelId a, ChannelId b) {
                return std::minmax({value_of(a), value_of(b)}) == std::minmax({equal[c].first, equal[c].second});
            };
            allowed[c] &= joined.pinned ? 1U << c : tgsi::all_channels;
            for_each_bit(allowed[c], [&](unsigned place) {
                if (interfere(joined.channels[c], kept.channels[place], may_share))
                    allowed[c] &= ~(1U << place);
            });
        }
        const std::optional<tgsi::Swizzle> places = match_channels(allowed);
        if (!places)
            return false;
        for (unsigned c = 0; c < 4; ++c) {
            LiveRange &into = kept.channels[(*places)[c]], added = std::move(joined.channels[c]);
            if (into.size() < added.size())
                std::swap(into, added);
            add_range(into, added);
        }
        joined.parent = keeper;
        joined.to_parent = *places;
        return true;
    }

    const VirtualProgram& program_;
    std::vector<Node> nodes_;
    std::vector<ChannelValue> values_;
    std::vector<RegisterId> path_;
};

} // namespace

Webs coalesce(const VirtualProgram& program, std::vector<LiveRange> channels, const tgsi::Limits& limits) {
    return Coalescer(program, std::move(channels), limits).run();
}

} // namespace tepui::ntt
