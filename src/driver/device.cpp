#include "driver/device.h"

#include <numeric>

#include "util/error.h"
#include "util/text.h"

namespace tepui::driver {

namespace {

constexpr uint32_t block_padding = 64;

// A launch, and the memory that its blocks take while it runs.
class BoundLaunch : public Launch {
public:
    BoundLaunch(Device& device, const CompiledPipeline& pipeline, Bindings& bindings)
        : Launch{device.memory, device.counters} {
        for (const CompiledStage& stage : pipeline.stages)
            bind(stage.interface, bindings, stages[unsigned(stage.interface.stage)]);
    }

private:
    runtime::Region& allocate_block(const char* name, uint32_t size) {
        runtime::Region& region = memory.allocate(name, align_up(std::max(size, 1U), block_padding));
        blocks_.emplace_back(memory, region);
        region.read_only = true;
        return region;
    }

    // Shaders read uniform buffers in whole words. A GPU maps whole pages, but a region here may end inside a word.
    Descriptor with_whole_words(const Resource& resource, Descriptor buffer) {
        if (resource.kind != ResourceKind::UniformBuffer || buffer.size % 4 == 0 ||
            memory.find(buffer.address, align_up(buffer.size, 4)) != nullptr)
            return buffer;
        const runtime::Region& copy = allocate_block("a uniform buffer", buffer.size);
        memory.read(buffer.address, copy.bytes().data(), buffer.size);
        buffer.address = copy.address();
        return buffer;
    }

    void bind(const Interface& interface, Bindings& bindings, StageState& state) {
        state.interface = &interface;
        const runtime::Region& uniforms = allocate_block("the uniforms", interface.uniform_bytes);
        bindings.fill_uniforms(interface, uniforms.bytes().first(interface.uniform_bytes));
        state.uniforms = uniforms.bytes();
        state.uniforms_address = uniforms.address();
        if (const size_t bytes = interface.constant_data.size() * 4; bytes != 0) {
            const runtime::Region& constants = allocate_block("the constant data", bytes);
            std::memcpy(constants.bytes().data(), interface.constant_data.data(), bytes);
            state.constant_data_address = constants.address();
        }
        for (const Resource& resource : interface.resources) {
            std::vector<Descriptor>& row = state.resources.emplace_back();
            for (uint32_t element = 0; element < resource.array_size; ++element)
                row.push_back(with_whole_words(resource, bindings.descriptor(resource, element)));
        }
    }

