// Holds integers in floats, for the chips that have no others. GLSL 1.20 and GLSL ES 1.00 allow that, since they
// promise only 16 bits and have no bit operations. A newer shader that needs an integer is refused.
//
// nir's constants have no type, so the types are inferred first. A union-find joins the components that selects and
// phis connect, and one special node stands for "integer". The constants that reach its set are converted, and then the
// operations.
//
// The pass needs live code only, after lower_loads(). It leaves no 32-bit integer operation. Booleans stay, and the
// selector makes them 0.0 and 1.0. It costs three walks and a copy.
#include <cmath>
#include <numeric>
#include <utility>

#include "compiler/nir/form/rewriter.h"
#include "gallium/auxiliary/ntt/nir_passes.h"
#include "util/bits.h"

namespace tepui::ntt {
namespace {

using nir::Op;
using nir::Value;

bool is_integer_type(nir::AluType type) {
    return type.base == BaseType::Int || type.base == BaseType::Uint;
}

bool is_integer_operation(const nir::Code& code, const nir::Instr& instr) {
    if (!instr.has(nir::trait::alu) || instr.op == Op::bcsel)
        return false;
    return (is_integer_type(instr.info().result_type) && instr.bit_size == 32) ||
           (is_integer_type(instr.info().source_types[0]) && code.bit_size(code.source(instr, 0)) == 32);
}

class ConstantConverter {
public:
    explicit ConstantConverter(nir::Shader& shader)
        : shader_(shader), ids_(shader.ids()), parent_(size_t{4} * ids_.stop + 1) {
        std::iota(parent_.begin(), parent_.end(), 0);
    }

    void run() {
        for (const nir::InstrId index : ids_)
            if (is_integer_operation(shader_, shader_[index]) && is_integer_type(shader_[index].info().result_type))
                for (unsigned i = 0; i < 4; ++i)
                    join(index * 4 + i, integers());
        for_each_link([&](uint32_t slot, unsigned i, uint32_t node) {
            const Value scalar = shader_.scalar(shader_.source_pool[slot], i);
            if (!shader_.def(scalar).is_constant_or_undef())
                join(scalar.index() * 4 + scalar.swizzle(), node);
        });
        for_each_link([&](uint32_t slot, unsigned i, uint32_t node) {
            if (is_with_integers(node))
                convert(slot, i);
        });
    }

    // After run(): whether any word from this slot of the constants on is read as an integer.
    bool reads_integers_from(uint32_t first_slot) {
        for (const nir::InstrId index : ids_)
            for (unsigned i = 0; i < 4 && shader_[index].op == Op::load_uniform; ++i)
                if (shader_[index].slot() >= first_slot && is_with_integers(index * 4 + i))
                    return true;
        return false;
    }

private:
    // Component c of instruction i is node 4 * i + c. This node follows them all.
    uint32_t integers() const { return 4 * ids_.stop; }
    bool is_with_integers(uint32_t node) {
        const uint32_t root = find(node);
        return root == find(integers());
    }

    uint32_t find(uint32_t node) {
        while (parent_[node] != node)
            node = parent_[node] = parent_[parent_[node]];
        return node;
    }
    void join(uint32_t a, uint32_t b) { parent_[find(a)] = find(b); }

    // Calls visit(slot in the source pool, component, node) for each source component that has the node's type.
    void for_each_link(auto visit) {
        for (const nir::InstrId index : ids_) {
            const nir::Instr instr = shader_[index];
            const bool edge = instr.has(nir::trait::control) && instr.op != Op::if_;
            const bool integer_operation = is_integer_operation(shader_, instr);
            for (uint32_t k = 0; k < instr.source_count; ++k) {
                const Value source = shader_.source(instr, k);
                const bool integer =
                    integer_operation ? is_integer_type(instr.info().source_types[k]) : instr.op == Op::load_uniform;
                if (!source || shader_.bit_size(source) != 32 || !(edge || integer || instr.op == Op::bcsel))
                    continue;
                const nir::InstrId target = edge ? shader_.destination(index) + 1 + k : index;
                for (unsigned i = 0; i < source.components(); ++i)
                    visit(instr.first_source + k, i, integer ? integers() : target * 4 + i);
            }
        }
    }

