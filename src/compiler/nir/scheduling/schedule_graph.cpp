// Builds the scheduler's graph in one walk.
//
// Memory is ordered in groups, so that edges stay linear in number: accesses that cannot conflict, or that differ only
// by a constant offset, share a group, and a join node stands between one group and the next.
#include "compiler/nir/scheduling/schedule_graph.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "compiler/nir/analysis/analysis.h"
#include "util/bits.h"

namespace tepui::nir {
namespace {

constexpr uint32_t no_schedule_node = ~0U;

constexpr unsigned lanes_class = memory_count; // which lanes are alive
constexpr unsigned first_extra_class = lanes_class + 1;

// Where an access lies. Two with the same key overlap only if their words do.
struct AccessPlace {
    bool known = false;
    std::array<uint32_t, 3> key{};
    uint32_t first_word = 0;
    uint32_t end_word = 0;
};

AccessPlace place_of_access(const Shader& shader, const Instr& instr) {
    const OpInfo& op = instr.info();
    const Value data = op.value_source < 0 ? Value() : shader.source(instr, op.value_source);
    if (instr.op == Op::store_output) {
        const uint32_t first = instr.location() * 4 + instr.component();
        return {true, {}, first, first + data.components()};
    }
    if (op.offset_source < 0 || instr.has_flag(flag::coherent) || (op.has(trait::reads) && op.has(trait::writes)))
        return {};
    const SplitOffset offset = split_offset(shader, shader.source(instr, op.offset_source));
    const uint32_t bytes = (data ? data.components() * shader.bit_size(data) : instr.components * instr.bit_size) / 8;
    const uint32_t descriptor = op.offset_source > 0 ? shader.source(instr, 0).bits() : 0;
    const uint32_t first = uint32_t(offset.constant);
    return {true,
            {instr.resource(), descriptor, offset.base.bits()},
            first / 4,
            first / 4 + divide_up(first % 4 + bytes, 4)};
}

bool is_texel_buffer(const Shader& shader, const Instr& instr) {
    if (instr.info().memory != Memory::Image)
        return false;
    const uint32_t resource = instr.resource();
    const bool is_bindless = instr.has_flag(flag::bindless);
    return (is_bindless ? ImageDim(resource & 0xff) : shader.interface.resources[resource].dim) == ImageDim::Buffer;
}

class ScheduleGraphBuilder {
public:
    ScheduleGraphBuilder(ScheduleGraph& graph, const ScheduleCallbacks& callbacks, const Lifetimes& lifetimes)
        : graph_(graph), shader_(graph.shader), callbacks_(callbacks), lifetimes_(lifetimes),
          components_(lifetimes.components.size(), {}) {}

    void build() {
        graph_.nodes.reserve(shader_.size() + 1);
        graph_.parent_pool.reserve(shader_.source_pool.size());
        graph_.read_pool.reserve(shader_.source_pool.size());
        graph_.registers.reserve(components_.size());
        for (const Lifetimes::Block& block : lifetimes_.blocks) {
            open_block(block);
            for (InstrId index = block.first_instr; index < block.end_instr; ++index)
                if (!follows_users(index))
                    add_instruction(index);
            block_.end_node = uint32_t(graph_.nodes.size());
            block_.end_register = uint32_t(graph_.registers.size());
            graph_.blocks.push_back(block_);
        }
        start_node(no_instr);
        link_children();
    }

private:
    // Parallel to Lifetimes::components.
    struct Component {
        uint32_t node = no_schedule_node; // that defines it
        uint32_t last_reader = no_schedule_node;
        uint32_t register_plus_one = 0;
    };
    // The latest accesses to one kind of memory. All of them come after `join`, and among themselves only those to the
    // same word are ordered.
    struct Group {
        uint32_t join = no_schedule_node;
        uint32_t number = 0;
        PoolVector<uint32_t> members;
        bool written = false;
        AccessPlace place; // known if all members share its key
    };
    struct Access {
        unsigned group;
        bool writes;
        AccessPlace place;
    };

