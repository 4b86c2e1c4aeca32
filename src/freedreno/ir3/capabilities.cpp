// Tells the shared lowering passes what the hardware has.
#include <algorithm>

#include "freedreno/ir3/lower.h"

namespace tepui::ir3 {
namespace {

using nir::Op;

// Indexed arrays stay in registers up to this many scalars in all.
constexpr uint32_t register_array_scalars = 112;

// See lower_tessellation.cpp. Mesa's drivers may do so in other stages too.
bool loads_by_base_address(const nir::Shader& shader) {
    const auto has_address = [&](const nir::Instr& instr) {
        return instr.op == Op::load_ssbo && shader.source(instr, 0).components() == 2;
    };
    return is_tessellation(shader.stage()) ||
           (shader.ops.has(Op::load_ssbo) && std::ranges::any_of(shader.instrs, has_address));
}

bool lies_in_one_row(const nir::MemoryAccess& access) {
    return access.align >= 16 && access.align_offset % 16 + 4 * access.components <= 16;
}

bool is_legal_access(const nir::MemoryAccess& access, bool robust, bool by_base_address) {
    // Mesa reports that an ldg across 16 bytes can go wrong if results are left unused, which merging may cause.
    if (by_base_address && access.op == Op::load_ssbo && access.merges && !lies_in_one_row(access))
        return false;
    // A vector that starts before its buffer is out of range as a whole, so it must not be able to cross offset 0.
    if (robust && (access.op == Op::load_ssbo || access.op == Op::store_ssbo) && access.components > 1 &&
        access.align_offset + access.components * access.bit_size / 8 > access.align)
        return false;
    // A vector of uniforms must lie within one row.
    if (access.op == Op::load_numbered_ubo)
        return access.components == 1 || lies_in_one_row(access);
    return access.components == 1 || access.bit_size >= 16;
}

} // namespace

// Keeps arrays in registers in the order of their declarations, for as long as they fit.
std::function<bool(const nir::Variable&)> choose_arrays_for_scratch(const Context& context) {
    const nir::Shader& shader = context.shader;
    const Stress& stress = context.options.stress;
    if (!shader.ops.has_any({Op::load_var, Op::store_var}) || stress.spill_all || stress.tight_registers)
        return {};
    std::vector<bool> in_memory(shader.variables.size());
    for (const nir::Instr& instr : shader.instrs)
        if (instr.op == Op::load_var || instr.op == Op::store_var)
            in_memory[instr.variable()] = true;
    // Where a barrier leaves each wave fewer registers, arrays get fewer too.
    const uint32_t vec4s = context.core.vec4s_for_waves(context.barrier_waves(), context.lanes());
    uint32_t room = register_array_scalars * vec4s / adreno::max_register_vec4s;
    for (size_t i = 0; i < in_memory.size(); ++i) {
        const uint64_t scalars = uint64_t{shader.variables[i].length} * shader.variables[i].components;
        if (in_memory[i] && scalars <= room) {
            in_memory[i] = false;
            room -= scalars;
        }
    }
    return
        [&shader, in_memory](const nir::Variable& variable) { return in_memory[&variable - shader.variables.data()]; };
}

nir::Capabilities capabilities_of(const Context& context) {
    nir::OpSet half_accesses = {Op::load_shared, Op::store_shared};
    nir::OpSet word_accesses = {Op::load_uniform, Op::load_constant, Op::load_ubo,    Op::load_shared,
                                Op::store_shared, Op::load_global,   Op::store_global};
    if (!context.conventions.buffers_have_byte_views)
        word_accesses.add({Op::load_ssbo, Op::store_ssbo});
    if (context.conventions.buffers_hold_halves)
        half_accesses.add({Op::load_ssbo, Op::store_ssbo});
    return {.word_accesses = word_accesses,
            .half_accesses = half_accesses,
            .half_floats = nir::HalfFloats::Native,
            .is_legal_access =
                [robust = context.key.robust_buffer_access, by_base_address = loads_by_base_address(context.shader)](
                    const nir::MemoryAccess& access) { return is_legal_access(access, robust, by_base_address); },
            .missing_alu = {Op::fsub,
                            Op::ffract,
                            Op::fdiv,
                            Op::fmod,
                            Op::frem,
                            Op::flrp,
                            Op::fpow,
                            Op::fldexp,
                            Op::frexp_mantissa,
                            Op::frexp_exponent,
                            Op::fquantize16,
                            Op::isign,
                            Op::imul_high,
                            Op::umul_high,
                            Op::uadd_carry,
                            Op::usub_borrow,
                            Op::udiv,
                            Op::umod,
                            Op::idiv,
                            Op::irem,
                            Op::imod,
                            Op::uror,
                            Op::bitfield_uextract,
                            Op::bitfield_iextract,
                            Op::bitfield_insert,
                            Op::unpack_half_high},
            .has_fma = true,
            .free_load = Op::load_const_file,
            .hoisting_budget = context.tuning.register_budget * 3 / 8};
}

} // namespace tepui::ir3
