// Copies a launch's state into virgl's objects, runs it, and copies the buffers and pixels back. The slots are bound by
// the same code that serves the interpreter, so this also checks the launch metadata against another consumer.
#include "tools/virgl/renderer.h"

#include <algorithm>

#include "driver/tgsi/shader.h"
#include "gallium/drivers/drivers.h"

namespace tepui::tools::virgl {
namespace {

void require_supported(bool holds, const char* what) {
    if (!holds)
        fail(ErrorKind::Unsupported, "the virglrenderer check has no {}", what);
}

// The state of one launch, bound to a context.
class BoundState {
public:
    BoundState(Context& context, const CompiledPipeline& pipeline, const driver::Launch& launch)
        : context_(context), memory_(launch.memory) {
        for (const CompiledShader& compiled : pipeline.shaders) {
            driver::TgsiShader shader(compiled, gallium::softpipe_driver());
            shader.bind(launch);
            require_supported(shader.bindings.images.empty(), "storage images");
            const uint32_t stage = stage_number(compiled.stage);
            bind_constants(stage, shader.bindings.constants);
            for (uint32_t slot = 0; slot < shader.bindings.buffers.size(); ++slot)
                bind_buffer(stage, slot, shader.bindings.buffers[slot]);
            for (const tgsi::Declaration* view : shader.declared(tgsi::File::SamplerView))
                bind_texture(stage, *view, shader.bindings.samplers.at(view->first));
            if (compiled.stage == Stage::Vertex)
                attributes = shader.launch.attributes;
        }
    }

    void read_buffers() {
        context_.submit(Op::MemoryBarrier, {0xfff});
        for (const auto& [handle, range] : buffers_)
            context_.read(handle, range.size, 1, host_bytes(range));
    }

    std::vector<uint32_t> attributes;

private:
    std::span<uint8_t> host_bytes(const tgsi::BufferRange& range) {
        const runtime::Region& region = memory_.readable(range.address, range.size);
        return region.bytes().subspan(range.address - region.address(), range.size);
    }

    void bind_constants(uint32_t stage, const std::vector<std::span<const uint8_t>>& constants) {
        std::vector<uint32_t> payload(2 + constants[0].size() / 4);
        payload[0] = stage;
        std::copy(constants[0].begin(), constants[0].end(), bytes_of(payload).begin() + 8);
        context_.submit(Op::Constants, payload);
        for (uint32_t slot = 1; slot < constants.size(); ++slot) {
            std::vector<uint8_t> padded(constants[slot].begin(), constants[slot].end());
            padded.resize(align_up(padded.size() + 1, 16));
            context_.submit(Op::UniformBuffer,
                            {stage, slot, 0, uint32_t(padded.size()), context_.buffer(Bind::Uniforms, padded)});
        }
    }

    void bind_buffer(uint32_t stage, uint32_t slot, const tgsi::BufferRange& range) {
        require_supported(range.size != 0, "empty buffers");
        auto known = std::find_if(buffers_.begin(), buffers_.end(),
                                  [&](auto& entry) { return entry.second.address == range.address; });
        if (known == buffers_.end())
            known = buffers_.emplace(known, context_.buffer(Bind::Storage, host_bytes(range)), range);
        context_.submit(Op::ShaderBuffers, {stage, slot, 0, range.size, known->first});
    }

