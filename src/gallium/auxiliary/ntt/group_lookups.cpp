// Orders a program into phases for i915 and r300. A phase is a block of lookups and then a block of arithmetic, and
// these chips have four. Their drivers call a phase a texture indirection.
//
// This is list scheduling by levels. Each round issues the lookups whose coordinates depend on no lookup still to come,
// which gives as few phases as the longest chain of dependent lookups allows.
//
// It needs a program without control flow, in which each channel is written once, so that the only dependences are from
// writes to reads. A round is a few walks, and there are no more rounds than lookups.
#include <algorithm>

#include "gallium/auxiliary/ntt/virtual_program.h"

namespace tepui::ntt {
namespace {

class LookupGrouper {
public:
    LookupGrouper(VirtualProgram& program, Grouping grouping)
        : program_(program), grouping_(grouping), nodes_(program.instructions.size()) {
        std::vector<uint32_t> writer(4 * program.registers());
        for (uint32_t i = 0; i + 1 < nodes_.size(); ++i) {
            const tgsi::Instruction& instruction = program.instructions[i];
            program.for_each_read(instruction,
                                  [&](ChannelId channel) { nodes_[i].parents.push_back(writer[channel]); });
            program.for_each_write(instruction, [&](ChannelId channel) { writer[channel] = i; });
            nodes_[i].lookup = instruction.uses_texture_unit();
        }
        for (uint32_t i = nodes_.size(); i-- > 0;) {
            nodes_[i].height += nodes_[i].lookup;
            for (const uint32_t parent : nodes_[i].parents)
                nodes_[parent].height = std::max(nodes_[parent].height, nodes_[i].height);
        }
    }

    void run() {
        // Only a lookup that reads an input can be in the first phase.
        issue_phase(true);
        while (issue_phase(false)) {
        }
        for (Node& node : nodes_)
            node.wanted = true;
        issue_wanted();
        program_.instructions = std::move(ordered_);
    }

private:
    struct Node {
        std::vector<uint32_t> parents;
        uint32_t height = 0; // lookups on the longest chain from here, this one included
        bool lookup = false;
        bool issued = false;
        bool wanted = false; // it goes into the next block of arithmetic
        bool blocked = false; // it depends on a lookup that is not issued
        bool follows_lookup = false;
    };

    void update_blocked() {
        for (Node& node : nodes_) {
            node.blocked = false;
            for (const uint32_t index : node.parents) {
                const Node& parent = nodes_[index];
                node.blocked |= parent.blocked || (parent.lookup && !parent.issued);
                node.follows_lookup |= parent.follows_lookup || parent.lookup;
            }
        }
    }

    // The lookups of the next phase. If there are too many, those that start the longest chains are taken.
    std::vector<uint32_t> choose_lookups(bool first) {
        update_blocked();
        std::vector<uint32_t> chosen;
        uint32_t phases_left = 0;
        for (uint32_t i = 0; i < nodes_.size(); ++i) {
            const Node& node = nodes_[i];
            if (!node.lookup || node.issued || node.blocked)
                continue;
            const bool waits = first && !node.parents.empty();
            phases_left = std::max(phases_left, node.height + waits);
            if (!waits)
                chosen.push_back(i);
        }
        if (grouping_.late)
            std::erase_if(chosen, [&](uint32_t i) { return nodes_[i].height < phases_left; });
        std::stable_sort(chosen.begin(), chosen.end(),
                         [&](uint32_t a, uint32_t b) { return nodes_[a].height > nodes_[b].height; });
        chosen.resize(std::min<size_t>(chosen.size(), grouping_.most_lookups));
        return chosen;
    }

    // Returns false if no lookup was ready.
    bool issue_phase(bool first) {
        const std::vector<uint32_t> lookups = choose_lookups(first);
        for (const uint32_t lookup : lookups)
            for (const uint32_t parent : nodes_[lookup].parents)
                nodes_[parent].wanted = true;
        issue_wanted();
        for (const uint32_t lookup : lookups)
            issue(lookup);
        // Using the results at once frees their registers for the next phase.
        update_blocked();
        for (uint32_t i = 0; i < nodes_.size(); ++i)
            nodes_[i].wanted |= nodes_[i].follows_lookup && !nodes_[i].blocked && !nodes_[i].lookup &&
                                program_.instructions[i].destination.file != tgsi::File::Output;
        return !lookups.empty();
    }

    // Issues the wanted instructions and all that they depend on, in their original order.
    void issue_wanted() {
        for (uint32_t i = nodes_.size(); i-- > 0;)
            for (const uint32_t parent : nodes_[i].parents)
                nodes_[parent].wanted |= nodes_[i].wanted;
        for (uint32_t i = 0; i < nodes_.size(); ++i)
            if (nodes_[i].wanted && !nodes_[i].issued)
                issue(i);
    }

    void issue(uint32_t index) {
        nodes_[index].issued = true;
        ordered_.push_back(program_.instructions[index]);
    }

    VirtualProgram& program_;
    Grouping grouping_;
    std::vector<Node> nodes_;
    std::vector<tgsi::Instruction> ordered_;
};

} // namespace

void group_lookups(VirtualProgram& program, Grouping grouping) {
    LookupGrouper(program, grouping).run();
}

} // namespace tepui::ntt
