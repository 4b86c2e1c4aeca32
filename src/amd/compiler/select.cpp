// The walk of instruction selection, and the map from nir values to mir operands.
#include "amd/compiler/selector.h"

namespace tepui::rdna {

Selection select_instructions(std::span<const nir::Shader> parts, const Chip& chip, const Arguments& arguments,
                              const ShaderLaunch& launch, mir::Program& program) {
    return Selector(parts, chip, arguments, launch, program).run(parts);
}

Selector::Selector(std::span<const nir::Shader> parts, const Chip& chip, const Arguments& arguments,
                   const ShaderLaunch& launch, mir::Program& program)
    : chip_(chip), arguments_(arguments), launch_(launch), e_(program, launch.wave_size), masks_(e_),
      loads_(e_, parts, arguments.user_sgprs) {}

Selection Selector::run(std::span<const nir::Shader> parts) {
    switch (parts.back().stage()) {
    case Stage::Compute: select_shader(parts[0]); break;
    case Stage::Fragment: select_fragment_shader(parts[0]); break;
    case Stage::Vertex: select_vertex_shader(parts[0]); break;
    case Stage::Geometry: select_geometry_shader(parts); break;
    default: fail_check("a stage that the chip has", "Selector::run");
    }
    if (e_.flow.wave_goes_on())
        e_.emit(Op::s_endpgm, {}, {}, {.epilog = 1}).flags |= mir::Instr::Terminator;
    e_.b.finish();
    result_.input_vgprs = std::max(arguments_.vgprs, e_.argument_vgprs());
    return result_;
}

void Selector::select_shader(const nir::Shader& shader) {
    shader_ = &shader;
    uses_ = nir::find_uses(shader);
    divergent_ = nir::find_divergence(shader);
    files_ = choose_register_files(shader, divergent_);
    known_bits_.clear();
    held_until_.clear();
    repeated_.assign(shader.size(), false);
    producers_.assign(shader.size(), mir::no_instr);
    first_value_.resize(shader.size());
    uint32_t count = 0;
    for (nir::InstrId i; i < shader.size(); ++i) {
        first_value_[i] = count;
        count += shader[i].components;
    }
    values_.assign(count, {});
    analyze_flow();
    loads_.begin_shader();
    phis_.emplace(shader, e_.b);
    block_start_ = nir::no_instr;
    for (index_ = nir::first_instr; index_ < shader.size(); ++index_) {
        const NirInstr& instr = shader[index_];
        if (instr.is_constant_or_undef() || instr.op == NirOp::vec || instr.op == NirOp::nop)
            continue;
        e_.b.set_location(std::bit_cast<uint32_t>(instr.line));
        if (instr.op != NirOp::phi && e_.flow.reachable())
            loads_.prefetch(shader, index_);
        select_instr(instr);
        for (unsigned i = 0; instr.name != 0 && i < instr.components; ++i)
            e_.b.set_name(values_[first_value_[index_] + i], first_name_ + instr.name);
    }
    first_name_ += uint32_t(shader.names.size());
}

void Selector::select_instr(const NirInstr& instr) {
    // Lowering leaves only two operations on other sizes than 32 bits. pack_64 makes an address, whose user reads its
    // halves. u2u stands next to a narrow load or store, which extends or truncates by itself.
    if (instr.op == NirOp::pack_64)
        return;
    if (instr.op == NirOp::u2u)
        return set(get_source(instr, 0));
    if (instr.has(nir::trait::alu)) {
        if (instr.bit_size == 1)
            return set(select_boolean(instr));
        if (instr.op == NirOp::bcsel || instr.op == NirOp::b2f || instr.op == NirOp::b2i)
            return set(select_choice(instr));
        if (wants_scalar())
            return set(select_scalar_alu(instr));
        const std::optional<Operand> result = select_float(instr);
        return set(result ? *result : select_integer(instr));
    }
    if (instr.op == NirOp::phi)
        return set(phis_->read(index_));
    if (ScalarLoads::is_batched(*shader_, instr) || select_io(instr))
        return;
    if (instr.has(nir::trait::derivative))
        return set(select_derivative(instr));
    // Helper lanes stay on for as long as they do no harm, which leaves the scheduler free.
    const bool minds_helpers = instr.op == NirOp::loop || instr.has(nir::trait::writes | nir::trait::convergent);
    if (masks_.in_whole_quads() && depth_ == 0 && index_ > last_quad_use_ && minds_helpers &&
        !instr.has(nir::trait::discard))
        masks_.leave_whole_quads();
    if (instr.has(nir::trait::control))
        return select_control(instr);
    if (instr.has(nir::trait::discard))
        return select_discard(instr);
    if (instr.has(nir::trait::barrier))
        return select_barrier(instr);
    if (instr.info().memory != nir::Memory::Shared)
        masks_.need_lanes();
    has_stored_ |= instr.has(nir::trait::writes) &&
                   (instr.info().memory == nir::Memory::Buffer || instr.info().memory == nir::Memory::Image);
    if (instr.has(nir::trait::texture))
        return select_texture(instr);
    if (instr.has(nir::trait::image))
        return select_image(instr);
    if (!select_memory(instr) && !select_subgroup(instr))
        unsupported(instr);
}

void Selector::unsupported(const NirInstr& instr) const {
    fail_at(shader_->place(instr.line), ErrorKind::Unsupported, "{} has no code for {} in a {} shader", chip_.name,
            instr.info().name, stage_name(shader_->stage()));
}

// An undef is 0, so that no stale register reaches memory or the screen.
Operand Selector::get(Value value, unsigned component) {
    const Value part = shader_->scalar(value, component);
    const NirInstr& instr = def(part);
    if (instr.is_constant_or_undef())
        return imm(instr.op == NirOp::undef ? 0 : instr.bit_size == 1 ? -instr.imm[0] : instr.imm[0]);
    const Operand& known = values_[first_value_[part.index()] + part.swizzle()];
    return known.is_register() || !ScalarLoads::is_batched(*shader_, instr)
               ? known
               : loads_.get(*shader_, instr, part.swizzle());
}

// A vector in consecutive VGPRs. Each constant or SGPR in it gets a move of its own, since a shared one would only have
// to be copied into place.
Operand Selector::get_vgprs(Value value) {
    std::array<Operand, 4> parts;
    for (unsigned i = 0; i < value.components(); ++i) {
        const Operand part = get(value, i);
        parts[i] = part.type == Vgpr || value.components() == 1 ? e_.to_vgpr(part) : e_.move(Vgpr, part);
    }
    return e_.b.collect(std::span(parts).first(value.components()));
}

void Selector::set_loaded(Operand tuple) {
    const NirInstr& instr = (*shader_)[index_];
    if (instr.bit_size == 64)
        return set(tuple);
    for (unsigned i = 0; i < instr.components; ++i)
        set(e_.b.split(tuple, i), i);
}

std::optional<uint32_t> Selector::constant(Value value, unsigned component) const {
    const std::optional<uint64_t> bits = shader_->constant(value, component);
    return bits ? std::optional(uint32_t(*bits)) : std::nullopt;
}

const nir::Instr* Selector::absorbable(Value value, NirOp op) const {
    const nir::InstrId index = value.index();
    return (*shader_)[index].op == op && uses_.count[index] == 1 && index > block_start_ ? &(*shader_)[index] : nullptr;
}

nir::KnownBits Selector::known_bits(Value value) {
    if (known_bits_.empty())
        known_bits_ = nir::find_known_bits(*shader_);
    return known_bits_[shader_->scalar(value).index()];
}

} // namespace tepui::rdna