    // Whether an instruction is no node, and is simply emitted before its first user.
    bool follows_users(InstrId index) const {
        const Instr& instr = shader_[index];
        if (lifetimes_.results[index].is_alias || instr.is_constant_or_undef())
            return true;
        if (lifetimes_.results[index].weight != 0 || !instr.has(trait::pure))
            return false;
        const ExtraDependencies extra = callbacks_.dependencies(shader_, index);
        const auto sources = shader_.sources(instr);
        return extra.all() == 0 && callbacks_.latency(shader_, index) == 0 &&
               std::all_of(sources.begin(), sources.end(),
                           [&](Value source) { return !source || shader_.def(source).is_constant_or_undef(); });
    }

    void open_block(const Lifetimes::Block& block) {
        block_ = {block, uint32_t(graph_.nodes.size()), 0, uint32_t(graph_.registers.size())};
        if (std::exchange(groups_used_, false)) {
            for (Group& group : groups_)
                restart(group, no_schedule_node);
        }
    }

    uint32_t start_node(InstrId index, uint32_t latency = 0, int32_t weight = 0) {
        graph_.nodes.push_back(
            {index, uint32_t(graph_.parent_pool.size()), 0, uint32_t(graph_.read_pool.size()), latency, weight});
        return uint32_t(graph_.nodes.size() - 1);
    }

    void add_parent(uint32_t parent) {
        if (parent != no_schedule_node && parent >= block_.first_node)
            graph_.parent_pool.push_back(parent);
    }

    void add_read(uint32_t node, uint32_t component) {
        Component& read = components_[component];
        if (std::exchange(read.last_reader, node) == node)
            return;
        add_parent(read.node);
        if (read.register_plus_one <= block_.first_register) {
            const Lifetimes::Component& life = lifetimes_.components[component];
            const int32_t weight = lifetimes_.results[life.def].weight;
            if (weight == 0)
                return;
            const bool outlives = life.last_use >= block_.end_instr;
            graph_.registers.push_back({weight, outlives ? 1U : 0U, outlives ? reader_outside : 0});
            read.register_plus_one = uint32_t(graph_.registers.size());
        }
        ScheduleGraph::Register& state = graph_.registers[read.register_plus_one - 1];
        ++state.readers;
        state.readers_xor ^= node;
        graph_.read_pool.push_back(read.register_plus_one - 1);
    }

    void add_instruction(InstrId index) {
        const Instr& instr = shader_[index];
        accesses_.clear();
        if (!instr.has(trait::alu))
            list_accesses(index);
        for (const Access& access : accesses_)
            make_room(access);
        const uint32_t latency = callbacks_.latency(shader_, index);
        const Lifetimes::Result& result = lifetimes_.results[index];
        const uint32_t node = start_node(index, latency, result.born);
        block_.has_latency |= latency != 0;
        for (unsigned i = 0; i < instr.components; ++i)
            components_[result.first_component + i].node = node;
        bool reads_alias = false;
        for (const Value source : shader_.sources(instr)) {
            reads_alias |= lifetimes_.results[source.index()].is_alias;
            for (unsigned i = 0; source && i < source.components(); ++i)
                add_read(node, lifetimes_.read_for(source, i));
        }
        // A vec is emitted before its first user, even one that reads only a part of it.
        for (const Value source : reads_alias ? shader_.sources(instr) : std::span<const Value>())
            if (shader_.def(source).op == Op::vec)
                for (const Value part : shader_.sources(shader_.def(source)))
                    add_parent(components_[lifetimes_.read_for(part, 0)].node);
        for (const Access& access : accesses_)
            join_group(node, access);
    }

    void list_accesses(InstrId index) {
        const Instr& instr = shader_[index];
        // What a target_state reads may be the work of the target_effect before it, which is a barrier.
        if (instr.has(trait::barrier | trait::discard) || instr.op == Op::target_state) {
            for (const Memory memory : {Memory::Buffer, Memory::Image, Memory::Shared, Memory::Output})
                accesses_.push_back({unsigned(memory), true, {}});
        } else if (instr.has(trait::reads | trait::writes) && !instr.is_pure()) {
            // A texel buffer may be a view of a storage buffer.
            accesses_.push_back({unsigned(is_texel_buffer(shader_, instr) ? Memory::Buffer : instr.info().memory),
                                 instr.has(trait::writes) || instr.has_flag(flag::coherent),
                                 place_of_access(shader_, instr)});
        }
        if (instr.has(trait::discard | trait::quad | trait::convergent))
            accesses_.push_back({lanes_class, instr.has(trait::discard), {}});
        const ExtraDependencies extra = callbacks_.dependencies(shader_, index);
        for_each_bit(extra.all() & low_mask(extra_dependency_classes), [&](unsigned bit) {
            // `before` and `after` act as writes under two different keys, with no words. So one ends a group of the
            // other, but never conflicts with its own kind.
            const uint32_t side = (extra.before >> bit & 1) + 2 * (extra.after >> bit & 1);
            accesses_.push_back(
                {first_extra_class + bit, side != 0 || (extra.writes >> bit & 1) != 0, {side != 0, {side}}});
        });
    }