    // Points one use at a converted copy, since other uses may want the bits as they are. The copy goes at the end of
    // the code, out of order, and the Rewriter that follows makes it again where it is used.
    void convert(uint32_t slot, unsigned component) {
        const Value whole = shader_.source_pool[slot];
        if (shader_.def(whole).op == Op::vec)
            slot = shader_.def(whole).first_source + whole.swizzle(component);
        Value& source = shader_.source_pool[slot];
        nir::Instr constant = shader_.def(source);
        if (constant.op != Op::constant || source.index() >= ids_.stop)
            return;
        constant.imm[0] = as_bits(float(int32_t(constant.imm[0])));
        source = source.with_index(shader_.end_id());
        shader_.instrs.push_back(constant);
        shader_.is_all_live = shader_.is_simplified = false;
    }

    nir::Shader& shader_;
    nir::InstrRange ids_; // without the constants that are added
    std::vector<uint32_t> parent_;
};

// The constant data has no type either. Read as a float, a small integer would be a denormal or a NaN, and these chips
// have neither, so any such word is taken for an integer.
void convert_integer_tables(std::vector<uint32_t>& words) {
    constexpr int32_t smallest_normal = 1 << 23;
    for (uint32_t& word : words)
        if (int32_t(word) > -smallest_normal && int32_t(word) < smallest_normal)
            word = as_bits(float(int32_t(word)));
}

// Adding a half keeps an inexact reciprocal from landing just below a whole quotient.
Value float_quotient(nir::Builder& b, Value x, Value y) {
    const Value dividend = b.fadd(b.fabs(x), b.f32(0.5F));
    const Value size = b.ffloor(b.fdiv(dividend, b.fabs(y)));
    const Value is_negative = b.flt(b.fmul(x, y), b.f32(0));
    return b.bcsel(is_negative, b.fneg(size), size);
}

Value float_modulo(nir::Builder& b, Value x, Value y) {
    const Value half = b.bcsel(b.flt(y, b.f32(0)), b.f32(-0.5F), b.f32(0.5F));
    return b.fsub(x, b.fmul(y, b.ffloor(b.fdiv(b.fadd(x, half), y))));
}

// A negative number stands for a large unsigned one.
Value unsigned_less(nir::Builder& b, Value x, Value y) {
    const Value is_less = b.flt(x, y);
    const Value x_is_large = b.flt(x, b.f32(0));
    return b.ixor(is_less, b.ixor(x_is_large, b.flt(y, b.f32(0))));
}

// The optimiser turns multiplications, divisions and remainders by powers of two into shifts and masks, and this turns
// them back. Any other bit operation gives an absent value.
Value lower_bit_operation(nir::Builder& b, Op op, Value x, Value y) {
    std::array<Value, 4> factors;
    for (unsigned i = 0; i < y.components(); ++i) {
        const std::optional<uint64_t> bits = b.shader().constant(y, i);
        const float amount = as_float(bits.value_or(0));
        if (!bits || amount < 0 || amount > 0x1p23F || (op == Op::iand && !std::has_single_bit(uint32_t(amount) + 1)))
            return {};
        factors[i] = b.f32(op == Op::iand ? amount + 1 : std::ldexp(1.0F, int(amount) & 31));
    }
    const Value factor = b.vec(nir::Values(factors.data(), y.components()));
    if (op == Op::ishl)
        return b.fmul(x, factor);
    const Value scaled = b.fmul(x, b.frcp(factor));
    return op == Op::iand ? b.fmul(b.ffract(scaled), factor) : b.ffloor(scaled);
}

Value float_operation(nir::Builder& b, Op op, Value x, Value y) {
    constexpr std::pair<Op, Op> alike[] = {
        {Op::iadd, Op::fadd},  {Op::isub, Op::fsub},   {Op::imul, Op::fmul}, {Op::ineg, Op::fneg},
        {Op::iabs, Op::fabs},  {Op::isign, Op::fsign}, {Op::imin, Op::fmin}, {Op::imax, Op::fmax},
        {Op::ilt, Op::flt},    {Op::ige, Op::fge},     {Op::ieq, Op::feq},   {Op::ine, Op::fneu},
        {Op::f2i, Op::ftrunc}, {Op::f2u, Op::ftrunc},
    };
    for (const auto& [integer, real] : alike)
        if (op == integer)
            return b.alu(real, x, y);
    switch (op) {
    case Op::i2f:
    case Op::u2f: return x;
    case Op::b2i: return b.b2f(x);
    case Op::inot: return b.fsub(b.f32(-1), x);
    case Op::ult: return unsigned_less(b, x, y);
    case Op::uge: return b.inot(unsigned_less(b, x, y));
    case Op::umin: return b.bcsel(unsigned_less(b, x, y), x, y);
    case Op::umax: return b.bcsel(unsigned_less(b, x, y), y, x);
    case Op::idiv:
    case Op::udiv: return float_quotient(b, x, y);
    case Op::irem: return b.fsub(x, b.fmul(y, float_quotient(b, x, y)));
    case Op::imod:
    case Op::umod: return float_modulo(b, x, y);
    case Op::ishl:
    case Op::ishr:
    case Op::ushr:
    case Op::iand: return lower_bit_operation(b, op, x, y);
    default: return {};
    }
}

class IntegerLowering : public nir::Rewriter {
public:
    IntegerLowering(nir::Shader& shader, const char* chip) : Rewriter(shader), chip_(chip) {}

private:
    void visit(nir::InstrId index, const nir::Instr& instr) override {
        if (!is_integer_operation(old, instr))
            return Rewriter::visit(index, instr);
        const Value x = translate(old.source(instr, 0));
        const Value result =
            float_operation(b, instr.op, x, instr.source_count > 1 ? translate(old.source(instr, 1)) : Value());
        if (!result)
            fail_at(b.shader().place(instr.line), ErrorKind::Unsupported, "{} has no bit operations ({})", chip_,
                    instr.info().name);
        map(index, result);
    }

