// Mesa's tree of ifs and loops becomes markers, and its phis become values on edges. The walk follows the tree's own
// links, so it does not recurse. Mesa's form is not loop-closed; nir::optimize() adds the phis that this leaves out.
#include "mesa/import/walk.h"

namespace tepui::mesa {
namespace {

// Mesa's accessors take no const, although they change nothing.
template <typename T>
T* unconst(const T& object) {
    return const_cast<T*>(&object);
}

const nir_block& block_after(const nir_cf_node& node) {
    return *nir_cf_node_as_block(nir_cf_node_next(unconst(node)));
}

template <typename Visit>
void for_each_phi(const nir_block& block, Visit visit) {
    nir_foreach_instr(instr, &block) {
        if (instr->type != nir_instr_type_phi)
            return;
        visit(*nir_instr_as_phi(instr));
    }
}

// A loop may have thousands of exits, so its edges are sorted by their origin once.
auto edges_into(const nir_block& block) {
    std::unordered_map<const nir_block*, std::vector<const nir_def*>> edges;
    for_each_phi(block, [&](const nir_phi_instr& phi) {
        nir_foreach_phi_src(source, &phi) edges[source->pred].push_back(source->src.ssa);
    });
    return edges;
}

// Whether `target` is reached from anywhere but these two.
bool has_other_predecessor(const nir_block& target, const nir_block* first, const nir_block* second) {
    set_foreach(target.predecessors, entry) if (entry->key != first && entry->key != second) return true;
    return false;
}

nir::Hint hint_of(bool expand, bool keep) {
    return expand ? nir::Hint::Expand : keep ? nir::Hint::Keep : nir::Hint::None;
}

} // namespace

void Importer::Walk::import_body(const nir_function_impl& function) {
    if (has_other_predecessor(*function.end_block, nir_impl_last_block(unconst(function)), nullptr))
        return_label_ = b.begin_block();
    for (const nir_cf_node* node = &nir_start_block(unconst(function))->cf_node; node != nullptr;)
        node = enter(*node);
    if (return_label_)
        b.end_block();
}

// Imports a block or the start of a construct, and returns the node that comes next in program order.
const nir_cf_node* Importer::Walk::enter(const nir_cf_node& node) {
    if (node.type == nir_cf_node_if) {
        nir_if* branch = nir_cf_node_as_if(&node);
        b.begin_if(resize(value(*branch->condition.ssa), BaseType::Bool, 1),
                   hint_of(branch->control == nir_selection_control_flatten,
                           branch->control == nir_selection_control_dont_flatten));
        return &nir_if_first_then_block(branch)->cf_node;
    }
    if (node.type == nir_cf_node_loop) {
        nir_loop* loop = nir_cf_node_as_loop(&node);
        begin_loop(*loop);
        return &nir_loop_first_block(loop)->cf_node;
    }
    const nir_block& block = *nir_cf_node_as_block(&node);
    nir_foreach_instr(instr, &block) import_instr(*instr);
    b.alu_flags = 0;
    const nir_cf_node* next = nir_cf_node_next(unconst(node));
    return next != nullptr ? next : leave_list(block);
}

// Ends the branch, loop or function whose last block this is.
const nir_cf_node* Importer::Walk::leave_list(const nir_block& last) {
    const nir_cf_node& parent = *last.cf_node.parent;
    if (parent.type == nir_cf_node_function)
        return nullptr;
    const nir_block& after = block_after(parent);
    if (parent.type == nir_cf_node_loop) {
        end_loop(*nir_cf_node_as_loop(&parent));
        return &after.cf_node;
    }
    nir_if* branch = nir_cf_node_as_if(&parent);
    if (&last == nir_if_last_then_block(branch)) {
        b.begin_else(values_from(last, after));
        return &nir_if_first_else_block(branch)->cf_node;
    }
    define_phis(after, b.end_if(values_from(last, after)));
    return &after.cf_node;
}

void Importer::Walk::begin_loop(const nir_loop& loop) {
    if (nir_loop_has_continue_construct(&loop))
        refuse("a loop with a continue construct");
    const nir_block& header = *nir_loop_first_block(unconst(loop));
    const nir_block* before = nir_cf_node_as_block(nir_cf_node_prev(unconst(loop.cf_node)));
    OpenLoop& open = loops_.emplace_back(OpenLoop{edges_into(header), edges_into(block_after(loop.cf_node))});

    const nir::Hint hint =
        hint_of(loop.control == nir_loop_control_unroll, loop.control == nir_loop_control_dont_unroll);
    define_phis(header, b.begin_loop(values_from(*before, open.header), hint));
    if (!has_other_predecessor(header, before, nir_loop_last_block(unconst(loop))))
        return;
    for_each_phi(header, [&](const nir_phi_instr& phi) { open.next_values.push_back(b.add_local(value(phi.def))); });
    open.body_label = b.begin_block();
}

void Importer::Walk::end_loop(const nir_loop& loop) {
    const OpenLoop& open = loops_.back();
    const nir_block& last = *nir_loop_last_block(unconst(loop));
    if (open.body_label) {
        store_next_values(last);
        b.end_block();
        edge_values_.clear();
        for (const nir::VariableId variable : open.next_values)
            edge_values_.push_back(b.load_local(variable));
    } else {
        values_from(last, open.header);
    }
    define_phis(block_after(loop.cf_node), b.end_loop(edge_values_));
    loops_.pop_back();
}

void Importer::Walk::store_next_values(const nir_block& from) {
    const OpenLoop& open = loops_.back();
    const Values next = values_from(from, open.header);
    for (size_t i = 0; i < next.size(); ++i)
        b.store_local(open.next_values[i], next[i]);
}

void Importer::Walk::import_jump(const nir_jump_instr& jump) {
    const nir_block& from = *jump.instr.block;
    switch (jump.type) {
    case nir_jump_break: return b.emit_break(values_from(from, loops_.back().exit));
    // Without a label, such a jump ends its loop or function anyway.
    case nir_jump_continue:
        if (const std::optional<uint32_t> label = loops_.back().body_label) {
            store_next_values(from);
            b.leave(*label);
        }
        return;
    case nir_jump_return:
    case nir_jump_halt:
        if (return_label_)
            b.leave(*return_label_);
        return;
    default: refuse("a goto");
    }
}

// What one branch of an `if` passes to the phis after it. A branch that ends in a jump has nothing to pass.
Values Importer::Walk::values_from(const nir_block& from, const nir_block& join) {
    edge_values_.clear();
    for_each_phi(join, [&](const nir_phi_instr& phi) {
        const nir_def* passed = nullptr;
        nir_foreach_phi_src(source, &phi) passed = source->pred == &from ? source->src.ssa : passed;
        edge_values_.push_back(passed != nullptr ? value(*passed) : b.undef(phi.def.num_components, phi.def.bit_size));
    });
    return edge_values_;
}

Values Importer::Walk::values_from(const nir_block& from, const Edges& edges) {
    edge_values_.clear();
    if (const auto found = edges.find(&from); found != edges.end())
        for (const nir_def* def : found->second)
            edge_values_.push_back(value(*def));
    return edge_values_;
}

// The builder gives no phis to a block that it knows cannot be reached.
void Importer::Walk::define_phis(const nir_block& block, Values phis) {
    size_t next = 0;
    for_each_phi(block, [&](const nir_phi_instr& phi) {
        if (phi.def.num_components > 4)
            refuse("a phi of {} components", phi.def.num_components);
        define(phi.def, next < phis.size() ? phis[next++] : b.undef(phi.def.num_components, phi.def.bit_size));
    });
}

} // namespace tepui::mesa
