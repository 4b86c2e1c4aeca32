// Joins the two registers of a MOV into one web, if their channels can be arranged so that the copy moves nothing and
// no two live values meet. That removes the copies that gather vectors, feed phis and write outputs. Webs are a
// union-find whose links carry a permutation of the channels.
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
        for (uint32_t reg = 0; reg < nodes_.size(); ++reg) {
            nodes_[reg].parent = reg;
            nodes_[reg].pinned = reg >= program.temporaries() || program.pinned[reg];
            for (unsigned c = 0; c < 4; ++c) {
                nodes_[reg].channels[c] = std::move(channels[4 * reg + c]);
                values_[4 * reg + c].same = 4 * reg + c;
            }
        }
        for (uint32_t i = 0; i < program.instructions.size(); ++i) {
            const tgsi::Instruction& instruction = program.instructions[i];
            program.for_each_read(instruction, [&](uint32_t channel) { ++nodes_[channel / 4].reads; });
            program.for_each_write(instruction, [&](uint32_t channel) {
                ++values_[channel].writes;
                values_[channel].last_write = i;
                // These chips spend an indirection on a lookup that writes an output.
                nodes_[channel / 4].shuns_outputs |=
                    instruction.info().kind == tgsi::Kind::Texture && !limits.modern_operands;
            });
        }
    }

    Webs run() {
        // Backwards, so that an output reaches through a chain of phis. Then the rest.
        for (uint32_t i = program_.instructions.size(); i-- > 0;)
            join_copy(i, true);
        for (uint32_t i = 0; i < program_.instructions.size(); ++i)
            join_copy(i, false);
        Webs result;
        std::vector<uint32_t> web_of(nodes_.size());
        for (uint32_t reg = 0; reg < program_.temporaries(); ++reg) {
            if (nodes_[reg].parent == reg) {
                web_of[reg] = result.webs.size();
                result.webs.push_back(std::move(nodes_[reg]));
            }
        }
        for (uint32_t reg = 0; reg < nodes_.size(); ++reg) {
            const uint32_t root = find(reg);
            const bool output = root >= program_.temporaries();
            result.homes.push_back({output ? tgsi::File::Output : tgsi::File::Temporary,
                                    output ? root - program_.temporaries() : web_of[root], nodes_[reg].to_parent});
        }
        return result;
    }

private:
    struct Node : Web {
        uint32_t parent = 0;
        tgsi::Swizzle to_parent = tgsi::identity_swizzle;
        uint32_t reads = 0; // of single channels
        bool shuns_outputs = false;
    };
    struct ChannelValue {
        uint32_t same = 0; // a union-find over channels that joined copies have made equal
        uint32_t writes = 0;
        uint32_t last_write = 0;
    };

    // Afterwards the register's link leads straight to the root.
    uint32_t find(uint32_t reg) {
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

    uint32_t value_of(uint32_t channel) {
        while (values_[channel].same != channel)
            channel = values_[channel].same = values_[values_[channel].same].same;
        return channel;
    }

    void join_copy(uint32_t index, bool to_output) {
        const tgsi::Instruction& copy = program_.instructions[index];
        if (!is_plain_copy(copy))
            return;
        const uint32_t to = program_.number(copy.destination), from = program_.number(copy.sources[0]);
        uint32_t keeper = find(to), joiner = find(from);
        if (keeper == joiner || joiner >= program_.temporaries() || (keeper >= program_.temporaries()) != to_output)
            return;
        // Outputs cannot be read, so this copy must be the only reader, and must vanish whole.
        const int width = std::popcount(copy.channels_read(0));
        if (to_output && (nodes_[from].shuns_outputs || int(nodes_[from].reads) != width ||
                          std::popcount(copy.destination.mask) != width))
            return;
        const bool swapped = nodes_[joiner].pinned && !nodes_[keeper].pinned;
        if (swapped)
            std::swap(keeper, joiner);

        // By the joiner's channel: where it may go, and the two values that the copy makes equal there.
        std::array<uint8_t, 4> allowed{15, 15, 15, 15};
        std::array<std::pair<uint32_t, uint32_t>, 4> equal{};
        uint8_t sources_seen = 0;
        for_each_bit(copy.destination.mask, [&](unsigned c) {
            const unsigned picked = copy.sources[0].swizzle[c];
            if ((std::exchange(sources_seen, sources_seen | 1U << picked) >> picked & 1) != 0)
                return;
            const unsigned in_to = nodes_[to].to_parent[c], in_from = nodes_[from].to_parent[picked];
            allowed[swapped ? in_to : in_from] &= 1U << (swapped ? in_from : in_to);
            // Both may stay live if neither changes afterwards.
            if (values_[4 * to + c].writes == 1 && values_[4 * from + picked].last_write < index)
                equal[swapped ? in_to : in_from] = {value_of(4 * to + c), value_of(4 * from + picked)};
        });
        if (!join(keeper, joiner, allowed, equal))
            return;
        for (const auto& [first, second] : equal)
            values_[value_of(first)].same = value_of(second);
    }

    bool join(uint32_t keeper, uint32_t joiner, std::array<uint8_t, 4> allowed,
              const std::array<std::pair<uint32_t, uint32_t>, 4>& equal) {
        Node &kept = nodes_[keeper], &joined = nodes_[joiner];
        for (unsigned c = 0; c < 4; ++c) {
            const auto may_share = [&](uint32_t a, uint32_t b) {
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
    std::vector<uint32_t> path_;
};

} // namespace

Webs coalesce(const VirtualProgram& program, std::vector<LiveRange> channels, const tgsi::Limits& limits) {
    return Coalescer(program, std::move(channels), limits).run();
}

} // namespace tepui::ntt
