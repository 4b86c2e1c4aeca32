// Lowers nir to the operations that RDNA has, by describing the chip to the shared lowering.
#include "amd/compiler/lower.h"

#include "compiler/nir/lowering/shared_lowering.h"
#include "compiler/nir/pass_runner.h"

namespace tepui::rdna {
namespace {

// Any vector of words will do, except in LDS, where a wide access must be aligned to its size.
bool is_legal_access(const nir::MemoryAccess& access, bool is_robust) {
    using enum nir::Op;
    if (access.bit_size != 32)
        return false;
    const uint32_t bytes = 4 * access.components;
    // Within one aligned block, no offset wraps.
    if (access.op == load_ubo || access.op == load_ssbo || access.op == store_ssbo)
        return !is_robust || !access.merges || access.align_offset + bytes <= access.align;
    // ds_read2 and ds_write2 need no more than a word's alignment.
    if ((access.op != load_shared && access.op != store_shared) || access.components == 2)
        return true;
    return access.align >= std::bit_ceil(bytes) && access.align_offset % std::bit_ceil(bytes) == 0;
}

} // namespace

nir::Value pack_texel_offset(nir::Builder& b, nir::Value offset) {
    nir::Value packed = b.u32(0);
    for (unsigned i = 0; i < offset.components(); ++i) {
        const nir::Value field = b.iand(offset.channel(i), b.u32(63));
        packed = b.ior(packed, b.ishl(field, b.u32(8 * i)));
    }
    return b.shader().constant(packed) == 0U ? nir::Value() : packed;
}

void lower_for_selection(nir::Shader& shader, const CompileOptions& options, const Lowering& lowering) {
    using enum nir::Op;
    const nir::Passes passes(options, shader);
    const nir::Capabilities capabilities{
        .word_accesses = {load_uniform, load_ubo, load_constant},
        .has_wide_alu = true,
        .missing_double_alu = {fdiv, frcp, fsqrt, frsq, fmod, frem, f2f},
        .has_float_atomic =
            [](const nir::Instr& instr) {
                return instr.atomic() != nir::AtomicOp::FAdd || (instr.op == atomic_shared && instr.bit_size == 32);
            },
        .local_id = nir::LocalId::CoordinatesOnly,
        .on_narrow_types = [&] { passes.run("lower-short-integers", lower_short_integers, shader); },
        .is_legal_access = [&](const nir::MemoryAccess& access) { return is_legal_access(access, lowering.is_robust); },
        .missing_alu = {fsub, fdiv, fmod, frem, flrp, fpow, fquantize16, isign, umul24, uadd_carry, usub_borrow,
                        bitfield_insert, udiv, umod, idiv, irem, imod},
        .has_fma = true,
        .hoisting_budget = rdna_tuning.register_budget / 2};
    nir::lower_to_words(shader, capabilities, options);
    lowering.after_types();
    nir::shape_memory_accesses(shader, capabilities, options);
    nir::finish_lowering(shader, capabilities, options);
}

} // namespace tepui::rdna
