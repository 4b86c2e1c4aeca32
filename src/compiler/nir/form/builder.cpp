// The builder's values: constants, vectors, ALU operations and intrinsics.
//
// An ALU operation goes through these steps, and the first that gives a value ends them: it is split into components if
// the shader is scalar, folded if all sources are constant, matched against the algebraic rules, expanded if the target
// lacks it, and looked up among the values built so far. Its sources have been through the same steps, so one attempt
// for each instruction is enough and nothing has to iterate.
#include "compiler/nir/form/builder.h"

#include <algorithm>
#include <utility>

#include "compiler/nir/form/builder_inline.h"
#include "compiler/nir/form/evaluate.h"
#include "compiler/nir/optimization/rules.h"
#include "util/bits.h"

namespace tepui::nir {
namespace {

// Rules build through the builder, which applies rules again. This bounds the recursion.
constexpr unsigned max_rule_depth = 12;

Instr make_instr(Op op, unsigned components, unsigned bit_size) {
    Instr instr;
    instr.op = op;
    instr.components = uint8_t(components);
    instr.bit_size = uint8_t(bit_size);
    return instr;
}

bool is_all_constant(const Code& code, Value value) {
    const Op op = code.def(value).op;
    if (op != Op::vec)
        return op == Op::constant;
    for (unsigned i = 0; i < value.components(); ++i)
        if (!code.constant(value, i))
            return false;
    return true;
}

// Whether the result can depend on how floats are rounded or flushed.
bool follows_float_mode(Op op, unsigned source_bits, unsigned result_bits) {
    if (op == Op::fneg || op == Op::fabs || op == Op::b2f || (op == Op::f2f && source_bits == result_bits))
        return false;
    return info(op).result_type.base == BaseType::Float || info(op).source_types[0].base == BaseType::Float;
}

} // namespace

Builder::Builder(Shader& shader) : shader_(shader), table_(shader.instrs.capacity()) {
    TEPUI_CHECK(shader.size() == 1);
    shader.is_all_live = false;
    shader.is_simplified = shader.form.simplify;
}

void Builder::name(Value value, uint32_t name) {
    for (unsigned i = 0; i < value.components(); ++i) {
        Instr& instr = shader_.instrs[shader_.scalar(value, i).index()];
        if (instr.name == 0 && !instr.is_constant_or_undef())
            instr.name = name;
    }
}

Value Builder::constant(uint64_t bits, unsigned bit_size) {
    Instr instr = make_instr(Op::constant, 1, bit_size);
    bits &= low_mask(bit_size);
    instr.imm[0] = uint32_t(bits);
    instr.imm[1] = uint32_t(bits >> 32);
    return find_or_append(instr, {}, no_instr);
}

Value Builder::float_constant(double value, unsigned bit_size) {
    return constant(float_to_bits(value, bit_size), bit_size);
}

Value Builder::undef(unsigned components, unsigned bit_size) {
    return add(make_instr(Op::undef, 1, bit_size), {}).splat(components);
}

Value Builder::vec(Values parts) {
    std::array<Value, 4> scalars;
    unsigned count = 0;
    for (const Value part : parts) {
        TEPUI_CHECK(part && count + part.components() <= 4);
        for (unsigned i = 0; i < part.components(); ++i)
            scalars[count++] = shader_.scalar(part, i);
    }
    TEPUI_CHECK(count != 0);

    // Components of a single instruction need no vec: they are a swizzle of it.
    Value swizzle = scalars[0];
    for (unsigned i = 1; i < count; ++i) {
        if (scalars[i].index() != swizzle.index())
            return add(make_instr(Op::vec, count, bit_size(swizzle)), Values(scalars.data(), count));
        swizzle = swizzle.append(scalars[i].swizzle());
    }
    return swizzle;
}

Value Builder::resolve_vec(Value value) {
    if (value == shader_.result(value.index()))
        return value;
    return value.components() == 1 ? shader_.scalar(value) : vec({value});
}

Value Builder::build_alu(Op op, AluSources sources, unsigned result_bits) {
    const OpInfo& op_info = info(op);
    // Unused sources are absent, and so count as scalars.
    const unsigned components = std::max(std::max(sources[0].components(), sources[1].components()),
                                         std::max(sources[2].components(), sources[3].components()));
    if (!op_info.converts) {
        const unsigned fixed = op_info.result_type.bit_size;
        result_bits = fixed != 0 ? fixed : operand_bits(op_info, [&](unsigned i) { return bit_size(sources[i]); });
    }
    if (!reachable_)
        return undef(components, result_bits);
    if (components > 1) {
        for (unsigned i = 0; i < op_info.source_count; ++i)
            if (sources[i].components() == 1)
                sources[i] = sources[i].splat(components);
        if (shader_.form.scalar)
            return build_componentwise(op, sources, components, result_bits);
    }

    unsigned constants = 0;
    for (unsigned i = 0; i < op_info.source_count; ++i) {
        const Op made_by = shader_.def(sources[i]).op;
        if (made_by == Op::vec)
            sources[i] = resolve_vec(sources[i]);
        constants |= unsigned(made_by == Op::vec ? is_all_constant(shader_, sources[i]) : made_by == Op::constant) << i;
    }
    if (shader_.form.simplify &&
        !(shader_.form.strict_floats && follows_float_mode(op, bit_size(sources[0]), result_bits))) {
        if (constants == low_mask(op_info.source_count))
            return fold(op, sources, components, result_bits);
        // Give a + b and b + a one form, so that they are numbered alike: a constant second, otherwise the older value
        // first.
        const bool swap = (constants & 3) == 0 ? sources[0].bits() > sources[1].bits() : (constants & 3) == 1;
        if (swap && op_info.has(trait::commutative))
            std::swap(sources[0], sources[1]);
        if (rule_depth_ < max_rule_depth) {
            ++rule_depth_;
            const Value simpler = apply_rules(*this, op, sources.data(), result_bits);
            --rule_depth_;
            if (simpler)
                return simpler.components() == components ? simpler : simpler.splat(components);
        }
    }
    // fsub is always expanded, so that the rules need only know about fadd.
    if (op == Op::fsub || shader_.form.lowered.has(op))
        if (const Value expanded = apply_expansions(*this, op, sources.data(), result_bits))
            return expanded.components() == components ? expanded : expanded.splat(components);

    Instr instr = make_instr(op, components, result_bits);
    instr.flags = alu_flags;
    const Values used(sources.data(), op_info.source_count);
    return shader_.form.simplify ? add_numbered(instr, used, no_instr) : Value(append(instr, used), components);
}

Value Builder::build_componentwise(Op op, const AluSources& sources, unsigned components, unsigned result_bits) {
    std::array<Value, 4> results;
    for (unsigned component = 0; component < components; ++component) {
        AluSources scalars;
        for (unsigned i = 0; i < info(op).source_count; ++i)
            scalars[i] = sources[i].channel(component);
        results[component] = build_alu(op, scalars, result_bits);
    }
    return vec(Values(results.data(), components));
}

Value Builder::fold(Op op, const AluSources& sources, unsigned components, unsigned result_bits) {
    const OpInfo& op_info = info(op);
    uint64_t inputs[4][4] = {};
    for (unsigned i = 0; i < op_info.source_count; ++i)
        for (unsigned component = 0; component < components; ++component)
            inputs[i][component] = shader_.def(shader_.scalar(sources[i], component)).constant_bits();
    const uint64_t* const rows[] = {inputs[0], inputs[1], inputs[2], inputs[3]};
    uint64_t outputs[4];
    evaluate(op, operand_bits(op_info, [&](unsigned i) { return bit_size(sources[i]); }), result_bits, rows, outputs,
             components, shader_.form.keeps_denormals);
    std::array<Value, 4> results;
    for (unsigned component = 0; component < components; ++component)
        results[component] = constant(outputs[component], result_bits);
    return components == 1 ? results[0] : vec(Values(results.data(), components));
}

Value Builder::fdot(Value a, Value b) {
    TEPUI_CHECK(a.components() == b.components());
    a = resolve(a);
    b = resolve(b);
    const bool folds = shader_.form.simplify && is_all_constant(shader_, a) && is_all_constant(shader_, b);
    if (a.components() == 1 || folds || !reachable_ || shader_.form.scalar || shader_.form.lowered.has(Op::fdot)) {
        Value sum = fmul(a.channel(0), b.channel(0));
        for (unsigned i = 1; i < a.components(); ++i)
            sum = fadd(sum, fmul(a.channel(i), b.channel(i)));
        return sum;
    }
    Instr instr = make_instr(Op::fdot, 1, bit_size(a));
    instr.flags = alu_flags;
    return add(instr, a.bits() < b.bits() ? std::array{a, b} : std::array{b, a});
}

Value Builder::derivative(Op op, Value value) {
    if (shader_.form.simplify && is_all_constant(shader_, value))
        return constant(0, bit_size(value)).splat(value.components());
    if (!shader_.form.scalar || value.components() == 1)
        return intrinsic(op, value.components(), bit_size(value), {value}, {}, alu_flags);
    std::array<Value, 4> results;
    for (unsigned i = 0; i < value.components(); ++i)
        results[i] = derivative(op, value.channel(i));
    return vec(Values(results.data(), value.components()));
}

Value Builder::load_var(VariableId variable, Value index) {
    const Variable& shape = shader_.variables[variable];
    return intrinsic(Op::load_var, shape.components, shape.bit_size, {index}, {variable});
}

void Builder::store_var(VariableId variable, Value index, Value value, unsigned write_mask) {
    const unsigned components = shader_.variables[variable].components;
    TEPUI_CHECK(value.components() == components);
    intrinsic(Op::store_var, 0, 0, {index, value}, {variable, write_mask & uint32_t(low_mask(components))});
}

VariableId Builder::add_local(Value initial) {
    const VariableId variable =
        shader_.add_variable({.components = uint8_t(initial.components()), .bit_size = uint8_t(bit_size(initial))});
    store_local(variable, initial);
    return variable;
}

Value Builder::texture(Op op, unsigned components, const TexSources& sources, uint32_t resource, uint32_t sampler,
                       uint32_t gather_channel, uint8_t flags) {
    Instr instr = make_instr(op, components, 32);
    instr.flags = flags;
    instr.imm[0] = resource;
    instr.imm[1] = sampler;
    instr.imm[2] = gather_channel;
    return copy(instr, sources);
}

Value Builder::intrinsic(Op op, unsigned components, unsigned bit_size, std::initializer_list<Value> sources,
                         std::array<uint32_t, 3> immediates, uint8_t flags) {
    Instr instr = make_instr(op, components, bit_size);
    instr.flags = flags;
    std::copy(immediates.begin(), immediates.end(), instr.imm);
    return copy(instr, Values(sources.begin(), sources.size()));
}

Value Builder::copy(const Instr& model, Values sources) {
    if (model.has(trait::alu) || model.op == Op::fdot) {
        const auto operand = [&](size_t i) { return i < sources.size() ? sources[i] : Value(); };
        const AluSources operands{operand(0), operand(1), operand(2), operand(3)};
        const uint8_t outer_flags = std::exchange(alu_flags, uint8_t(model.flags));
        const Value result =
            model.op == Op::fdot ? fdot(operands[0], operands[1]) : build_alu(model.op, operands, model.bit_size);
        alu_flags = outer_flags;
        return result;
    }
    if (model.op == Op::vec)
        return vec(sources);
    if (!reachable_)
        return model.components != 0 ? undef(model.components, model.bit_size) : Value();
    if (model.has(trait::discard) && shader_.form.simplify && shader_.constant(sources[0]) == 0U)
        return {};

    // `model` and `sources` may lie in the arrays that resolve() adds to.
    const Instr instr = model;
    TexSources resolved;
    TEPUI_CHECK(sources.size() <= resolved.size());
    bool has_vec = false;
    for (size_t i = 0; i < sources.size(); ++i) {
        resolved[i] = sources[i];
        has_vec |= shader_.def(sources[i]).op == Op::vec;
    }
    for (size_t i = 0; has_vec && i < sources.size(); ++i)
        resolved[i] = resolve(resolved[i]);
    return add(instr, Values(resolved.data(), sources.size()));
}

// An equal instruction can stand in for this one only if it comes after the one returned. A load must not reach back
// past a write to its memory, nor a subgroup operation past a change in the active lanes.
InstrId Builder::oldest_reusable(const Instr& instr) const {
    if (instr.has(trait::convergent))
        return block_start_;
    return instr.is_pure() ? no_instr : last_write_[unsigned(instr.info().memory)];
}

Value Builder::add(const Instr& instr, Values sources) {
    const bool everywhere = instr.is_constant_or_undef();
    if (!reachable_ && !everywhere)
        return undef(instr.components, instr.bit_size);
    if (everywhere || (shader_.form.simplify && !instr.has(trait::writes) && !instr.has_flag(flag::coherent) &&
                       instr.op != Op::load_var))
        return add_numbered(instr, sources, oldest_reusable(instr));
    const InstrId index = append(instr, sources);
    note_effects(instr, index);
    return instr.components != 0 ? Value(index, instr.components) : Value();
}

Value Builder::add_numbered(const Instr& instr, Values sources, InstrId oldest) {
    return find_or_append(instr, sources, oldest);
}

void Builder::fail_to_grow() const {
    fail_at(shader_.place(line), ErrorKind::Limit, "the shader grows past the limit of {} instructions",
            max_instructions);
}

InstrId Builder::append(const Instr& instr, Values sources) {
    return append_inline(instr, sources);
}

void Builder::note_effects(const Instr& instr, InstrId index) {
    if (!instr.has(trait::writes))
        return;
    const Memory memory = instr.info().memory;
    last_write_[unsigned(memory)] = index;
    // A texel buffer may be a view of a storage buffer.
    if (memory == Memory::Buffer || memory == Memory::Image)
        last_write_[unsigned(Memory::Buffer)] = last_write_[unsigned(Memory::Image)] = index;
    if (instr.has(trait::barrier))
        last_write_.fill(index);
    if (instr.has(trait::discard))
        block_start_ = index;
}

} // namespace tepui::nir
