// Moves arithmetic from the fragment stage into the vertex stage, where it runs far less often. Interpolation is
// linear, so sums of varyings and their products with uniforms can be computed before it; on flat varyings anything
// can.
//
// Movable operations and the channels that they read form clusters (union-find, so nearly linear). A cluster moves as a
// whole, and only if it then needs no more varyings than before.
#include <algorithm>

#include "compiler/link/passes.h"
#include "compiler/link/transplant.h"
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"
#include "compiler/source_trace.h"

namespace tepui::link {
namespace {

using nir::Op;
using nir::Value;

class Hoisting {
public:
    Hoisting(const nir::Shader& fragment, bool shares_uniforms)
        : shader_(fragment), transplant_(fragment, shares_uniforms), nodes_(fragment.size() + channel_count) {
        for (uint32_t node = 0; node < nodes_.size(); ++node)
            nodes_[node].parent = node;
        for (const nir::InstrId index : fragment.ids())
            classify(index);
        for (uint32_t node = 0; node < nodes_.size(); ++node)
            weigh(node);
    }

    // The results of the clusters that move, in rows: those that make up a vector stay side by side.
    std::vector<std::vector<Value>> choose_rows() {
        std::vector<std::vector<Value>> rows;
        auto take = [&](nir::Values candidates) {
            std::vector<Value> row;
            for (const Value value : candidates)
                if (is_wanted(value.index()) && (row.empty() || mode(row[0]) == mode(value)))
                    nodes_[row.emplace_back(value).index()].is_taken = true;
            if (!row.empty())
                rows.push_back(std::move(row));
        };
        for (const nir::Instr& instr : shader_.instrs)
            if (instr.op == Op::vec)
                take(shader_.sources(instr));
        for (const nir::InstrId index : shader_.ids())
            take(std::array{Value(index)});
        return rows;
    }

    Interpolation mode(Value value) const { return nodes_[value.index()].mode.value_or(Interpolation::Smooth); }
    Transplant& transplant() { return transplant_; }

private:
    struct Node {
        std::optional<Interpolation> mode; // if it is a varying, or could be one
        bool is_read = false; // channels only
        bool is_needed = false; // something that stays reads it
        bool feeds_a_sum = false;
        bool is_taken = false;
        uint32_t parent = 0;
        int varyings_saved = 0; // these two count for a whole cluster, at its root
        int operations_saved = 0;
    };

    // All loads of one channel share its node.
    uint32_t node_of(Value value, unsigned i = 0) const {
        const nir::Instr& instr = shader_.def(value);
        return input_loads().has(instr.op) ? shader_.size() + first_channel(instr) + value.swizzle(i)
                                           : uint32_t(value.index());
    }

    uint32_t root(uint32_t node) {
        while (nodes_[node].parent != node)
            node = nodes_[node].parent = nodes_[nodes_[node].parent].parent;
        return node;
    }

    // The interpolation that the result would have as a varying, if interpolating it gives what the instruction does.
    std::optional<Interpolation> movable_as(const nir::Instr& instr) const {
        if (instr.op == Op::load_varying && instr.location() < location::first_builtin)
            return instr.interpolation();
        if (!instr.has(nir::trait::alu) || instr.bit_size != 32 || instr.has_flag(nir::flag::exact))
            return std::nullopt;
        std::optional<Interpolation> found;
        unsigned varying = 0; // a mask of sources
        for (unsigned i = 0; i < instr.source_count; ++i) {
            const Value source = shader_.source(instr, i);
            if (transplant_.is_uniform(source))
                continue;
            if (!nodes_[source.index()].mode || (found && found != nodes_[source.index()].mode))
                return std::nullopt;
            found = nodes_[source.index()].mode;
            varying |= 1U << i;
        }
        const bool is_linear = instr.op == Op::fadd || instr.op == Op::fneg ||
                               ((instr.op == Op::fmul || instr.op == Op::ffma) && (varying & 3) != 3) ||
                               (instr.op == Op::fdiv && varying == 1) || (instr.op == Op::flrp && varying <= 4);
        return is_linear || found == Interpolation::Flat ? found : std::nullopt;
    }

    // Joins a movable instruction to the clusters of its sources. The sources of any other are needed as varyings.
    void classify(nir::InstrId index) {
        const nir::Instr& instr = shader_[index];
        nodes_[index].mode = movable_as(instr);
        for (const Value source : shader_.sources(instr)) {
            if (!nodes_[source.index()].mode && !input_loads().has(shader_.def(source).op))
                continue;
            for (unsigned i = 0; i < source.components(); ++i) {
                const uint32_t node = node_of(source, i);
                nodes_[node].is_read = node >= shader_.size();
                if (nodes_[index].mode) {
                    const uint32_t cluster = root(node);
                    nodes_[root(index)].parent = cluster;
                } else {
                    nodes_[node].is_needed = true;
                    nodes_[node].feeds_a_sum |= instr.op == Op::fadd;
                }
            }
        }
    }

