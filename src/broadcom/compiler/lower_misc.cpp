// What the shared lowering is told about V3D, and the small passes of V3D's own that go between its steps.
#include <algorithm>

#include "broadcom/compiler/lower.h"
#include "broadcom/compiler/machine.h"
#include "broadcom/qpu/coding.h"
#include "compiler/nir/form/rewriter.h"

namespace tepui::v3d {
namespace {

nir::OpSet missing_operations(const qpu::Device& device) {
    using nir::Op;
    nir::OpSet ops{Op::fsub,
                   Op::fsign,
                   Op::ffract,
                   Op::ffma,
                   Op::fdiv,
                   Op::fmod,
                   Op::frem,
                   Op::flrp,
                   Op::fsqrt,
                   Op::fpow,
                   Op::fldexp,
                   Op::frexp_mantissa,
                   Op::frexp_exponent,
                   Op::fquantize16,
                   Op::iabs,
                   Op::isign,
                   Op::imul_high,
                   Op::umul_high,
                   Op::umul24,
                   Op::uadd_carry,
                   Op::usub_borrow,
                   Op::udiv,
                   Op::umod,
                   Op::idiv,
                   Op::irem,
                   Op::imod,
                   Op::bit_count,
                   Op::bit_reverse,
                   Op::find_lsb,
                   Op::ufind_msb,
                   Op::ifind_msb,
                   Op::bitfield_uextract,
                   Op::bitfield_iextract,
                   Op::bitfield_insert};
    if (!qpu::has_form(device, qpu::Unit::Mul, {qpu::Op::Fmov, {}, {{{{}, qpu::Unpack::Sat}}}}))
        ops.add(Op::fsat);
    return ops;
}

// A vector wraps round at the end of its 16-byte line.
bool is_legal_access(const nir::MemoryAccess& access, uint32_t storage_buffer_alignment) {
    const bool is_storage = access.op == nir::Op::load_ssbo || access.op == nir::Op::store_ssbo;
    const uint32_t align = std::min({access.align, 16U, is_storage ? storage_buffer_alignment : 16U});
    return access.bit_size == 32 && access.align_offset % align + access.components * 4 <= align;
}

// Puts a break that is never taken at the start of each marked loop.
class EndlessLoopOpener final : public nir::Rewriter {
public:
    EndlessLoopOpener(nir::Shader& shader, std::vector<uint8_t> is_endless)
        : Rewriter(shader), is_endless_(std::move(is_endless)) {}

private:
    bool visit_construct(nir::InstrId index, const nir::Instr&) override {
        if (is_endless_[index] == 0)
            return false;
        copy_construct(index);
        // Without a side effect, a loop that has an exit would be dead code.
        b.memory_barrier(0, nir::Scope::Subgroup);
        b.break_if(b.ieq(b.load_subgroup_size(), b.u32(0)));
        return true;
    }

    std::vector<uint8_t> is_endless_;
};

} // namespace

nir::Capabilities capabilities(const CompileContext& context, const nir::Shader& shader) {
    using nir::Op;
    const qpu::Device& device = context.device;
    const uint32_t alignment = context.abi.storage_buffer_alignment();
    // A lane that holds no invocation is not spilled, so in a partly filled thread it could lose what the others are to
    // shuffle from it. A fragment shader spills whole quads.
    const bool can_shuffle =
        qpu::has_op(device, qpu::Unit::Add, qpu::Op::Shuffle) &&
        (shader.stage() == Stage::Fragment || shader.interface.workgroup_invocations() % qpu::lane_count == 0);
    return {
        .word_accesses = {Op::load_uniform, Op::load_ubo, Op::load_constant},
        .local_id = nir::LocalId::IndexOnly,
        .subgroups = can_shuffle ? nir::SubgroupSupport::Ballots : nir::SubgroupSupport::None,
        .subgroup_size = qpu::lane_count,
        .is_legal_access = [alignment](const nir::MemoryAccess& access) { return is_legal_access(access, alignment); },
        .missing_alu = missing_operations(device),
        // Outputs overwrite inputs in the VPM.
        .reads_inputs_first = true,
        .hoisting_budget = register_budget(device, qpu::max_threads) * 2 / 3};
}

// A program must have an end, with its last thread switch before it, even if no lane can get there.
void open_endless_loops(nir::Shader& shader) {
    if (!shader.ops.has(nir::Op::loop))
        return;
    std::vector<uint8_t> is_endless(shader.size());
    for (const nir::InstrId index : shader.ids()) {
        if (shader[index].op == nir::Op::loop)
            is_endless[index] = 1;
        else if (shader[index].op == nir::Op::break_)
            is_endless[shader[index].partner()] = 0;
    }
    if (std::count(is_endless.begin(), is_endless.end(), 1) != 0)
        EndlessLoopOpener(shader, std::move(is_endless)).run();
}

bool mix_workgroups(nir::Shader& shader, const qpu::Device& device) {
    using nir::Op;
    nir::OpSet cooperative = nir::ops_with(nir::trait::subgroup);
    cooperative.add({Op::control_barrier, Op::load_subgroup_id, Op::load_subgroup_invocation});
    if (shader.interface.workgroup_invocations() % qpu::lane_count == 0 || shader.interface.shared_bytes != 0 ||
        shader.ops.has_any(cooperative))
        return false;
    // Taken from the payload registers in this way, the id counts as divergent.
    nir::lower_instructions(shader, {Op::load_workgroup_id}, [&](nir::Builder& b, const nir::Instr&, nir::Values) {
        const nir::Value xy = b.load_vector_argument(1, 32, device.payload.workgroup_xy, 0);
        const nir::Value z = b.load_vector_argument(1, 32, device.payload.workgroup_z_and_index, 0);
        const nir::Value low = b.u32(0xffff);
        return b.vec({b.iand(xy, low), b.ushr(xy, b.u32(16)), b.iand(z, low)});
    });
    return true;
}

void narrow_addresses(nir::Shader& shader) {
    const auto narrow = [](nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
        std::vector<nir::Value> narrowed(sources.begin(), sources.end());
        narrowed[0] = b.unpack_64_low(narrowed[0]);
        return b.copy(instr, narrowed);
    };
    nir::lower_instructions(shader, {nir::Op::load_global, nir::Op::store_global, nir::Op::atomic_global}, narrow);
}

// The ALUs keep denormals, but applications expect an ldexp that underflows to give zero, as it does on other GPUs.
void flush_ldexp(nir::Shader& shader) {
    if ((shader.interface.float_controls.keeps_denormals & 32) != 0)
        return;
    const auto flush = [](nir::Builder& b, const nir::Instr& instr, nir::Values sources) -> std::optional<nir::Value> {
        if (instr.bit_size != 32)
            return std::nullopt;
        const nir::Value result = b.copy(instr, sources);
        const nir::Value exponent = b.iand(result, b.u32(0x7f800000));
        const nir::Value underflows = b.ieq(exponent, b.u32(0));
        return b.bcsel(underflows, b.iand(result, b.u32(0x80000000)), result);
    };
    nir::lower_instructions(shader, {nir::Op::fldexp}, flush);
}

} // namespace tepui::v3d
