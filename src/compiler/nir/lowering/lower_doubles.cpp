// Computes 64-bit floats in software, for a chip that has no ALU for them. Each operation becomes 64-bit integer code
// (soft_double.h), which lower_int64() then splits into words.
//
// Sums, products, quotients, roots and conversions are correctly rounded. ffma rounds its product, which GLSL and
// Vulkan allow. The pass needs a scalar shader, and is one copy of it.
#include <algorithm>

#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/lowering/lower_types.h"
#include "compiler/nir/lowering/soft_double.h"

namespace tepui::nir {
namespace {

// b2f is left out: it is a select between two patterns, which lower_int64() builds.
bool is_double_operation(const Code& code, const Instr& instr) {
    const OpInfo& op = instr.info();
    return op.has(trait::alu) && instr.op != Op::b2f &&
           ((op.result_type.base == BaseType::Float && instr.bit_size == 64) ||
            (op.source_types[0].base == BaseType::Float && code.bit_size(code.source(instr, 0)) == 64));
}

bool combines_doubles(const Instr& instr) {
    return instr.bit_size == 64 &&
           (instr.op == Op::reduce || instr.op == Op::inclusive_scan || instr.op == Op::exclusive_scan) &&
           info(instr.reduction()).result_type.base == BaseType::Float;
}

class DoubleLowering final : public Rewriter {
public:
    explicit DoubleLowering(Shader& shader) : Rewriter(shader), math_(b) {}

private:
    void visit(InstrId index, const Instr& instr) override {
        if (!is_double_operation(old, instr))
            return Rewriter::visit(index, instr);
        std::array<Value, 4> s;
        std::copy_n(translate_sources(instr).begin(), instr.source_count, s.begin());
        // The estimates in 32-bit floats must be computed as they are written.
        b.alu_flags = flag::exact;
        map(index,
            instr.info().converts ? convert(instr.op, s[0], instr.bit_size) : compute(instr.op, s[0], s[1], s[2]));
        b.alu_flags = 0;
    }

    Value number(double value) { return b.float_constant(value, 64); }
    Value subtract(Value x, Value y) { return math_.add(x, math_.negate(y)); }

    Value convert(Op op, Value x, unsigned bits) {
        if (op == Op::f2i || op == Op::f2u)
            return math_.to_integer(x, bits, op == Op::f2i);
        if (op == Op::i2f || op == Op::u2f)
            return math_.from_integer(x, op == Op::i2f);
        TEPUI_CHECK(op == Op::f2f);
        return b.bit_size(x) == bits ? x : bits == 64 ? math_.from_float(x) : math_.to_float(x, bits);
    }

    Value compute(Op op, Value x, Value y, Value z) {
        switch (op) {
        case Op::fneg: return math_.negate(x);
        case Op::fabs: return math_.magnitude(x);
        case Op::fsign: return math_.sign_of(x);
        case Op::fadd: return math_.add(x, y);
        case Op::fmul: return math_.multiply(x, y);
        case Op::fdiv: return math_.divide(x, y);
        case Op::fsqrt: return math_.square_root(x);
        case Op::fldexp: return math_.scale(x, y);
        case Op::frexp_mantissa:
        case Op::frexp_exponent: return math_.split(op, x);
        case Op::fmin:
        case Op::fmax: return math_.min_or_max(op, x, y);
        case Op::ffloor:
        case Op::fceil:
        case Op::ftrunc:
        case Op::fround_even: return math_.round_to_whole(op, x);
        case Op::flt:
        case Op::fge:
        case Op::feq:
        case Op::fneu: return math_.compare(op, x, y);
        default: return compose(op, x, y, z);
        }
    }

    Value compose(Op op, Value x, Value y, Value z) {
        switch (op) {
        case Op::fsat: {
            const Value above = math_.min_or_max(Op::fmax, x, number(0));
            return math_.min_or_max(Op::fmin, above, number(1));
        }
        case Op::ffract: return subtract(x, math_.round_to_whole(Op::ffloor, x));
        case Op::ffma: return math_.add(math_.multiply(x, y), z);
        case Op::frcp: return math_.divide(number(1), x);
        case Op::frsq: return compose(Op::frcp, math_.square_root(x), {}, {});
        case Op::fmod:
        case Op::frem: {
            const Value times = math_.round_to_whole(op == Op::fmod ? Op::ffloor : Op::ftrunc, math_.divide(x, y));
            return subtract(x, math_.multiply(y, times));
        }
        case Op::flrp: {
            const Value first = math_.multiply(x, subtract(number(1), z));
            return math_.add(first, math_.multiply(y, z));
        }
        default: fail(ErrorKind::Unsupported, "no shading language has {} of 64-bit floats", info(op).name);
        }
    }

    SoftDouble math_;
};

} // namespace

void lower_doubles(Shader& shader) {
    const auto needs_work = [&](const Instr& instr) {
        return is_double_operation(shader, instr) || combines_doubles(instr);
    };
    if (std::ranges::none_of(shader.instrs, needs_work))
        return;
    TEPUI_CHECK(shader.form.scalar);
    // This makes a loop of each reduction, with the plain operation in it.
    if (std::ranges::any_of(shader.instrs, combines_doubles))
        lower_for_wide_alu(shader);
    DoubleLowering(shader).run();
}

} // namespace tepui::nir
