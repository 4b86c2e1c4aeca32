#include "amd/compiler/selector.h"

namespace tepui::rdna {

Selection select_instructions(std::span<const nir::Shader> parts, const VariantKey& key, mir::Program& program,
                              ShaderLaunch& launch) {
    return Selector(key, program, launch).run(parts);
}

Selector::Selector(const VariantKey& key, mir::Program& program, ShaderLaunch& launch)
    : key_(key), launch_(launch), e_(program, launch.wave_size), masks_(e_), data_(e_, launch) {}

Selection Selector::run(std::span<const nir::Shader> parts) {
    const Stage stage = parts.back().stage();
    const bool primitive_shader = stage == Stage::Vertex || stage == Stage::Geometry;
    launch_.instance_attributes = primitive_shader ? key_.instance_attributes : 0;
    data_.plan(parts, primitive_shader ? 8 : 2, stage == Stage::Compute ? 14 : 30);
    switch (stage) {
    case Stage::Compute: select_shader(parts[0]); break;
    case Stage::Fragment: select_fragment_shader(parts[0]); break;
    case Stage::Vertex: select_vertex_shader(parts[0]); break;
    case Stage::Geometry: select_geometry_shader(parts); break;
    }
    if (e_.flow.wave_goes_on())
        e_.emit(Op::s_endpgm, {}, {}, {.epilog = 1}).flags |= mir::Instr::Terminator;
    e_.b.finish();
    place_inputs(stage);
    return result_;
}

void Selector::select_shader(const nir::Shader& shader) {
    shader_ = &shader;
    uses_ = nir::find_uses(shader);
    divergent_ = nir::find_divergence(shader);
    homes_ = find_homes(shader, divergent_);
    known_bits_.clear();
    outputs_.clear();
    held_until_.clear();
    repeated_.assign(shader.size(), false);
    producers_.assign(shader.size(), mir::kNone);
    first_value_.resize(shader.size());
    uint32_t count = 0;
    for (uint32_t i = 0; i < shader.size(); ++i) {
        first_value_[i] = count;
        count += shader[i].components + (shader[i].op == NirOp::phi);
    }
    values_.assign(count, {});
    analyze_flow();
    data_.begin_shader();
    block_start_ = 0;
    for (index_ = 1; index_ < shader.size(); ++index_) {
        const NirInstr& instr = shader[index_];
        if (instr.is_constant_or_undef() || instr.op == NirOp::vec || instr.op == NirOp::nop)
            continue;
        e_.b.set_location(std::bit_cast<uint32_t>(instr.line));
        if (instr.op != NirOp::phi && e_.flow.reachable())
            data_.prefetch(shader, index_);
        select_instr(instr);
        for (unsigned i = 0; instr.name != 0 && i < instr.components; ++i)
            e_.b.set_name(values_[first_value_[index_] + i], first_name_ + instr.name);
    }
    first_name_ += uint32_t(shader.names.size());
}

void Selector::select_instr(const NirInstr& instr) {
    // What is left of other sizes: addresses, which are read by their halves, and narrow loads and stores.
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
        return set(e_.b.read(values_[first_value_[index_] + 1]));
    if (ScalarData::serves(*shader_, instr) || select_io(instr))
        return;
    if (instr.op >= NirOp::ddx && instr.op <= NirOp::ddy_fine)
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
    if (instr.op >= NirOp::image_load && instr.op <= NirOp::image_size)
        return select_image(instr);
    if (!select_memory(instr) && !select_subgroup(instr))
        unsupported(instr);
}

void Selector::unsupported(const NirInstr& instr) const {
    fail_at(shader_->place(instr.line), ErrorKind::Unsupported, "gfx1030 has no code for {} in a {} shader",
            instr.info().name, stage_name(shader_->stage()));
}

// An undef is 0, so that no stale register reaches memory or the screen.
Operand Selector::get(Value value, unsigned component) {
    const Value part = shader_->scalar(value, component);
    const NirInstr& instr = def(part);
    if (instr.is_constant_or_undef())
        return imm(instr.op == NirOp::undef ? 0 : instr.bit_size == 1 ? -instr.imm[0] : instr.imm[0]);
    const Operand& known = values_[first_value_[part.index()] + part.swizzle()];
    return known.is_register() || !ScalarData::serves(*shader_, instr) ? known
                                                                       : data_.word(*shader_, instr, part.swizzle());
}

Operand Selector::get_vgprs(Value value) {
    std::array<Operand, 4> parts;
    for (unsigned i = 0; i < value.components(); ++i) {
        const Operand part = get(value, i);
        parts[i] = part.type == Vgpr || value.components() == 1 ? e_.to_vgpr(part) : e_.move(Vgpr, part);
    }
    return e_.b.collect(std::span(parts).first(value.components()));
}

void Selector::set_all(Operand tuple, unsigned first, unsigned count) {
    for (unsigned i = 0; i < count; ++i)
        set(e_.b.split(tuple, i), first + i);
}

std::optional<uint32_t> Selector::constant(Value value, unsigned component) const {
    const std::optional<uint64_t> bits = shader_->constant(value, component);
    return bits ? std::optional(uint32_t(*bits)) : std::nullopt;
}

const nir::Instr* Selector::absorbable(Value value, NirOp op) const {
    const uint32_t index = value.index();
    return (*shader_)[index].op == op && uses_.count[index] == 1 && index > block_start_ ? &(*shader_)[index] : nullptr;
}

nir::KnownBits Selector::known_bits(Value value) {
    if (known_bits_.empty())
        known_bits_ = nir::find_known_bits(*shader_);
    return known_bits_[shader_->scalar(value).index()];
}

} // namespace tepui::rdna
