// The second half of the direct way (direct.h): puts the real shader under the driver's binding ABI.
//
// The imported probe shader is straight code, in which each probe is a small expression of pure instructions. One walk
// over the real shader copies such an expression to each place that needs it, which is where the driver would have
// built it. The builder shares the copies.
#include "compiler/nir/form/rewriter.h"
#include "mesa/import/direct.h"
#include "util/bits.h"

namespace tepui::mesa {
namespace {

class DirectBinder : public nir::Rewriter {
public:
    DirectBinder(DirectShader& direct, const nir::Shader& imported)
        : Rewriter(direct.shader), direct_(direct), imported_(imported), answers_(direct.probes.size()) {
        for (const nir::Instr& instr : imported.instrs)
            if (instr.op == nir::Op::store_const_file)
                answers_.at(instr.slot()) = imported.source(instr, 0);
        // For an indirect dispatch, v3dv rewrites only one load of each count. This one dominates all later ones.
        if (old.ops.has(nir::Op::load_num_workgroups) && !direct.probed.has(nir::Op::load_num_workgroups))
            b.load_num_workgroups();
    }

private:
    void visit(nir::InstrId index, const nir::Instr& instr) override {
        if (accesses_buffer(instr))
            map(index, access_buffer(instr));
        else if (!direct_.probed.has(instr.op))
            Rewriter::visit(index, instr);
        else
            map(index, instr.op == nir::Op::load_uniform ? load_push_constants(instr) : load_system_value(instr));
    }

    nir::Value instantiate(nir::Value value, nir::Value parameter) {
        const nir::Instr& instr = imported_.def(value);
        if (instr.op == nir::Op::load_const_file)
            return parameter;
        if (instr.op == nir::Op::constant)
            return b.constant(instr.constant_bits(), instr.bit_size).splat(value.components());
        if (instr.op == nir::Op::undef)
            return b.undef(value.components(), instr.bit_size);
        std::array<nir::Value, 4> sources;
        TEPUI_CHECK(instr.is_pure() && instr.source_count <= sources.size());
        for (unsigned i = 0; i < instr.source_count; ++i)
            if (const nir::Value source = imported_.source(instr, i))
                sources[i] = instantiate(source, parameter);
        return b.copy(instr, nir::Values(sources).first(instr.source_count)).swizzled_like(value);
    }

    // What nothing uses has no probe.
    nir::Value ask(Probe probe, nir::Value parameter = {}) {
        const auto found = direct_.probes.find(probe);
        return found != direct_.probes.end() ? instantiate(answers_[found->second], parameter) : b.undef(1, 32);
    }

    nir::Value load_system_value(const nir::Instr& instr) {
        std::array<nir::Value, 4> parts;
        for (unsigned i = 0; i < instr.components; ++i)
            parts[i] = ask({instr.op, i});
        return b.vec(nir::Values(parts).first(instr.components));
    }

    // The optimiser may have moved an access out of the branch that kept its index in range, so this and the next
    // function clamp what is not constant.
    nir::Value access_buffer(const nir::Instr& instr) {
        const Probe probe = descriptor_probe(old, instr);
        const nir::Instr& probing = imported_.def(imported_.scalar(answers_[direct_.probes.at(probe)]));
        TEPUI_CHECK(probing.op == probe.op);
        std::array<nir::Value, 4> sources;
        std::ranges::copy(translate_sources(instr), sources.begin());
        if (probe.part == Probe::at_run_time)
            sources[0] = b.umin(sources[0], b.u32(b.shader().interface.resources[probe.resource].array_size - 1));
        sources[0] = instantiate(imported_.source(probing, 0), sources[0]);
        nir::Instr access = instr;
        access.imm[0] = probing.resource();
        access.flags |= probing.flags & nir::flag::bindless;
        return b.copy(access, nir::Values(sources).first(instr.source_count));
    }

    // The 32 bits that start `distance` bytes after the load's offset, as far as they lie in one word.
    nir::Value push_constant_bits(const nir::Instr& load, uint32_t distance) {
        const nir::Value start = translate(old.source(load, 0)), offset = b.iadd(start, b.u32(distance));
        nir::Value word;
        if (const std::optional<uint64_t> first = old.constant(old.source(load, 0))) {
            word = ask({load.op, uint32_t(*first + distance) / 4});
        } else {
            const nir::Value aligned = load.bit_size < 32 ? b.iand(offset, b.u32(~3U)) : offset;
            const uint32_t last = align_up(b.shader().interface.uniform_bytes, 4) - 4;
            word = ask({load.op, Probe::at_run_time}, b.umin(aligned, b.u32(last)));
        }
        if (load.bit_size >= 32)
            return word;
        const nir::Value byte = b.iand(offset, b.u32(3));
        return b.ushr(word, b.ishl(byte, b.u32(3)));
    }

    nir::Value load_push_constants(const nir::Instr& load) {
        std::array<nir::Value, 4> parts;
        for (unsigned i = 0; i < load.components; ++i) {
            const uint32_t distance = i * load.bit_size / 8;
            const nir::Value low = push_constant_bits(load, distance);
            parts[i] = load.bit_size == 64   ? b.pack_64(low, push_constant_bits(load, distance + 4))
                       : load.bit_size == 32 ? low
                                             : b.u2u(low, load.bit_size);
        }
        return b.vec(nir::Values(parts).first(load.components));
    }

    const DirectShader& direct_;
    const nir::Shader& imported_;
    std::vector<nir::Value> answers_; // in `imported_`, by slot
};

} // namespace

bool accesses_buffer(const nir::Instr& instr) {
    using enum nir::Op;
    return instr.op == load_ubo || instr.op == ubo_size || instr.op == load_ssbo || instr.op == store_ssbo ||
           instr.op == atomic_ssbo || instr.op == ssbo_size;
}

Probe descriptor_probe(const nir::Code& code, const nir::Instr& access) {
    const bool is_uniform_buffer = access.op == nir::Op::load_ubo || access.op == nir::Op::ubo_size;
    const std::optional<uint64_t> element = code.constant(code.source(access, 0));
    return {is_uniform_buffer ? nir::Op::load_ubo : nir::Op::load_ssbo,
            element ? uint32_t(std::min<uint64_t>(*element, Probe::at_run_time - 1)) : Probe::at_run_time,
            access.resource()};
}

nir::Shader bind_directly(const nir_shader& probe_shader, nir::Shader imported) {
    DirectShader& direct = *direct_shader_of(probe_shader);
    DirectBinder(direct, imported).run();
    direct.shader.interface.resources = std::move(imported.interface.resources);
    direct.shader.interface.uniform_bytes = imported.interface.uniform_bytes;
    // The number of lanes has only now become a constant, and it often bounds a loop.
    if (direct.probes.contains({nir::Op::load_subgroup_size}))
        nir::optimize(direct.shader, direct.tuning);
    return std::move(direct.shader);
}

} // namespace tepui::mesa