    void bind_texture(uint32_t stage, const tgsi::Declaration& view, const tgsi::TextureUnit& unit) {
        const runtime::Texture& texture = unit.texture;
        require_supported(view.has_word("2D") && view.has_word("FLOAT") && texture.address != 0,
                          "textures but plain 2D ones");
        const uint32_t handle = context_.image(Bind::Texture, texture.size[0], texture.size[1], texture.levels);
        for (uint32_t level = 0; level < texture.levels; ++level) {
            const std::array<uint32_t, 3> size = texture.level_size(level);
            const uint32_t count = size[0] * size[1], bytes = texture.format.bytes();
            const std::span<uint8_t> stored = host_bytes({texture.texel_address(level, 0, {}), count * bytes});
            std::vector<runtime::Texel> texels(count);
            for (uint32_t i = 0; i < count; ++i)
                texels[i] = texture.format.decode(&stored[i * bytes]);
            context_.write(handle, level, size[0], size[1], bytes_of(texels));
        }
        uint32_t swizzle = 0;
        for (unsigned c = 0; c < 4; ++c)
            swizzle |= uint32_t(texture.swizzle[c]) << 3 * c;
        const uint32_t levels = texture.base_level | std::min<uint32_t>(texture.max_level, texture.levels - 1) << 8;
        context_.submit(Op::SamplerViews,
                        {stage, view.first,
                         context_.create(Object::SamplerView, {handle, rgba32f | 2U << 24, 0, levels, swizzle})});

        const runtime::Sampler& sampler = unit.sampler;
        constexpr uint32_t wraps[] = {0, 4, 2, 3, 6}, mip_filters[] = {2, 0, 1};
        const uint32_t modes = wraps[unsigned(sampler.wrap[0])] | wraps[unsigned(sampler.wrap[1])] << 3 |
                               uint32_t(sampler.min_filter) << 9 | mip_filters[unsigned(sampler.mip_filter)] << 11 |
                               uint32_t(sampler.mag_filter) << 13;
        std::vector<uint32_t> state{modes, as_bits(sampler.lod_bias), as_bits(sampler.min_lod),
                                    as_bits(sampler.max_lod)};
        state.insert(state.end(), sampler.border.begin(), sampler.border.end());
        context_.submit(Op::Samplers, {stage, view.first, context_.create(Object::Sampler, state)});
    }

