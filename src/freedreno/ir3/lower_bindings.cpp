// The binding ABI: how a shader reaches its descriptors, its uniforms and the values that the driver supplies.
//
// This is the only pass that knows how Interface::resources map to the hardware. It takes that map from the driver's
// Conventions, or else chooses it and records it in the ShaderLaunch. Afterwards:
//
// - The `index` and `sampler_index` of an access hold the descriptor's number: a slot in the table of its kind, or a
//   bindless_handle. The slots of textures and samplers have 16 bits. `resource` is an ImageShape, or 0 for a buffer.
// - A storage buffer's `index` may also be two words, which are its address. Such an index is passed on as it comes.
// - Uniforms and driver parameters are load_const_file, or else load_numbered_ubo.
// - A buffer's size is the image_size of its descriptor, which counts elements.
// - A colour target that the shader reads is a texture.
// - Every varying is a load of word 4 * location + component, whose opcode says where in the pixel it is taken.
// - The system values that are left are those which the hardware puts in registers.
//
// It takes one walk, after that of UniformUploads.
#include <algorithm>

#include "compiler/link/check_limits.h"
#include "compiler/nir/form/rewriter.h"
#include "freedreno/ir3/image_shape.h"
#include "freedreno/ir3/lower.h"
#include "freedreno/ir3/uniform_uploads.h"

namespace tepui::ir3 {
namespace {

using nir::Op;
using nir::Value;

// Numbers the descriptors in their own tables, or all in one bindless set. Says whether the tables are large enough.
bool number_descriptors(ShaderLaunch& launch, const Interface& interface) {
    constexpr uint32_t table_sizes[] = {128, 16, 64, 16}; // by DescriptorTable
    std::array<uint64_t, 4> used{};
    const auto take = [&](DescriptorTable table, uint32_t count) {
        return uint32_t((used[launch.bindless ? 0 : table] += count) - count);
    };
    launch.slots.clear();
    for (const Resource& resource : interface.resources) {
        const bool has_byte_views = resource.kind == ResourceKind::StorageBuffer && launch.byte_ranges;
        const uint32_t first = take(table_of(resource.kind), resource.array_size * (has_byte_views ? 2 : 1));
        const bool own_sampler = resource.kind == ResourceKind::SampledImage;
        launch.slots.push_back({first, own_sampler ? take(Samplers, resource.array_size) : first});
    }
    launch.slots.push_back({take(UniformBuffers, 1)}); // the default block
    launch.slots.push_back({take(UniformBuffers, 1)}); // the constant data
    if (interface.fragment.fetched_targets != 0)
        launch.first_target_texture = take(Textures, std::bit_width(unsigned(interface.fragment.fetched_targets)));
    return std::ranges::equal(used, table_sizes, std::less_equal());
}

// The length of an array of 8- or 16-bit elements depends on where in a word its buffer ends.
bool asks_for_bytes(const nir::Shader& shader) {
    return shader.ops.has(Op::ssbo_size) && std::ranges::any_of(shader.instrs, [](const nir::Instr& instr) {
               return instr.op == Op::ssbo_size && instr.has_flag(nir::flag::exact);
           });
}

class BindingLowering : public nir::Rewriter {
public:
    BindingLowering(Context& context, std::span<const DescriptorPlace> places, const UniformUploads& uploads)
        : Rewriter(context.shader), context_(context), launch_(context.launch), places_(places), uploads_(uploads) {}

private:
    void visit(nir::InstrId index, const nir::Instr& instr) override {
        if (const std::optional<Value> replacement = instr.has(nir::trait::alu) ? std::nullopt : lower(instr))
            map(index, *replacement);
        else
            Rewriter::visit(index, instr);
    }

    // The descriptor at `element` of the array that starts with number `first`. An absent element is the first.
    Value descriptor(const DescriptorPlace& place, uint32_t first, Value element, unsigned slot_bits = 32) {
        const Value number = element ? b.iadd(translate(element), b.u32(first)) : b.u32(first);
        return place.set ? b.bindless_handle(number, *place.set) : b.u2u(number, slot_bits);
    }

    // The access with no more reference to its row.
    nir::Instr resolved(nir::Instr access) const {
        const bool has_shape = access.has(nir::trait::texture | nir::trait::image);
        access.imm[0] = has_shape ? ImageShape::of(b.shader().interface.resources[access.resource()]).bits() : 0;
        access.imm[1] = 0;
        access.flags |= nir::flag::bindless;
        return access;
    }

