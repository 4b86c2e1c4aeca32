// The builder's control flow. An edge's values are held back until its construct ends, because only then is it known
// which of them need a phi.
#include "compiler/nir/form/builder.h"

namespace tepui::nir {

InstrId Builder::add_marker(Op op, Values sources, InstrId partner) {
    Instr marker;
    marker.op = op;
    marker.imm[0] = partner;
    marker.flags = reachable_ ? 0 : flag::unreached;
    block_start_ = append(marker, sources);
    return block_start_;
}

void Builder::set_sources(InstrId marker, Values sources) {
    Instr& instr = shader_.instrs[marker];
    instr.first_source = uint32_t(shader_.source_pool.size());
    instr.source_count = uint32_t(sources.size());
    shader_.source_pool.insert(shader_.source_pool.end(), sources.begin(), sources.end());
}

void Builder::open_construct(Op op) {
    Construct& construct = constructs_.emplace_back();
    construct.op = op;
    construct.outer_loop = innermost_loop_;
    construct.entered = reachable_;
    const HeldEdges& held = op == Op::loop ? loop_edges_ : if_edges_;
    construct.first_jump = uint32_t(held.jumps.size());
    construct.first_value = uint32_t(held.values.size());
    construct.first_shape = uint32_t(held.shapes.size());
}

void Builder::hold_values(HeldEdges& held, const Construct& construct, Values values) {
    held.shapes.resize(construct.first_shape);
    if (values.empty())
        return;
    held.shapes.insert(held.shapes.end(), values.begin(), values.end());
    split_edge_values(Values(held.shapes).last(values.size()), held.values);
}

// Gives the values after a construct that ends at `marker`, or that was folded away, and forgets its edges.
Values Builder::join_held_edges(HeldEdges& held, const Construct& construct, InstrId marker) {
    const Values shapes = Values(held.shapes).subspan(construct.first_shape);
    const auto jumps = std::span<const InstrId>(held.jumps).subspan(construct.first_jump);
    if (jumps.empty() || shapes.empty()) {
        phis_.assign(shapes.begin(), shapes.end());
    } else {
        join_edges(marker, construct.marker, Values(held.values).subspan(construct.first_value), jumps);
        regroup(shapes);
    }
    held.jumps.resize(construct.first_jump);
    held.values.resize(construct.first_value);
    held.shapes.resize(construct.first_shape);
    return phis_;
}

// Appends the values as the phis will receive them: one for each component if the shader is scalar, and two for each
// 64-bit one once lower_int64() has listed phi as lowered.
void Builder::split_edge_values(Values values, PoolVector<Value>& out) {
    for (const Value value : values) {
        if (!shader_.form.scalar)
            out.push_back(resolve(value));
        else if (shader_.form.lowered.has(Op::phi) && bit_size(value) == 64)
            for (unsigned i = 0; i < 2 * value.components(); ++i)
                out.push_back(shader_.def(value).op == Op::undef
                                  ? undef(1, 32)
                                  : alu(i % 2 == 0 ? Op::unpack_64_low : Op::unpack_64_high, value.channel(i / 2)));
        else
            for (unsigned i = 0; i < value.components(); ++i)
                out.push_back(shader_.scalar(value, i));
    }
}

// Puts phis_ back into the shapes that the caller passed, which undoes split_edge_values().
Values Builder::regroup(Values shapes) {
    if (shapes.size() == phis_.size())
        return phis_;
    size_t next = 0;
    for (size_t i = 0; i < shapes.size(); ++i) {
        const unsigned components = shapes[i].components();
        const bool is_halved = bit_size(phis_[next]) != bit_size(shapes[i]);
        for (unsigned c = 0; is_halved && c < components; ++c)
            phis_[next + c] = pack_64(phis_[next + 2 * c], phis_[next + 2 * c + 1]);
        phis_[i] = vec(Values(phis_).subspan(next, components));
        next += is_halved ? 2 * components : components;
    }
    phis_.resize(shapes.size());
    return phis_;
}

// The value that every edge passes at `position`, undefs aside, if it is visible after the construct at `start`.
Value Builder::common_value(Values edges, size_t position, size_t width, InstrId start) const {
    Value common = edges[position];
    for (size_t i = position; i < edges.size(); i += width) {
        if (shader_.def(common).op == Op::undef)
            common = edges[i];
        else if (edges[i] != common && shader_.def(edges[i]).op != Op::undef)
            return {};
    }
    return common.index() < start || shader_.def(common).is_constant_or_undef() ? common : Value();
}

// `edges` has a row of values for each of `jumps`. Makes the phis after `marker`, and gives the jumps their sources.
void Builder::join_edges(InstrId marker, InstrId start, Values edges, std::span<const InstrId> jumps) {
    const size_t width = edges.size() / jumps.size();
    phis_.clear();
    for (size_t position = 0; position < width; ++position) {
        const Value common = shader_.form.simplify ? common_value(edges, position, width, start) : Value();
        // The components of a splat would each get an equal phi.
        bool repeats = position != 0 && shader_.form.simplify;
        for (size_t i = position; i < edges.size() && repeats; i += width)
            repeats = edges[i] == edges[i - 1];
        phis_.push_back(common ? common : repeats ? phis_.back() : add_phi(marker, edges[position]));
    }
    for (size_t row = 0; row < jumps.size(); ++row) {
        edge_values_.clear();
        for (size_t position = 0; position < width; ++position)
            if (phis_[position].index() > marker && (position == 0 || phis_[position] != phis_[position - 1]))
                edge_values_.push_back(edges[row * width + position]);
        set_sources(jumps[row], edge_values_);
    }
}

Value Builder::add_phi(InstrId marker, Value like) {
    Instr phi;
    phi.op = Op::phi;
    phi.components = uint8_t(like.components());
    phi.bit_size = uint8_t(bit_size(like));
    phi.imm[0] = marker;
    return Value(append(phi, {}), phi.components);
}

void Builder::begin_if(Value condition, Hint hint) {
    open_construct(Op::if_);
    if (!reachable_)
        return;
    Construct& construct = constructs_.back();
    condition = resolve(condition);
    // With a known condition no markers are made, and nothing is added for the branch that cannot run.
    if (shader_.form.simplify && shader_.def(condition).is_constant_or_undef()) {
        construct.condition = shader_.def(condition).constant_bits() != 0;
        reachable_ = *construct.condition;
        return;
    }
    construct.marker = add_marker(Op::if_, {&condition, 1});
    shader_.instrs.back().imm[1] = uint32_t(hint);
}

void Builder::begin_else(Values then_values) {
    TEPUI_CHECK(!constructs_.empty() && constructs_.back().op == Op::if_);
    Construct& construct = constructs_.back();
    construct.op = Op::else_;
    construct.exited = reachable_;
    if (reachable_)
        hold_values(if_edges_, construct, then_values);
    if (construct.marker != 0) {
        const InstrId marker = add_marker(Op::else_, {});
        shader_.instrs[construct.marker].imm[0] = marker;
        if (reachable_)
            if_edges_.jumps.push_back(marker);
        table_.close_region({construct.marker, marker});
    }
    reachable_ = construct.entered && construct.condition != true;
}

Values Builder::end_if(Values else_values) {
    TEPUI_CHECK(!constructs_.empty());
    if (constructs_.back().op == Op::if_)
        begin_else();
    TEPUI_CHECK(constructs_.back().op == Op::else_);
    const Construct construct = constructs_.back();
    constructs_.pop_back();
    if (reachable_ || !construct.exited) {
        const size_t then_count = if_edges_.values.size() - construct.first_value;
        hold_values(if_edges_, construct, else_values);
        TEPUI_CHECK(!construct.exited || if_edges_.values.size() - construct.first_value == 2 * then_count);
    }

    InstrId marker;
    if (construct.marker != 0) {
        marker = add_marker(Op::endif, {}, construct.marker);
        shader_.instrs[shader_[construct.marker].partner()].imm[0] = marker;
        if (reachable_)
            if_edges_.jumps.push_back(marker);
        table_.close_region({construct.marker, marker});
    }
    reachable_ = reachable_ || construct.exited;
    return join_held_edges(if_edges_, construct, marker);
}

Values Builder::begin_loop(Values initial, Hint hint) {
    const PoolVector<Value> shapes(initial.begin(), initial.end());
    open_construct(Op::loop);
    innermost_loop_ = uint32_t(constructs_.size());
    phis_ = shapes;
    if (!reachable_)
        return phis_;

    edge_values_.clear();
    split_edge_values(shapes, edge_values_);
    const InstrId marker = add_marker(Op::loop, edge_values_);
    shader_.instrs[marker].imm[1] = uint32_t(hint);
    constructs_.back().marker = marker;
    // A write further down the loop comes before every read in the next iteration, so no load from before the loop may
    // be reused in it.
    last_write_.fill(marker);
    phis_.clear();
    for (const Value value : edge_values_)
        phis_.push_back(add_phi(marker, value));
    return regroup(shapes);
}

void Builder::emit_break(Values exit_values) {
    TEPUI_CHECK(innermost_loop_ != 0);
    if (!reachable_)
        return;
    Construct& loop = constructs_[innermost_loop_ - 1];
    loop.exited = true;
    hold_values(loop_edges_, loop, exit_values);
    loop_edges_.jumps.push_back(add_marker(Op::break_, {}, loop.marker));
    reachable_ = false;
}

void Builder::break_if(Value condition, Values exit_values) {
    begin_if(condition);
    emit_break(exit_values);
    end_if();
}

Values Builder::end_loop(Values next) {
    TEPUI_CHECK(!constructs_.empty() && constructs_.back().op == Op::loop);
    const Construct loop = constructs_.back();
    constructs_.pop_back();
    innermost_loop_ = loop.outer_loop;
    if (!loop.entered)
        return {};

    edge_values_.clear();
    if (reachable_) {
        split_edge_values(next, edge_values_);
        TEPUI_CHECK(edge_values_.size() == shader_[loop.marker].source_count);
    }
    const InstrId marker = add_marker(Op::endloop, edge_values_, loop.marker);
    shader_.instrs[loop.marker].imm[0] = marker;
    table_.close_region({loop.marker, marker});
    reachable_ = loop.exited;
    return join_held_edges(loop_edges_, loop, marker);
}

uint32_t Builder::begin_block() {
    open_construct(Op::block);
    if (reachable_)
        constructs_.back().marker = add_marker(Op::block, {});
    return uint32_t(constructs_.size() - 1);
}

void Builder::leave(uint32_t label) {
    TEPUI_CHECK(label < constructs_.size() && constructs_[label].op == Op::block);
    if (!reachable_)
        return;
    add_marker(Op::leave, {}, constructs_[label].marker);
    constructs_[label].exited = true;
    reachable_ = false;
}

void Builder::end_block() {
    TEPUI_CHECK(!constructs_.empty() && constructs_.back().op == Op::block);
    const Construct block = constructs_.back();
    constructs_.pop_back();
    if (!block.entered)
        return;
    // A leave just before the end of its block jumps nowhere.
    const Instr& last = shader_.instrs.back();
    const bool falls_through = last.op == Op::leave && last.partner() == block.marker;
    if (falls_through) {
        shader_.instrs.pop_back();
        reachable_ = true;
    }
    const InstrId marker = add_marker(Op::endblock, {}, block.marker);
    shader_.instrs[block.marker].imm[0] = marker;
    table_.close_region({block.marker, marker});
    reachable_ = reachable_ || block.exited;
}

} // namespace tepui::nir