    Context& context_;
    runtime::Memory& memory_;
    std::vector<std::pair<uint32_t, tgsi::BufferRange>> buffers_;
};

uint32_t highest_vertex(const driver::VertexBatch& batch) {
    return *std::max_element(batch.vertex_ids.begin(), batch.vertex_ids.end());
}

// Vertices keep their own numbers, for gl_VertexID.
void bind_vertices(Context& context, const std::vector<uint32_t>& attributes, const driver::VertexBatch& batch) {
    const uint32_t count = attributes.size();
    std::vector<runtime::Texel> values(size_t{count} * (highest_vertex(batch) + 1) + 1);
    std::vector<uint32_t> elements;
    for (uint32_t i = 0; i < count; ++i) {
        elements.insert(elements.end(), {16 * i, 0, 0, rgba32f});
        for (uint32_t vertex = 0; vertex < batch.size(); ++vertex)
            values[size_t{batch.vertex_ids[vertex]} * count + i] = batch.attribute(vertex, attributes[i]);
    }
    context.create_and_bind(Object::VertexElements, elements);
    context.submit(Op::VertexBuffers, {16 * count, 0, context.buffer(Bind::Vertices, bytes_of(values))});
}

void bind_raster_state(Context& context, const runtime::DrawState& state) {
    constexpr uint32_t depth_clip = 1U << 1, front_ccw = 1U << 15, point_size = 1U << 24, half_pixel_center = 1U << 29,
                       write_rgba = 15U << 27;
    const uint32_t flags = depth_clip | front_ccw | half_pixel_center | (state.setup.point_size ? 0 : point_size);
    context.create_and_bind(Object::Rasterizer,
                            {flags, as_bits(1), 0, uint32_t(state.setup.clip_mask) << 24, as_bits(1), 0, 0, 0});
    context.create_and_bind(Object::Blend,
                            {0, 0, state.colors[0]->write_mask != 0 ? write_rgba : 0, 0, 0, 0, 0, 0, 0, 0});
    std::vector<uint32_t> viewport{0};
    const runtime::Viewport& transform = state.setup.viewports[0].transform;
    for (const std::array<float, 3>& values : {transform.scale, transform.offset})
        for (const float value : values)
            viewport.push_back(as_bits(value));
    context.submit(Op::Viewport, viewport);
}

// As a list of separate primitives, each triangle turned so that its provoking vertex comes last.
void draw_primitives(Context& context, const Renderer::Geometry& geometry, bool to_geometry_shader) {
    std::vector<uint32_t> indices;
    uint32_t corners = 0;
    for (const runtime::Primitive& whole : geometry.primitives) {
        const runtime::Primitive primitive = to_geometry_shader ? whole : runtime::without_adjacency(whole);
        corners = primitive.count;
        const uint32_t turn = to_geometry_shader ? 0 : primitive.provoking + 1;
        for (uint32_t i = 0; i < corners; ++i)
            indices.push_back(geometry.vertices.vertex_ids[primitive.vertices[(i + turn) % corners]]);
    }
    constexpr uint32_t modes_by_corners[] = {0, 0, 1, 4, 10, 0, 12};
    context.submit(Op::IndexBuffer, {context.buffer(Bind::Indices, bytes_of(indices)), 4, 0});
    context.submit(Op::Draw, {0, uint32_t(indices.size()), modes_by_corners[corners], 1, geometry.instances, 0, 0, 0, 0,
                              0, highest_vertex(geometry.vertices), 0});
}

} // namespace

Context& Renderer::context_for(const CompiledPipeline& pipeline) {
    if (loaded_ != &pipeline)
        context_.load(pipeline);
    loaded_ = &pipeline;
    return context_;
}

void Renderer::dispatch(const CompiledPipeline& pipeline, const driver::Launch& launch) {
    Context& context = context_for(pipeline);
    BoundState state(context, pipeline, launch);
    const std::array<uint32_t, 3>&size = pipeline.interface(Stage::Compute)->workgroup_size, &grid = launch.workgroups;
    context.submit(Op::LaunchGrid, {size[0], size[1], size[2], grid[0], grid[1], grid[2], 0, 0});
    state.read_buffers();
}

void Renderer::draw(const CompiledPipeline& pipeline, const driver::Launch& launch, const Geometry& geometry,
                    const driver::Framebuffer& framebuffer) {
    require_supported(framebuffer.colors.size() == 1 && !framebuffer.colors[0].texture.format.is_integer() &&
                          framebuffer.samples() == 1 && framebuffer.colors[0].layers == 1 &&
                          !launch.draw->tests.uses_depth(),
                      "framebuffers but one colour target of floats");
    const runtime::SetupState& setup = launch.draw->setup;
    require_supported(setup.front.mode == runtime::PolygonMode::Fill && setup.back.mode == runtime::PolygonMode::Fill &&
                          launch.provoking == runtime::Provoking::Last && !launch.draw->colors[0]->blend,
                      "polygon modes, blending or the first vertex as the provoking one");
    require_supported(setup.clips_near && setup.clips_far, "depth clamping");
    for (const CompiledStage& stage : pipeline.stages)
        for (const Varying& output : stage.interface.outputs)
            require_supported(output.location != location::viewport_index, "several viewports");
    Context& context = context_for(pipeline);
    BoundState state(context, pipeline, launch);
    const driver::Surface surface = driver::surface_of(launch.memory, framebuffer.colors[0]);
    std::vector<runtime::Texel> pixels(size_t{surface.width} * surface.height);
    const auto texel = [&](size_t i) {
        return surface.texel(i % surface.width, surface.height - 1 - i / surface.width);
    };
    for (size_t i = 0; i < pixels.size(); ++i)
        pixels[i] = surface.format.decode(texel(i));
    const uint32_t target = context.image(Bind::RenderTarget, surface.width, surface.height, 1);
    context.write(target, 0, surface.width, surface.height, bytes_of(pixels));
    context.submit(Op::Framebuffer, {1, 0, context.create(Object::Surface, {target, rgba32f, 0, 0})});
    bind_raster_state(context, *launch.draw);
    bind_vertices(context, state.attributes, geometry.vertices);
    draw_primitives(context, geometry, pipeline.shader(Stage::Geometry) != nullptr);
    context.read(target, surface.width, surface.height, bytes_of(pixels));
    for (size_t i = 0; i < pixels.size(); ++i)
        surface.format.encode(pixels[i], texel(i));
    state.read_buffers();
}

} // namespace tepui::tools::virgl