    const char* chip_;
};

// Testing a boolean uniform is the one use of an integer that needs no more bits than a float has.
bool tests_uniform(const nir::Code& code, const nir::Instr& instr) {
    if (instr.op != Op::ine && instr.op != Op::ieq)
        return false;
    bool tests = true;
    for (unsigned i = 0; i < instr.components; ++i)
        tests &= code.def(code.scalar(code.source(instr, 0), i)).op == Op::load_uniform &&
                 code.constant(code.source(instr, 1), i) == 0U;
    return tests;
}

void refuse_wide_integers(const nir::Shader& shader, const char* chip) {
    const Interface& interface = shader.interface;
    const auto refuse = [&](SourceLine line, const std::string& what) {
        fail_at(
            shader.place(line), ErrorKind::Unsupported,
            "{} has no 32-bit integers, which {} needs; only GLSL 1.10, 1.20 and ES 1.00 allow floats in their place",
            chip, what);
    };
    for (const std::vector<Varying>* list : {&interface.inputs, &interface.outputs})
        for (const Varying& varying : *list)
            if (varying.type != BaseType::Float)
                refuse({}, "'" + varying.name + "'");
    for (const Resource& resource : interface.resources)
        if (resource.texel_type != BaseType::Float)
            refuse({}, "'" + resource.name + "'");
    if (interface.narrow_integers)
        return;
    for (const nir::Instr& instr : shader.instrs)
        if (is_integer_operation(shader, instr) && !tests_uniform(shader, instr))
            refuse(instr.line, "this operation");
    for (const Uniform& uniform : interface.uniforms)
        if (uniform.type == BaseType::Int || uniform.type == BaseType::Uint)
            refuse({}, "'" + uniform.name + "'");
}

} // namespace

void lower_integers(nir::Shader& shader, const tgsi::Limits& limits, uint32_t constant_data_slot) {
    refuse_wide_integers(shader, limits.chip);
    ConstantConverter converter(shader);
    converter.run();
    if (converter.reads_integers_from(constant_data_slot))
        convert_integer_tables(shader.interface.constant_data);
    IntegerLowering(shader, limits.chip).run();
}

} // namespace tepui::ntt