    // Adds a node to its cluster's balance. A channel that is read is a varying saved, and a node that the rest of the
    // shader needs is a varying spent. Modifiers, and products that would fuse into a sum, cost nothing to keep.
    void weigh(uint32_t index) {
        const Node node = nodes_[index];
        Node& cluster = nodes_[root(index)];
        cluster.varyings_saved += (node.is_read ? 1 : 0) - (node.is_needed ? 1 : 0);
        if (index >= shader_.size() || !node.mode)
            return;
        const nir::Instr& instr = shader_[nir::InstrId(index)];
        const bool is_free = !instr.has(nir::trait::alu) || instr.op == Op::fneg || instr.op == Op::fabs ||
                             (instr.op == Op::fmul && node.feeds_a_sum);
        cluster.operations_saved += is_free ? 0 : 1;
    }

    bool is_wanted(uint32_t index) {
        const Node& node = nodes_[index];
        if (!node.is_needed || node.is_taken)
            return false;
        const Node& cluster = nodes_[root(index)];
        return cluster.varyings_saved > 0 || (cluster.varyings_saved == 0 && cluster.operations_saved > 0);
    }

    const nir::Shader& shader_;
    Transplant transplant_;
    std::vector<Node> nodes_; // instructions, then channels
};

// Replaces each result that has moved by a load of its new varying.
class RootReplacer final : public nir::Rewriter {
public:
    RootReplacer(nir::Shader& shader, const std::vector<std::vector<Value>>& roots, std::span<const Varying> rows)
        : Rewriter(shader), places_(old.size()) {
        for (size_t row = 0; row < roots.size(); ++row)
            for (unsigned i = 0; i < roots[row].size(); ++i)
                places_[roots[row][i].index()] = {&rows[row], i};
    }

private:
    void visit(nir::InstrId index, const nir::Instr& instr) override {
        const auto [row, component] = places_[index];
        if (!row)
            return Rewriter::visit(index, instr);
        const uint8_t flags = row->relaxed_precision ? nir::flag::relaxed : 0;
        map(index, b.load_varying(row->components, 32, row->location, 0, row->interpolation, flags).channel(component));
    }

    std::vector<std::pair<const Varying*, unsigned>> places_;
};

} // namespace

void hoist_to_vertex_stage(nir::Shader& vertex, nir::Shader& fragment, bool shares_uniforms) {
    Hoisting hoisting(fragment, shares_uniforms);
    const std::vector<std::vector<Value>> roots = hoisting.choose_rows();
    const uint32_t first_location =
        std::max(locations_spanned(vertex.interface.outputs), locations_spanned(fragment.interface.inputs));
    if (roots.empty() || first_location + roots.size() > location::first_builtin)
        return;
    std::vector<Varying> rows;
    std::vector<Value> scalars;
    for (const std::vector<Value>& row : roots) {
        const auto is_relaxed = [&](Value value) { return fragment.def(value).has_flag(nir::flag::relaxed); };
        rows.push_back({.name = AssignedName(fragment.names[fragment.def(row[0]).name]).variables,
                        .location = first_location + uint32_t(rows.size()),
                        .components = uint8_t(row.size()),
                        .interpolation = hoisting.mode(row[0]),
                        .relaxed_precision = std::all_of(row.begin(), row.end(), is_relaxed)});
        scalars.insert(scalars.end(), row.begin(), row.end());
    }

    const ChannelMap source = match_varyings(vertex.interface, fragment.interface);
    vertex.interface.outputs.insert(vertex.interface.outputs.end(), rows.begin(), rows.end());
    rewrite_outputs(vertex, [&](nir::Builder& b, ChannelValues& values) {
        const std::vector<Value> results = hoisting.transplant().copy(b, scalars, [&](Value load) {
            const uint32_t channel = source[first_channel(fragment.def(load)) + load.swizzle()];
            return channel != unmatched && values[channel] ? values[channel] : b.u32(0);
        });
        auto next = results.begin();
        for (const Varying& row : rows)
            for (unsigned i = 0; i < row.components; ++i)
                values[first_channel(row) + i] = *next++;
    });
    fragment.interface.inputs.insert(fragment.interface.inputs.end(), rows.begin(), rows.end());
    RootReplacer(fragment, roots, rows).run();
    nir::remove_dead_code(fragment);
}

} // namespace tepui::link
