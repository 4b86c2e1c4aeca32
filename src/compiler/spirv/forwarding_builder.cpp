#include "compiler/spirv/forwarding_builder.h"

#include <algorithm>

#include "compiler/source_trace.h"
#include "util/bits.h"

namespace tepui::spirv {

using nir::Value;

nir::VariableId ForwardingBuilder::add_variable(const nir::Variable& variable) {
    variables_.push_back({uint32_t(elements_.size())});
    if (variable.length <= longest_tracked)
        elements_.resize(elements_.size() + variable.length, {{}, regions_.back().id, time_});
    if (variable.length > longest_copied_by_value)
        large_arrays_.push_back({nir::VariableId(shader().variables.size()), shader().end_id()});
    return shader().add_variable(variable);
}

bool ForwardingBuilder::is_known(nir::VariableId variable, const Element& element) const {
    return is_open_[element.region] != 0 &&
           element.time >= std::max(regions_.back().loop_time, variables_[variable].valid_from);
}

void ForwardingBuilder::remember(Element& element, Value value) {
    element.value = value;
    element.region = regions_.back().id;
    element.time = time_;
}

Value ForwardingBuilder::load_element(nir::VariableId variable, uint32_t index) {
    const nir::Variable& shape = shader().variables[variable];
    Element* element =
        shape.length <= longest_tracked ? &elements_[variables_[variable].first_element + index] : nullptr;
    if (element && is_known(variable, *element))
        return element->value ? element->value : undef(shape.components, shape.bit_size);
    variables_[variable].is_loaded = true;
    const Value value = Builder::load_var(variable, u32(index));
    if (element)
        remember(*element, value);
    return value;
}

void ForwardingBuilder::store_element(nir::VariableId variable, uint32_t index, Value value, unsigned write_mask) {
    const nir::Variable& shape = shader().variables[variable];
    if (shape.length > longest_tracked || !reachable())
        return Builder::store_var(variable, u32(index), value, write_mask);
    Element& element = elements_[variables_[variable].first_element + index];
    if ((~write_mask & low_mask(shape.components)) != 0) {
        const Value before = load_element(variable, index);
        std::array<Value, 4> parts;
        for (unsigned i = 0; i < shape.components; ++i)
            parts[i] = ((write_mask >> i & 1) != 0 ? value : before).channel(i);
        value = vec(nir::Values(parts.data(), shape.components));
    }
    if (shape.name != 0)
        name(value, shader().log ? shader().add_name(AssignedName::of(shader().names[shape.name], line)) : shape.name);
    remember(element, value);
    if (!element.pending)
        pending_.push_back({variable, index});
    element.pending = true;
}

Value ForwardingBuilder::load_var(nir::VariableId variable, Value index) {
    if (const std::optional<uint64_t> constant = shader().constant(index);
        constant && *constant < shader().variables[variable].length)
        return load_element(variable, uint32_t(*constant));
    flush();
    variables_[variable].is_loaded = true;
    return Builder::load_var(variable, index);
}

void ForwardingBuilder::store_var(nir::VariableId variable, Value index, Value value, unsigned write_mask) {
    if (const std::optional<uint64_t> constant = shader().constant(index);
        constant && *constant < shader().variables[variable].length)
        return store_element(variable, uint32_t(*constant), value, write_mask);
    flush();
    variables_[variable].valid_from = ++time_;
    Builder::store_var(variable, index, value, write_mask);
}

void ForwardingBuilder::copy_variable(nir::VariableId target, nir::VariableId source) {
    const uint32_t length = shader().variables[source].length;
    if (target == source || !reachable())
        return;
    if (length <= longest_copied_by_value) {
        for (uint32_t index = 0; index < length; ++index)
            store_element(target, index, load_element(source, index));
        return;
    }
    const nir::VariableId counter = add_variable({});
    store_element(counter, 0, u32(0));
    // Unrolled, a copy does not keep an array whose other indices are constant out of registers.
    constexpr uint32_t longest_unrolled = 256;
    begin_loop(length <= longest_unrolled ? nir::Hint::Expand : nir::Hint::Keep);
    const nir::InstrId loop = shader().end_id() - 1;
    const Value index = load_element(counter, 0);
    begin_if(uge(index, u32(length)));
    emit_break();
    end_if();
    const Value element = load_var(source, index);
    store_var(target, index, element);
    copies_.push_back({target, source, loop, element.index(), shader().end_id() - 1});
    store_element(counter, 0, iadd(index, u32(1)));
    end_loop();
}

// Builds the stores that were held back. Whatever can make a variable be read from memory must call this first.
void ForwardingBuilder::flush() {
    for (const Pending& store : pending_) {
        Element& element = elements_[variables_[store.variable].first_element + store.element];
        element.pending = false;
        Builder::store_var(store.variable, u32(store.element), element.value);
    }
    pending_.clear();
}

void ForwardingBuilder::open_region(bool is_loop) {
    flush();
    regions_.push_back({uint32_t(is_open_.size()), is_loop ? ++time_ : regions_.back().loop_time});
    is_open_.push_back(1);
}

void ForwardingBuilder::close_region() {
    flush();
    is_open_[regions_.back().id] = 0;
    regions_.pop_back();
}

void ForwardingBuilder::begin_if(Value condition, nir::Hint hint) {
    open_region(false);
    Builder::begin_if(condition, hint);
}

void ForwardingBuilder::begin_else() {
    close_region();
    open_region(false);
    Builder::begin_else();
}

void ForwardingBuilder::end_if() {
    close_region();
    Builder::end_if();
}

void ForwardingBuilder::begin_loop(nir::Hint hint) {
    open_region(true);
    Builder::begin_loop({}, hint);
}

void ForwardingBuilder::emit_break() {
    flush();
    Builder::emit_break();
}

void ForwardingBuilder::end_loop() {
    close_region();
    Builder::end_loop();
}

uint32_t ForwardingBuilder::begin_block() {
    open_region(false);
    return Builder::begin_block();
}

void ForwardingBuilder::leave(uint32_t label) {
    flush();
    Builder::leave(label);
}

void ForwardingBuilder::end_block() {
    close_region();
    Builder::end_block();
}

void ForwardingBuilder::finish() {
    nir::Shader& built = shader();
    if (!built.ops.has(nir::Op::store_var))
        return;
    built.ops.remove(nir::Op::store_var);
    for (nir::Instr& instr : built.instrs) {
        if (instr.op != nir::Op::store_var)
            continue;
        if (!variables_[instr.variable()].is_loaded)
            instr = {};
        built.ops.add(instr.op);
    }
    if (large_arrays_.size() > 1)
        merge_arrays(built, large_arrays_, copies_);
}

} // namespace tepui::spirv
