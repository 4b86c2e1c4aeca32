// Category 5's lookups and queries, and the prefetches before a shader starts: sorts their sources into a request for
// the texture unit. Source a holds the coordinates, the shadow reference, the layer and then the sample or, from its
// fifth register, the gradients. Source b holds the texel offset, and then the level or bias.
#include "freedreno/isa/counts.h"
#include "freedreno/simulator/wave.h"
#include "util/error.h"

namespace tepui::adreno {

const Resources& Wave::resources() const {
    if (!shader_->resources)
        fail(ErrorKind::Fault, "the stage has no descriptors");
    return *shader_->resources;
}

void Wave::check_uniform(const uint32_t* numbers, LaneMask lanes) const {
    if (!shader_->forgiving && lanes != 0 && lanes_holding(numbers, numbers[lowest_lane(lanes)], lanes) != lanes)
        fail(ErrorKind::Fault, "lanes disagree on a descriptor that is marked uniform");
}

void Wave::read_lookup_sources(TextureRequest& request) {
    const Instruction& instruction = request.instruction;
    const Op op = instruction.op;
    const bool takes_integers = op == Op::Isam || op == Op::Isaml || op == Op::Isamm || op == Op::Getsize;
    const Widen widen = takes_integers ? Widen::Sign : Widen::Float;
    Row* buffer = buffers_.data();
    const auto read = [&](const Operand& operand, unsigned index, Widen how) {
        return this->read(operand, index, how, *buffer++);
    };
    if (info(op).is_query) {
        request.level = op == Op::Getsize ? read(instruction.a, 0, widen) : nullptr;
        return;
    }
    const unsigned axes = instruction.three_d ? 3 : 2;
    for (unsigned axis = 0; axis < axes; ++axis) {
        request.coordinates[axis] = read(instruction.a, axis, widen);
        if (instruction.texel_offset)
            request.offsets[axis] = read(instruction.b, axis, Widen::Sign);
        if (info(op).is_gradients) {
            const unsigned first = coordinate_registers(instruction) - 2 * axes;
            request.ddx[axis] = read(instruction.a, first + axis, widen);
            request.ddy[axis] = read(instruction.a, first + axes + axis, widen);
        }
    }
    unsigned next = axes;
    if (instruction.shadow)
        request.reference = read(instruction.a, next++, widen);
    if (instruction.array)
        request.layer = read(instruction.a, next++, widen);
    if (op == Op::Isamm)
        request.sample = read(instruction.a, next, widen);
    if (op == Op::Saml || op == Op::Samb || op == Op::Isaml)
        request.level = read(instruction.b, extra_registers(instruction) - 1, widen);
}

void Wave::write_texels(const Operand& dst, unsigned mask, bool are_floats, LaneMask lanes, LaneMask is_defined) {
    for_each_bit(mask, [&](unsigned i) {
        if (dst.value + i >= no_register)
            return;
        if (dst.half && are_floats)
            apply(half_float_kernel(Rounding::Zero), {results_[i].data()}, results_[i].data(), range_);
        registers_.write(nth_register(dst, i), results_[i].data(), lanes, is_defined);
    });
}

uint32_t Wave::a1_of(const Instruction& lookup) const {
    return lookup.uses_a1 ? uint16_t(registers_.row({a1, false, 0})[lowest_lane(executing_)]) : 0;
}

uint32_t Wave::direct_texture(const Instruction& lookup) const {
    return lookup.uses_a1 && !lookup.a1_has_sampler ? a1_of(lookup) >> 3 : lookup.texture;
}

void Wave::look_up(const Step& step) {
    const Instruction& instruction = step.instruction;
    const LaneMask lanes = lanes_served_by(instruction);
    LaneMask is_defined = lanes;
    for (const Touch& touch : step.reads)
        is_defined &= registers_.defined(touch.use);
    TextureRequest request{.instruction = instruction,
                           .quad_lanes = has_quads ? executing_ | (ended_helpers_ & whole_quads(executing_)) : 0};
    read_lookup_sources(request);
    const uint32_t a1_value = a1_of(instruction);
    const uint32_t direct_sampler = instruction.a1_has_sampler ? a1_value >> 3 : instruction.sampler;

    // The result may overwrite coordinates that other lanes of the quad still need, so all of it is collected first.
    bool is_first = true;
    const auto with_sampler = [&](DescriptorId sampler, LaneMask same) {
        request.sampler = sampler;
        request.sampler.set = instruction.uses_a1 ? a1_value & 7 : sampler.set;
        request.lanes = same;
        Texels further;
        resources().look_up(*memory_, request, is_first ? results_ : further);
        for (unsigned i = 0; i < further.size() && !is_first; ++i)
            merge_lanes(results_[i].data(), further[i].data(), same);
        is_first = false;
    };
    for_each_descriptor(instruction, 0, direct_texture(instruction), is_defined,
                        [&](DescriptorId texture, LaneMask same) {
                            request.texture = texture;
                            for_each_descriptor(instruction, 1, direct_sampler, same, with_sampler);
                        });
    write_texels(instruction.dst, instruction.mask, is_float(instruction.type), lanes, is_defined);
}

void Wave::execute_texture(const Step& step) {
    const Instruction& instruction = step.instruction;
    if (executing_ == 0 || instruction.discards_result())
        return;
    if (instruction.op == Op::IsamV)
        return load_elements(instruction);
    if (instruction.op == Op::BrcstActive)
        return broadcast_in_clusters(instruction);
    if (info(instruction.op).is_shuffle)
        return execute_quad_shuffle(instruction);
    if (info(instruction.op).is_exchange)
        return execute_derivative(instruction);
    if (instruction.op == Op::Rgetpos)
        return read_sample_position(instruction);
    if (instruction.op == Op::Samgq && !shader_->wide)
        fail(ErrorKind::Fault, "samgq does not work before the rasteriser");
    if (info(instruction.op).is_quad)
        check_helpers_computed(instruction.a, instruction.three_d ? 3 : 2);
    look_up(step);
}

void Wave::prefetch(const Prefetch& prefetch, const uint32_t* i, const uint32_t* j) {
    if (prefetch.result.number > max_prefetch_register || (!prefetch.texture.bindless && prefetch.texture.index >= 32))
        fail(ErrorKind::Fault, "a texture prefetch cannot name this register or texture");
    const Instruction lookup{.op = Op::Sam,
                             .dst = register_operand(prefetch.result.number, prefetch.result.half),
                             .type = prefetch.result.half ? Type::F16 : Type::F32,
                             .mask = prefetch.mask};
    // The rasteriser has the weights of whole quads, even if the shader is launched without helper lanes.
    TextureRequest request{lookup, prefetch.texture, prefetch.sampler, executing_, whole_quads(executing_)};
    for (unsigned axis = 0; axis < 2; ++axis) {
        read_varying(prefetch.varying + axis, i, j, buffers_[axis]);
        request.coordinates[axis] = buffers_[axis].data();
    }
    for_each_bit(prefetch.mask, [&](unsigned component) {
        const RegisterUse where = nth_register(lookup.dst, component);
        check_lane_register(where.number, where.half);
        scoreboard_.start_prefetch(where, executing_, result_latency(lookup, shader_->wide));
    });
    const bool are_integers = resources().look_up(*memory_, request, results_);
    write_texels(lookup.dst, lookup.mask, !are_integers, executing_, all_lanes);
}

} // namespace tepui::adreno
