#include "broadcom/compiler/emit.h"

#include "broadcom/compiler/print.h"
#include "broadcom/qpu/coding.h"
#include "broadcom/qpu/validate.h"

namespace tepui::v3d {

void complete_launch(const CompileContext& context, const MachineContext& machine, const ThreadChoice& choice,
                     const mir::Allocation& allocation, const MicroProgram& program, Launch& launch) {
    const uint64_t scratch_bytes = choice.selection.array_bytes + uint64_t{allocation.used[1]} * spill_slot_bytes;
    // smul24 multiplies the thread's index by this size.
    context.chip.check_limit(scratch_bytes, largest_small_factor, "bytes of scratch memory for each thread");
    machine.uniforms.set_scratch_bytes(uint32_t(scratch_bytes));
    launch.spill_bytes_per_thread = uint32_t(scratch_bytes);
    launch.threads = uint8_t(choice.threads);
    launch.single_segment = program.single_segment;
    launch.compute.dispatch_base = machine.stage == Stage::Compute && context.key.dispatch_base;
}

void note_accesses(const MicroProgram& program, Launch& launch, Variant& variant) {
    bool has_read_tile = false;
    for (const MicroBlock& block : program.blocks) {
        for (const MicroOp& uop : block.uops) {
            variant.requests += uop.starts_request();
            variant.writes_memory |= uop.writes_memory || (uop.starts_request() && uop.results == 0);
            launch.fragment.locks_on_first_switch |= uop.last_switch && has_read_tile;
            has_read_tile |= (uop.signal & (qpu::sig::Ldtlb | qpu::sig::Ldtlbu)) != 0;
        }
    }
}

void emit(const CompileContext& context, const MachineContext& machine, const Code& code, const Launch& launch,
          Variant& variant) {
    CompiledShader& compiled = variant.shader;
    if (context.options.validate)
        qpu::validate(context.device, code.instructions, {launch.threads, launch.single_segment});
    std::vector<uint64_t> words;
    words.reserve(code.instructions.size());
    for (const qpu::Instruction& instruction : code.instructions)
        words.push_back(qpu::encode(context.device, instruction));
    compiled.stage = machine.stage;
    compiled.code = qpu::bytes_from_words(words);
    for (const UniformId id : code.uniforms)
        if (id != no_uniform)
            variant.stream.push_back(machine.uniforms[id]);
    for (const uint32_t location : code.locations)
        compiled.source_lines.push_back(std::bit_cast<SourceLine>(location));
    if (context.options.listing)
        compiled.listing = print(machine, code);
}

} // namespace tepui::v3d
