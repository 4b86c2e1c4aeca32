// RDNA3's sums of products: the dot product of bytes whose signs the instruction chooses, and the products of 16 x 16
// matrices (WMMA). Lane N of each 16 holds row N of the first factor and column N of the second. The sums lie row after
// row along the lanes, and then along the registers.
#include <algorithm>

#include "amd/simulator/vector_instr.h"
#include "util/error.h"
#include "util/half.h"

namespace tepui::rdna {
namespace {

constexpr unsigned matrix_side = 16;

int32_t sum_byte_products(uint32_t a, uint32_t b, unsigned signed_sources) {
    const auto byte = [signed_sources](uint32_t word, unsigned source) {
        return (signed_sources >> source & 1) != 0 ? int32_t{int8_t(word)} : int32_t{uint8_t(word)};
    };
    int32_t sum = 0;
    for (unsigned shift = 0; shift < 32; shift += 8)
        sum += byte(a >> shift, 0) * byte(b >> shift, 1);
    return sum;
}

uint32_t add_to_sum(int32_t products, uint32_t sum, bool saturates) {
    const int64_t exact = int64_t{products} + int32_t(sum);
    return uint32_t(saturates ? std::clamp<int64_t>(exact, INT32_MIN, INT32_MAX) : exact);
}

void run_byte_dot_product(Wave& wave, const Step& step) {
    VectorInstr v(wave, step);
    const Lanes &a = v.raw(0, v.lanes), &b = v.raw(1, v.lanes), &sums = v.raw(2, v.lanes);
    fill_lanes(v.result, v.count, [&](size_t i) {
        return add_to_sum(sum_byte_products(a[i], b[i], step.instr.neg), sums[i], step.instr.clamp != 0);
    });
    v.write_result();
}

using FactorRegisters = std::array<const Lanes*, 8>;

uint32_t matrix_element(const Instr& instr, const FactorRegisters& a, const FactorRegisters& b, unsigned row_lane,
                        unsigned lane, uint32_t before) {
    if (instr.op == Op::v_wmma_i32_16x16x16_iu8) {
        int32_t products = 0;
        for (unsigned i = 0; i < matrix_side / 4; ++i)
            products += sum_byte_products((*a[i])[row_lane], (*b[i])[lane], instr.neg);
        return add_to_sum(products, before, instr.clamp != 0);
    }
    // Sums of 16 bits take one half of each register, and keep the other.
    const bool is_half = instr.op == Op::v_wmma_f16_16x16x16_f16;
    const unsigned shift = (instr.op_sel & 4) * 4;
    float sum = is_half ? half_to_float(uint16_t(before >> shift)) : as_float(before);
    for (unsigned k = 0; k < matrix_side; ++k)
        sum += half_to_float(uint16_t((*a[k / 2])[row_lane] >> k % 2 * 16)) *
               half_to_float(uint16_t((*b[k / 2])[lane] >> k % 2 * 16));
    return is_half ? (before & ~(0xffffU << shift)) | uint32_t{float_to_half(sum)} << shift : as_bits(sum);
}

void run_matrix_product(Wave& wave, const Step& step) {
    VectorInstr v(wave, step);
    if (v.lanes != wave.all_lanes() && v.lanes != 0)
        fail(ErrorKind::Fault, "a product of matrices needs all lanes to be active");
    FactorRegisters a{}, b{};
    for (unsigned i = 0; i < step.sizes[Src0]; ++i) {
        a[i] = &v.raw(0, v.lanes, i);
        b[i] = &v.raw(1, v.lanes, i);
    }
    std::array<Lanes, 8> sums;
    for (unsigned i = 0; i < step.sizes[Dst]; ++i) {
        const Lanes& before = v.raw(2, v.lanes, is_vgpr(step.sources[2]) ? i : 0);
        fill_lanes(sums[i], v.count, [&](size_t lane) {
            const unsigned row = (i * wave.size() + lane) / matrix_side;
            return matrix_element(step.instr, a, b, lane - lane % matrix_side + row, lane, before[lane]);
        });
    }
    for (unsigned i = 0; i < step.sizes[Dst]; ++i)
        v.store(step.instr.reg[Dst] + i, sums[i], v.undefined != 0 ? v.lanes : 0);
}

} // namespace

Handler find_product_handler(const Step& step) {
    const Instr& instr = step.instr;
    const bool of_bytes = step.op->has(OpFlag::SignsInNeg), of_matrices = step.op->types[Dst] == Type::Matrix;
    if (!of_bytes && !of_matrices)
        return nullptr;
    if (instr.abs != 0 || (instr.op_sel & 3) != 0 || (of_bytes ? instr.neg > 3 : (instr.neg | instr.clamp) != 0))
        fail(ErrorKind::Fault, "the simulator does not model these modifiers on this opcode");
    return of_matrices ? run_matrix_product : run_byte_dot_product;
}

} // namespace tepui::rdna