    Value load_uniforms(const nir::Instr& load) {
        const Value offset = translate(old.sources(load).back());
        if (const Value words = uploads_.load(b, old, load, [this](Value value) { return translate(value); }))
            return words;
        const DescriptorPlace& place = places_[buffer_row(b.shader().interface, load)];
        const Value buffer = descriptor(place, place.first, load.op == Op::load_ubo ? old.source(load, 0) : Value{});
        return b.load_numbered_ubo(load.components, load.bit_size, buffer, offset, load.flags);
    }

    Value access_buffer_or_image(const nir::Instr& access) {
        const DescriptorPlace& place = places_[access.resource()];
        std::array<Value, 5> sources;
        std::ranges::copy(translate_sources(access), sources.begin());
        const unsigned bits = access.op == Op::store_ssbo ? b.bit_size(sources[2]) : access.bit_size;
        if (sources[0].components() == 1)
            sources[0] = descriptor(place, place.first + (bits == 8 ? 1 : 0), old.source(access, 0));
        if (access.op == Op::image_store)
            sources[3] = sources[3].channels(0, std::min<unsigned>(place.stored_components, sources[3].components()));
        return b.copy(resolved(access), nir::Values(sources.data(), access.source_count));
    }

    // A buffer's own descriptor counts words or halves. Its byte view, if it has one, follows those of its array.
    Value buffer_size(const nir::Instr& query) {
        const DescriptorPlace& place = places_[query.resource()];
        const uint32_t skipped = launch_.byte_ranges ? b.shader().interface.resources[query.resource()].array_size : 0;
        const Value buffer = descriptor(place, place.first + skipped, old.source(query, 0));
        const Value elements = b.image_size(1, 32, buffer, 0, nir::flag::bindless);
        return launch_.byte_ranges ? elements
                                   : b.ishl(elements, b.u32(context_.conventions.buffers_hold_halves ? 1 : 2));
    }

    // The texture unit reads slot numbers from half registers.
    Value access_texture(const nir::Instr& lookup) {
        namespace from = nir::tex_source;
        nir::TexSources sources;
        std::ranges::copy(translate_sources(lookup), sources.begin());
        const Value element = old.source(lookup, from::index);
        const DescriptorPlace& texture = places_[lookup.resource()];
        sources[from::index] = descriptor(texture, texture.first, element, 16);
        sources[from::sampler_index] = {};
        if (lookup.has(nir::trait::sampler)) {
            const DescriptorPlace& sampler = places_[lookup.sampler()];
            const bool combined = lookup.sampler() == lookup.resource();
            sources[from::sampler_index] = descriptor(sampler, sampler.first_sampler,
                                                      combined ? element : old.source(lookup, from::sampler_index), 16);
        }
        return b.copy(resolved(lookup), sources);
    }

    Value driver_word(ConstWord word) { return b.load_const_file({}, context_.consts.place(word).value_or(0)); }

    Value driver_parameter(ConstKind kind, unsigned components = 1) {
        std::array<Value, 3> words;
        for (uint32_t i = 0; i < components; ++i)
            words[i] = driver_word({kind, i});
        return b.vec(nir::Values(words.data(), components));
    }

    // A value that the rasteriser adds after the shader's own varyings. `word` is where the launch records its place.
    Value supplied_varying(uint32_t& word, unsigned components, Interpolation interpolation) {
        if (word == no_varying)
            word = (launch_.varying_words += components) - components;
        return b.load_varying(components, 32, word / 4, word % 4, interpolation);
    }

    Value fragment_primitive_id() { return supplied_varying(launch_.primitive_id_varying, 1, Interpolation::Flat); }

    std::optional<Value> load_varying(const nir::Instr& load) {
        if (load.location() == location::primitive_id)
            return fragment_primitive_id();
        // Linking leaves a built-in only if it is a layer or a viewport index that no earlier stage wrote.
        if (load.location() >= location::first_builtin)
            return b.u32(0).splat(load.components);
        return std::nullopt;
    }

