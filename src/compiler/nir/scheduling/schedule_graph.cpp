// Builds the scheduler's graph in two walks: one for lifetimes, one for nodes and edges.
//
// Lifetimes are intervals of the program order, stretched over loops. Memory is ordered in groups, so that edges stay
// linear in number: accesses that cannot conflict, or that differ only by a constant offset, share a group, and a join
// node stands between one group and the next.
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
// Stands among a register's readers for everything after the block.
constexpr uint32_t reader_outside = 1U << 31;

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
    ScheduleGraphBuilder(ScheduleGraph& graph, const ScheduleCallbacks& callbacks)
        : graph_(graph), shader_(graph.shader), callbacks_(callbacks), instrs_(shader_.size()) {}

    void build() {
        find_modifiers();
        find_weights();
        find_lifetimes();
        graph_.nodes.reserve(shader_.size() + 1);
        graph_.parent_pool.reserve(shader_.source_pool.size());
        graph_.read_pool.reserve(shader_.source_pool.size());
        graph_.registers.reserve(components_.size());
        int32_t live = 0;
        for (const InstrId index : shader_.ids()) {
            if (is_fixed(shader_[index])) {
                close_block();
            } else {
                if (!in_block_)
                    open_block(index, live);
                if (!follows_users(index))
                    add_instruction(index);
            }
            live += instrs_[index].born - instrs_[index].dying;
        }
        close_block();
        start_node(no_instr);
        link_children();
    }

