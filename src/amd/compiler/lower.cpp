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

// RDNA3 gains sums in buffers, and loses the rest for images and for buffers of 64 bits.
bool has_float_atomic(const nir::Instr& instr, Generation generation) {
    const bool is_shared = instr.op == nir::Op::atomic_shared, is_image = instr.op == nir::Op::image_atomic;
    if (instr.atomic() == nir::AtomicOp::FAdd)
        return instr.bit_size == 32 &&
               (is_shared || (!is_image && info(Op::buffer_atomic_add_f32).exists_in(generation)));
    return is_shared || (!is_image && instr.bit_size == 32) || info(Op::image_atomic_fmin).exists_in(generation);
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

// A wave's own clock has 20 bits.
nir::Value read_hardware_clock(nir::Builder& b, bool is_real_time, Generation generation) {
    if (is_real_time && !info(Op::s_memrealtime).exists_in(generation))
        return b.target_state(2, 32, uint32_t(Op::s_sendmsg_rtn_b64), message_get_realtime);
    if (is_real_time)
        return b.target_state(2, 32, uint32_t(Op::s_memrealtime), 0);
    const nir::Value cycles =
        b.target_state(1, 32, uint32_t(Op::s_getreg_b32), HardwareField{HwShaderCycles, 0, 20}.pack());
    return b.vec({cycles, b.u32(0)});
}

// A wave that covers pixels of earlier waves is told so in bit 31, along with the unit that orders them, the newest of
// those waves and its own number. It then polls that unit for the wave that is leaving the section. The numbers have 10
// bits and wrap, so they are compared after a shift that makes the wave's own the greatest.
void enter_ordered_section(nir::Builder& b, const std::function<nir::Value()>& read_collision, Generation generation) {
    // RDNA3 just waits until the earlier waves have exported.
    if (info(Op::s_wait_event).exists_in(generation)) {
        b.target_effect({}, {}, {}, uint32_t(Op::s_wait_event), 0);
        return;
    }
    const nir::Value collision = read_collision();
    b.begin_if(b.ilt(collision, b.u32(0)));
    const nir::Value packer = bit_field_of(b, collision, 28, 2), doubled = b.iadd(packer, packer);
    b.target_effect(b.ior(doubled, b.u32(1)), {}, {}, uint32_t(Op::s_setreg_b32),
                    HardwareField{HwPopsPacker, 0, 3}.pack());
    const nir::Value shift = b.inot(bit_field_of(b, collision, 0, 10));
    const nir::Value awaited = b.iadd(bit_field_of(b, collision, 16, 10), shift);
    b.begin_loop({}, nir::Hint::Keep);
    const nir::Value leaving = b.target_state(1, 32, uint32_t(Op::s_mov_b32), pops_exiting_wave_id);
    b.break_if(b.ult(awaited, b.iadd(leaving, shift)));
    b.target_effect({}, {}, {}, uint32_t(Op::s_sleep), UINT16_MAX);
    b.end_loop();
    b.end_if();
}

void leave_ordered_section(nir::Builder& b, Generation generation) {
    b.memory_barrier(finished_stores, nir::Scope::Device);
    if (!info(Op::s_wait_event).exists_in(generation))
        b.target_effect({}, {}, {}, uint32_t(Op::s_sendmsg), message_ordered_ps_done);
}

void add_to_ordered_counters(nir::Builder& b, nir::Value ordered_id, std::span<nir::Value> counts) {
    constexpr uint32_t releases_and_ends = 0x300;
    const nir::Value nothing = b.u32(0);
    b.target_effect(nothing, ordered_id, {}, uint32_t(Op::ds_ordered_count), 0);
    for (uint32_t i = 0; i < counts.size(); ++i) {
        if (!counts[i])
            continue;
        b.target_effect(counts[i], {}, {}, uint32_t(Op::ds_add_gs_reg_rtn), 4 * i);
        counts[i] = b.target_state(1, 32, uint32_t(Op::ds_add_gs_reg_rtn), 0);
    }
    b.target_effect(nothing, ordered_id, {}, uint32_t(Op::ds_ordered_count), releases_and_ends);
}

void lower_for_selection(nir::Shader& shader, const CompileOptions& options, const Lowering& lowering) {
    using enum nir::Op;
    const nir::Passes passes(options, shader);
    const nir::Capabilities capabilities{
        .word_accesses = {load_uniform, load_ubo, load_constant},
        .has_wide_alu = true,
        .missing_double_alu = {fdiv, frcp, fsqrt, frsq, fmod, frem, f2f},
        .has_float_atomic = [&](const nir::Instr& instr) { return has_float_atomic(instr, lowering.generation); },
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
