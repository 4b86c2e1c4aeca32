// The walk of instruction selection, and the map from nir values to mir operands.
#include "amd/compiler/selector.h"

namespace tepui::rdna {

Selection select_instructions(const nir::Shader& shader, const Chip& chip, const Arguments& arguments,
                              mir::Program& program) {
    return Selector(shader, chip, arguments, program).run();
}

Selector::Selector(const nir::Shader& shader, const Chip& chip, const Arguments& arguments, mir::Program& program)
    : chip_(chip), arguments_(arguments), shader_(&shader), e_(program, arguments.wave_size, arguments.address_high),
      masks_(e_), loads_(e_, shader, arguments), uses_(nir::find_uses(shader)),
      divergent_(nir::find_divergence(shader)), files_(choose_register_files(shader, divergent_)) {}

Selection Selector::run() {
    analyze_flow();
    begin_program();
    select_code();
    if (e_.flow.wave_goes_on())
        end_program();
    e_.b.finish();
    result_.input_vgprs = std::max(arguments_.vgprs, e_.argument_vgprs());
    return result_;
}

void Selector::select_code() {
    const nir::Shader& shader = *shader_;
    repeated_.assign(shader.size(), false);
    producers_.assign(shader.size(), mir::no_instr);
    first_value_.resize(shader.size());
    uint32_t count = 0;
    for (nir::InstrId i; i < shader.size(); ++i) {
        first_value_[i] = count;
        count += shader[i].components;
    }
    values_.assign(count, {});
    phis_.emplace(shader, e_.b);
    for (index_ = nir::first_instr; index_ < shader.size(); ++index_) {
        const NirInstr& instr = shader[index_];
        if (instr.is_constant_or_undef() || instr.op == NirOp::vec || instr.op == NirOp::nop)
            continue;
        e_.b.set_location(std::bit_cast<uint32_t>(instr.line));
        if (instr.op != NirOp::phi && e_.flow.reachable()) {
            loads_.prefetch(index_);
            if (depth_ == 0 && !quad_values_.empty())
                release_quad_values();
        }
        select_instr(instr);
        for (unsigned i = 0; instr.name != 0 && i < instr.components; ++i)
            e_.b.set_name(values_[first_value_[index_] + i], instr.name);
    }
}

void Selector::select_instr(const NirInstr& instr) {
    // The users of a pack_64 gather its halves themselves. u2u only stands next to a narrow load or store, which
    // extends or truncates by itself.
    if (instr.op == NirOp::pack_64)
        return;
    if (instr.op == NirOp::u2u)
        return set(get_source(instr, 0));
    if (instr.has(nir::trait::alu)) {
        if (instr.bit_size == 1)
            return set(select_boolean(instr));
        if (is_wide(instr))
            return set(select_wide(instr));
        if (instr.op == NirOp::bcsel || instr.op == NirOp::b2f || instr.op == NirOp::b2i)
            return set(select_choice(instr));
        if (wants_scalar() && !is_read_back(*shader_, instr))
            return set(select_scalar_alu(instr));
        const std::optional<Operand> floated = select_float(instr);
        const Operand result = floated ? *floated : select_integer(instr);
        return set(wants_scalar() ? e_.to_sgpr(result) : result);
    }
    if (instr.op == NirOp::target_alu)
        return set(select_target_alu(instr));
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
    if (instr.op == NirOp::target_effect)
        return select_effect(instr);
    if (instr.has(nir::trait::barrier))
        return select_barrier(instr);
    if (instr.info().memory != nir::Memory::Shared)
        masks_.need_lanes();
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
    if (instr.bit_size == 64 && (instr.is_constant_or_undef() || instr.op == NirOp::pack_64)) {
        const std::optional<Reg> inlined =
            instr.op == NirOp::pack_64 ? std::nullopt : find_inline_constant(instr.constant_bits(), Type::B64);
        return inlined ? special(*inlined) : is_scalar(part) ? get_sgprs(part) : get_vgprs(part);
    }
    if (instr.is_constant_or_undef())
        return imm(instr.op == NirOp::undef ? 0 : instr.bit_size == 1 ? -instr.imm[0] : instr.imm[0]);
    const Operand& known = values_[first_value_[part.index()] + part.swizzle()];
    return known.is_register() || !ScalarLoads::is_batched(*shader_, instr) ? known : loads_.get(instr, part.swizzle());
}

Operand Selector::get_word(Value value, unsigned half) {
    const Value part = shader_->scalar(value);
    const NirInstr& instr = def(part);
    if (instr.is_constant_or_undef())
        return imm(instr.imm[half]);
    return instr.op == NirOp::pack_64 ? get_source(instr, half) : e_.b.split(get(part), half);
}

// Each word of a vector that must move gets a move of its own, since a shared one would only have to be copied into
// place.
Operand Selector::gather(Value value, mir::ClassId type) {
    const unsigned words_each = shader_->bit_size(value) == 64 ? 2 : 1, count = words_each * value.components();
    if (count == 1)
        return type == Vgpr ? e_.to_vgpr(get(value)) : e_.to_sgpr(get(value));
    std::array<Operand, 8> words;
    for (unsigned i = 0; i < count; ++i) {
        const Operand word = words_each == 2 ? get_word(value.channel(i / 2), i % 2) : get(value, i);
        words[i] = word.type == type ? word : e_.move(type, word);
    }
    return e_.b.collect(std::span(words).first(count));
}

// What has to be put together from several places, such as a constant sampler, is shared within a block.
Operand Selector::get_sgprs(Value value) {
    const NirOp op = def(value).op;
    if (op == NirOp::load_scalar_argument || op == NirOp::load_global_constant)
        return gather(value, Sgpr);
    if (const auto found = built_tuples_.find(value.bits()); found != built_tuples_.end())
        return found->second;
    const Operand tuple = gather(value, Sgpr);
    return built_tuples_[value.bits()] = tuple;
}

void Selector::set_loaded(Operand tuple) {
    const NirInstr& instr = (*shader_)[index_];
    const unsigned words_each = instr.bit_size == 64 ? 2 : 1;
    for (unsigned i = 0; i < instr.components && words_each * i < tuple.count; ++i)
        set(e_.b.split(tuple, words_each * i, words_each), i);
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