    std::vector<runtime::ScopedRegion> blocks_;
};

// Decodes one attribute of every vertex into four words, as the hardware in front of a vertex shader does.
void fetch_attribute(const VertexAttribute& attribute, VertexBatch& batch) {
    for (uint32_t v = 0; v < batch.size() && attribute.location < batch.locations; ++v) {
        const uint32_t index = attribute.per_instance ? batch.instance_id : batch.vertex_ids[v];
        const size_t offset = size_t{index} * attribute.stride;
        if (offset + attribute.format.bytes() > attribute.data.size())
            fail(ErrorKind::InvalidInput, "the draw uses {} {}, which is past the end of the vertex data",
                 attribute.per_instance ? "instance" : "vertex", index);
        batch.attributes[size_t{v} * batch.locations + attribute.location] =
            attribute.format.decode(&attribute.data[offset]);
    }
}

VertexBatch fetch_vertices(const Interface& interface, const Draw& draw) {
    VertexBatch batch;
    batch.vertex_ids.resize(draw.vertex_count);
    std::iota(batch.vertex_ids.begin(), batch.vertex_ids.end(), draw.first_vertex);
    for (const Varying& input : interface.inputs)
        batch.locations = std::max(batch.locations, input.location + 1);
    batch.attributes.assign(size_t{batch.locations} * draw.vertex_count, {0, 0, 0, as_bits(1)});
    for (const VertexAttribute& attribute : draw.attributes) {
        if (attribute.per_instance && attribute.location < 32)
            batch.instance_attributes |= 1U << attribute.location;
        fetch_attribute(attribute, batch);
    }
    return batch;
}

runtime::RasterState raster_state(const Draw& draw, const Interface& last_vertex_stage, const Interface& fragment) {
    runtime::RasterState state = draw.raster;
    const uint32_t clip_count = clip_distance_count(last_vertex_stage);
    state.clip_mask = draw.clip_planes & low_mask(clip_count);
    state.cull_mask = low_mask(cull_distance_count(last_vertex_stage)) << clip_count;
    state.early_depth_test = fragment.fragment.early_fragment_tests;
    state.color_mask = 0;
    for (const Varying& output : fragment.outputs)
        if (output.location < runtime::max_color_targets)
            state.color_mask |= 1U << output.location;
    return state;
}

runtime::ShortCuts allowed_short_cuts(const Draw& draw, const Interface& fragment) {
    if (!draw.short_cuts || fragment.fragment.has_side_effects)
        return {};
    return {draw.last_read, draw.now, !fragment.fragment.depends_on_position};
}

// An instruction has only an address, so the buffer that it meant is taken to be the one whose range is nearest.
std::string describe_nearest_buffer(const Launch& launch) {
    const StageState& stage = launch.stage(Stage::Compute);
    const std::optional<uint64_t> address = launch.memory.fault_address;
    std::string description;
    uint64_t least_distance = UINT64_MAX;
    for (size_t row = 0; address && row < stage.resources.size(); ++row) {
        const Resource& resource = stage.interface->resources[row];
        for (uint32_t element = 0; element < resource.array_size; ++element) {
            const Descriptor& buffer = stage.resources[row][element];
            const uint64_t inside = std::clamp(*address, buffer.address, buffer.address + buffer.size);
            const uint64_t distance = std::max(inside, *address) - std::min(inside, *address);
            if (resource.kind > ResourceKind::AtomicCounterBuffer || distance >= least_distance)
                continue;
            least_distance = distance;
            const std::string name = resource.name + (resource.array_size > 1 ? fmt::format("[{}]", element) : "");
            description =
                fmt::format("; that is byte {} of the nearest bound buffer, '{}' at set {}, binding {}, "
                            "whose range has {} bytes",
                            int64_t(*address - buffer.address), name, resource.set, resource.binding, buffer.size);
        }
    }
    return description;
}

std::string describe_workgroup(const Launch& launch) {
    if (!launch.counters.workgroup)
        return "";
    const std::array<uint32_t, 3>& id = *launch.counters.workgroup;
    const std::array<uint32_t, 3>& base = launch.base_workgroup;
    return fmt::format("; in workgroup ({}, {}, {})", base[0] + id[0], base[1] + id[1], base[2] + id[2]);
}

} // namespace

void Device::dispatch(const Program& program, Bindings& bindings, const std::array<uint32_t, 3>& workgroups,
                      const std::array<uint32_t, 3>& base_workgroup) {
    if (program.pipeline().interface(Stage::Compute) == nullptr)
        fail(ErrorKind::InvalidInput, "a dispatch needs a compute shader");
    constexpr uint32_t max_workgroups = 65535;
    for (const uint32_t count : workgroups)
        if (count > max_workgroups)
            fail(ErrorKind::Limit, "{} workgroups on one axis are past the limit of {}", count, max_workgroups);
    if (workgroups[0] == 0 || workgroups[1] == 0 || workgroups[2] == 0)
        return;
    BoundLaunch launch(*this, program.pipeline(), bindings);
    launch.workgroups = workgroups;
    launch.base_workgroup = base_workgroup;
    if (renderer != nullptr)
        return renderer->dispatch(program.pipeline(), launch);
    memory.fault_address.reset();
    counters.workgroup.reset();
    try {
        program.executor().begin(launch);
        program.executor().dispatch(launch);
        program.executor().end(launch);
    } catch (const Error& error) {
        throw Error(error.kind(), error.what() + describe_nearest_buffer(launch) + describe_workgroup(launch),
                    error.place());
    }
}

void Device::draw(const Program& program, Bindings& bindings, const Draw& draw,
                  const runtime::Framebuffer& framebuffer) {
    const Interface* vertex = program.pipeline().interface(Stage::Vertex);
    const Interface* geometry = program.pipeline().interface(Stage::Geometry);
    const Interface* fragment = program.pipeline().interface(Stage::Fragment);
    if (vertex == nullptr || fragment == nullptr)
        fail(ErrorKind::InvalidInput, "a draw needs a vertex and a fragment shader");
    if (uint64_t{draw.vertex_count} * draw.instance_count > max_draw_vertices)
        fail(ErrorKind::Limit, "a draw has at most {} vertices in all its instances", max_draw_vertices);
    const unsigned primitive_size = runtime::vertices_per_primitive(draw.topology);
    if (geometry != nullptr && vertex_count(geometry->geometry.input) != primitive_size)
        fail(ErrorKind::InvalidInput,
             "the geometry shader takes primitives of {} vertices, and the draw has ones of {}",
             vertex_count(geometry->geometry.input), primitive_size);

    std::vector<runtime::Primitive> primitives;
    runtime::assemble(draw.topology, 0, draw.vertex_count, primitives);
    if (primitives.empty())
        return;
    VertexBatch batch = fetch_vertices(*vertex, draw);
    BoundLaunch launch(*this, program.pipeline(), bindings);
    launch.viewport = draw.raster.viewport;
    launch.framebuffer_height = framebuffer.height;
    launch.base_vertex = draw.first_vertex;
    for (const runtime::Surface& surface : framebuffer.colors)
        launch.color_formats.push_back(surface.format);

    const runtime::RasterState state = raster_state(draw, geometry != nullptr ? *geometry : *vertex, *fragment);
    if (renderer != nullptr)
        return renderer->draw(program.pipeline(), launch, {batch, primitives, draw.instance_count, state}, framebuffer);
    Executor& executor = program.executor();
    executor.begin(launch);
    const auto shade = [&](const runtime::QuadBatch& quads, std::span<runtime::QuadOutput> outputs) {
        executor.shade_quads(launch, quads, outputs);
    };
    const bool shades_primitives = geometry != nullptr || executor.needs_primitives();
    // Each instance goes through the whole pipeline before the next begins, which keeps the order of primitives.
    for (; batch.instance_id < draw.instance_count; ++batch.instance_id) {
        for (const VertexAttribute& attribute : draw.attributes)
            if (attribute.per_instance)
                fetch_attribute(attribute, batch);
        GeometryOutput out;
        if (shades_primitives)
            executor.shade_geometry(launch, batch, primitives, out);
        else
            executor.shade_vertices(launch, batch, out.vertices);
        runtime::rasterize(state, allowed_short_cuts(draw, *fragment), out.vertices,
                           shades_primitives ? out.primitives : primitives, shade, framebuffer);
    }
    executor.end(launch);
}

} // namespace tepui::driver