    void restart(Group& group, uint32_t join) {
        group.join = join;
        group.number = ++group_count_;
        group.members.clear();
        group.written = false;
    }

    static bool shares_key(const Group& group, const Access& access) {
        return group.place.known && access.place.known && group.place.key == access.place.key;
    }

    // Ends the group if the access might conflict with a member at an unknown distance.
    void make_room(const Access& access) {
        Group& group = groups_[access.group];
        if (group.members.empty() || !(access.writes || group.written) || shares_key(group, access))
            return;
        uint32_t join = group.members.front();
        if (group.members.size() > 1) {
            join = start_node(no_instr);
            graph_.parent_pool.insert(graph_.parent_pool.end(), group.members.begin(), group.members.end());
        }
        restart(group, join);
    }

    void join_group(uint32_t node, const Access& access) {
        Group& group = groups_[access.group];
        groups_used_ = true;
        if (group.number == 0)
            group.number = ++group_count_;
        if (group.members.empty())
            group.place = access.place;
        group.place.known = shares_key(group, access);
        group.members.push_back(node);
        group.written |= access.writes;
        add_parent(group.join);
        for (uint32_t word = access.place.first_word; group.place.known && word != access.place.end_word; ++word) {
            const auto [entry, fresh] =
                last_access_.try_emplace(uint64_t(group.number) << 32 | (word & 0x3fffffff), node);
            if (!fresh)
                add_parent(std::exchange(entry->second, node));
        }
    }

    // Inverts the lists of parents, by a counting sort.
    void link_children() {
        for (const uint32_t parent : graph_.parent_pool)
            ++graph_.nodes[parent].first_child;
        uint32_t total = 0;
        for (ScheduleGraph::Node& node : graph_.nodes)
            node.first_child = total += node.first_child;
        graph_.child_pool.resize(total);
        for (auto node = uint32_t(graph_.nodes.size() - 1); node-- > 0;)
            for (const uint32_t parent : graph_.parents(node))
                graph_.child_pool[--graph_.nodes[parent].first_child] = node;
    }

    ScheduleGraph& graph_;
    const Shader& shader_;
    const ScheduleCallbacks& callbacks_;
    const Lifetimes& lifetimes_;
    PoolVector<Component> components_;
    ScheduleGraph::Block block_;
    std::array<Group, first_extra_class + extra_dependency_classes> groups_;
    bool groups_used_ = false;
    uint32_t group_count_ = 0;
    PoolVector<Access> accesses_;
    std::unordered_map<uint64_t, uint32_t> last_access_; // by group number and word
};

} // namespace

ScheduleGraph::ScheduleGraph(const Shader& source, const ScheduleCallbacks& callbacks, const Lifetimes& lifetimes)
    : shader(source) {
    ScheduleGraphBuilder(*this, callbacks, lifetimes).build();
}

BlockOrder::BlockOrder(const ScheduleGraph& graph)
    : graph_(graph), waiting_(graph.nodes.size()), registers_(graph.registers.size()), nodes_(graph.nodes.size()),
      pressures_(graph.nodes.size()) {}

void BlockOrder::start(const ScheduleGraph::Block& block) {
    for (uint32_t node = block.first_node; node < block.end_node; ++node)
        waiting_[node] = uint32_t(graph_.parents(node).size());
    std::copy(graph_.registers.begin() + block.first_register, graph_.registers.begin() + block.end_register,
              registers_.begin() + block.first_register);
    count_ = 0;
    peak_ = pressure_ = block.live_in;
}

} // namespace tepui::nir