private:
    struct InstrState {
        uint32_t first_component = 0;
        uint32_t node = no_schedule_node;
        int32_t weight = 0;
        int32_t born = 0; // the weight that becomes live here
        int32_t dying = 0; // and that whose last use this is
        Value stands_for; // of a modifier: the scalar that its users read
        bool has_non_offset_use = false;
    };
    struct Component {
        InstrId last_use;
        uint32_t register_plus_one = 0;
        uint32_t last_reader = no_schedule_node;
    };
    // The latest accesses to one kind of memory. All of them come after `join`, and among themselves only those to the
    // same word are ordered.
    struct Group {
        uint32_t join = no_schedule_node;
        uint32_t number = 0;
        std::vector<uint32_t> members;
        bool written = false;
        AccessPlace place; // known if all members share its key
    };
    struct Access {
        unsigned group;
        bool writes;
        AccessPlace place;
    };

    // Markers, jumps and phis keep their places, and bound the blocks.
    static bool is_fixed(const Instr& instr) { return instr.has(trait::control) || instr.op == Op::phi; }

    // Whether an instruction is no node, and is simply emitted before its first user.
    bool follows_users(InstrId index) const {
        const Instr& instr = shader_[index];
        if (instr.op == Op::vec || instr.is_constant_or_undef() || instrs_[index].stands_for)
            return true;
        if (instrs_[index].weight != 0 || !instr.has(trait::pure))
            return false;
        const ExtraDependencies extra = callbacks_.dependencies(shader_, index);
        const auto sources = shader_.sources(instr);
        return extra.all() == 0 && callbacks_.latency(shader_, index) == 0 &&
               std::all_of(sources.begin(), sources.end(),
                           [&](Value source) { return !source || shader_.def(source).is_constant_or_undef(); });
    }

    Value register_of(Value scalar) const {
        const Value modified = instrs_[scalar.index()].stands_for;
        return modified ? modified : scalar;
    }

    // A modifier takes no register: its users read its source. So does a constant added to an offset, which goes into
    // the access.
    void find_modifiers() {
        for (const Instr& instr : shader_.instrs)
            for (unsigned i = 0; i < instr.source_count; ++i)
                instrs_[shader_.source(instr, i).index()].has_non_offset_use |= int(i) != instr.info().offset_source;
        for (const InstrId index : shader_.ids()) {
            const Instr& instr = shader_[index];
            if (!instr.has(trait::alu) || instr.components != 1)
                continue;
            const bool displaces = instr.op == Op::iadd && !instrs_[index].has_non_offset_use &&
                                   shader_.constant(shader_.source(instr, 1));
            if (displaces || callbacks_.is_modifier(shader_, index))
                instrs_[index].stands_for = register_of(shader_.scalar(shader_.source(instr, 0)));
        }
    }

    void for_each_scalar_source(const Instr& instr, auto visit) const {
        for (const Value source : shader_.sources(instr))
            for (unsigned i = 0; source && i < source.components(); ++i)
                visit(register_of(shader_.scalar(source, i)));
    }

    Component& component(Value scalar) {
        return components_[instrs_[scalar.index()].first_component + scalar.swizzle()];
    }

    void find_weights() {
        uint32_t count = 0;
        for (const InstrId index : shader_.ids()) {
            const Instr& instr = shader_[index];
            instrs_[index].first_component = count;
            count += instr.components;
            if (instr.components != 0 && instr.op != Op::vec && !instr.is_constant_or_undef())
                instrs_[index].weight = int32_t(callbacks_.weight(shader_, index));
        }
        components_.resize(count);
    }

    void find_lifetimes() {
        std::vector<InstrId> loops;
        for (const InstrId index : shader_.ids()) {
            const Instr& instr = shader_[index];
            // What the then-branch hands on waits through the else-branch.
            const InstrId use = instr.op == Op::else_ ? instr.partner() : index;
            if (instr.op != Op::vec && !instrs_[index].stands_for) {
                for_each_scalar_source(instr, [&](Value scalar) {
                    const auto entered = std::upper_bound(loops.begin(), loops.end(), scalar.index());
                    InstrId& last = component(scalar).last_use;
                    last = std::max(last, entered == loops.end() ? use : shader_[*entered].partner());
                });
            }
            if (instr.op == Op::loop)
                loops.push_back(index);
            else if (instr.op == Op::endloop)
                loops.pop_back();
        }
        for (const InstrId index : shader_.ids()) {
            InstrState& state = instrs_[index];
            for (unsigned i = 0; i < shader_[index].components; ++i) {
                if (const InstrId last = components_[state.first_component + i].last_use) {
                    state.born += state.weight;
                    instrs_[last].dying += state.weight;
                }
            }
        }
    }

    void open_block(InstrId index, int32_t live) {
        InstrId end = index;
        while (end < shader_.size() && !is_fixed(shader_[end]))
            ++end;
        block_ = {index, end, uint32_t(graph_.nodes.size()), 0, uint32_t(graph_.registers.size()), 0, live};
        in_block_ = true;
        if (std::exchange(groups_used_, false)) {
            for (Group& group : groups_)
                restart(group, no_schedule_node);
        }
    }

    void close_block() {
        if (!std::exchange(in_block_, false))
            return;
        block_.end_node = uint32_t(graph_.nodes.size());
        block_.end_register = uint32_t(graph_.registers.size());
        graph_.blocks.push_back(block_);
    }

    uint32_t start_node(InstrId index) {
        graph_.nodes.push_back(
            {index, uint32_t(graph_.parent_pool.size()), 0, uint32_t(graph_.read_pool.size()), 0, 0});
        return uint32_t(graph_.nodes.size() - 1);
    }

    void add_parent(uint32_t parent) {
        if (parent != no_schedule_node && parent >= block_.first_node)
            graph_.parent_pool.push_back(parent);
    }

    void add_read(uint32_t node, Value scalar) {
        const InstrState& def = instrs_[scalar.index()];
        Component& read = component(scalar);
        if (std::exchange(read.last_reader, node) == node)
            return;
        add_parent(def.node);
        if (def.weight == 0)
            return;
        if (read.register_plus_one <= block_.first_register) {
            const bool outlives = read.last_use >= block_.end_instr;
            graph_.registers.push_back({def.weight, outlives ? 1U : 0U, outlives ? reader_outside : 0});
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
        const uint32_t node = start_node(index);
        graph_.nodes[node].latency = callbacks_.latency(shader_, index);
        graph_.nodes[node].weight = instrs_[index].born;
        instrs_[index].node = node;
        for_each_scalar_source(instr, [&](Value scalar) { add_read(node, scalar); });
        // A vec is emitted before its first user, even one that reads only a part of it.
        for (const Value source : shader_.sources(instr))
            if (source && shader_.def(source).op == Op::vec)
                for (const Value part : shader_.sources(shader_.def(source)))
                    add_parent(instrs_[register_of(part).index()].node);
        for (const Access& access : accesses_)
            join_group(node, access);
    }

    void list_accesses(InstrId index) {
        const Instr& instr = shader_[index];
        if (instr.has(trait::barrier | trait::discard)) {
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
    std::vector<InstrState> instrs_;
    std::vector<Component> components_;
    ScheduleGraph::Block block_;
    bool in_block_ = false;
    std::array<Group, first_extra_class + extra_dependency_classes> groups_;
    bool groups_used_ = false;
    uint32_t group_count_ = 0;
    std::vector<Access> accesses_;
    std::unordered_map<uint64_t, uint32_t> last_access_; // by group number and word
};

} // namespace

ScheduleGraph::ScheduleGraph(const Shader& source, const ScheduleCallbacks& callbacks) : shader(source) {
    ScheduleGraphBuilder(*this, callbacks).build();
}

BlockOrder::BlockOrder(const ScheduleGraph& graph)
    : graph_(graph), waiting_(graph.nodes.size()), registers_(graph.registers.size()) {
    nodes.reserve(graph.nodes.size());
    pressures.reserve(graph.nodes.size());
}

void BlockOrder::start(const ScheduleGraph::Block& block) {
    for (uint32_t node = block.first_node; node < block.end_node; ++node)
        waiting_[node] = uint32_t(graph_.parents(node).size());
    std::copy(graph_.registers.begin() + block.first_register, graph_.registers.begin() + block.end_register,
              registers_.begin() + block.first_register);
    nodes.clear();
    pressures.clear();
    peak = pressure_ = block.live_in;
}

} // namespace tepui::nir