    // A colour target is read as a multisampled array texture, at the fragment's own place.
    Value fetch_color(const nir::Instr& load) {
        const std::vector<Varying>& outputs = b.shader().interface.outputs;
        const auto row = std::ranges::find(outputs, load.location(), &Varying::location);
        const ImageShape shape{ImageDim::D2, true, true, row != outputs.end() ? row->type : BaseType::Float};
        const Value sixteenths = load_register(b, Semantic::FragCoord, 4).channels(0, 2);
        const Value pixel = b.ushr(sixteenths, b.u32(4));
        nir::TexSources sources;
        sources[nir::tex_source::coord] =
            b.vec({pixel, supplied_varying(launch_.layer_varying, 1, Interpolation::Flat)});
        sources[nir::tex_source::lod] = context_.key.multisampled ? b.load_sample_id() : b.u32(0);
        const DescriptorPlace place{.set = launch_.bindless ? std::optional(0U) : std::nullopt};
        sources[nir::tex_source::index] = descriptor(place, launch_.first_target_texture + load.location(), {}, 16);
        const Value texel = b.texture(Op::tex_fetch_sample, 4, sources, shape.bits(), 0, 0, nir::flag::bindless);
        return texel.channels(load.component(), load.components);
    }

    std::optional<Value> lower(const nir::Instr& instr) {
        if (instr.has(nir::trait::texture))
            return access_texture(instr);
        if (instr.has(nir::trait::image))
            return access_buffer_or_image(instr);
        switch (instr.op) {
        case Op::load_uniform:
        case Op::load_constant:
        case Op::load_ubo: return load_uniforms(instr);
        case Op::load_ssbo:
        case Op::store_ssbo:
        case Op::atomic_ssbo: return access_buffer_or_image(instr);
        case Op::ssbo_size: return buffer_size(instr);
        case Op::load_instance_id: {
            const Value in_draw = load_register(b, Semantic::InstanceInDraw);
            return instr.from_zero() != 0 ? in_draw : b.iadd(in_draw, driver_parameter(ConstKind::BaseInstance));
        }
        case Op::load_driver_constant: return driver_word({ConstKind(instr.kind()), instr.slot()});
        case Op::load_output: return fetch_color(instr);
        case Op::load_base_vertex: return driver_parameter(ConstKind::BaseVertex);
        case Op::load_base_instance: return driver_parameter(ConstKind::BaseInstance);
        case Op::load_draw_id: return driver_parameter(ConstKind::DrawId);
        case Op::load_num_workgroups: return driver_parameter(ConstKind::NumWorkgroups, 3);
        case Op::load_workgroup_id: {
            if (!launch_.dispatch_base)
                return std::nullopt;
            const Value base = driver_parameter(ConstKind::BaseWorkgroup, 3);
            return b.iadd(b.load_workgroup_id(), base);
        }
        case Op::load_varying:
        case Op::load_varying_centroid: return load_varying(instr);
        case Op::load_point_coord:
            return supplied_varying(launch_.point_coord_varying, 2, Interpolation::NoPerspective);
        case Op::load_primitive_id:
            return context_.stage() == Stage::Fragment ? std::optional(fragment_primitive_id()) : std::nullopt;
        default: return std::nullopt;
        }
    }

    Context& context_;
    ShaderLaunch& launch_;
    std::span<const DescriptorPlace> places_;
    const UniformUploads& uploads_;
};

std::vector<DescriptorPlace> choose_places(Context& context, const nir::OpSet& widened) {
    ShaderLaunch& launch = context.launch;
    launch.byte_ranges = widened.has_any({Op::load_ssbo, Op::store_ssbo}) || asks_for_bytes(context.shader);
    if (!number_descriptors(launch, context.shader.interface)) {
        launch.bindless = true;
        number_descriptors(launch, context.shader.interface);
    }
    std::vector<DescriptorPlace> places;
    for (const ResourceSlots& slots : launch.slots)
        places.push_back({slots.descriptor, slots.sampler, launch.bindless ? std::optional(0U) : std::nullopt});
    return places;
}

} // namespace

void lower_bindings(Context& context, const nir::OpSet& widened) {
    context.launch.dispatch_base = context.key.dispatch_base;
    if (context.stage() == Stage::Fragment)
        context.launch.varying_words = 4 * link::locations_spanned(context.shader.interface.inputs);
    const std::vector<DescriptorPlace> places =
        context.conventions.places.empty() ? choose_places(context, widened) : context.conventions.places;
    const UniformUploads uploads(context, places);
    BindingLowering(context, places, uploads).run();
}

} // namespace tepui::ir3
