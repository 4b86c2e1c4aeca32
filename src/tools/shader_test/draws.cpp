// Some state goes to the driver with each draw, and some into the variant key, since it changes the code.
#include "tools/shader_test/draws.h"

#include "tools/shader_test/probes.h"
#include "util/text.h"

namespace tepui::shader_test {

namespace {

using runtime::Topology;

constexpr Choice<Topology> draw_modes[] = {
    {"GL_POINTS", Topology::Points},
    {"GL_LINES", Topology::Lines},
    {"GL_LINE_STRIP", Topology::LineStrip},
    {"GL_LINE_LOOP", Topology::LineLoop},
    {"GL_TRIANGLES", Topology::Triangles},
    {"GL_TRIANGLE_STRIP", Topology::TriangleStrip},
    {"GL_TRIANGLE_FAN", Topology::TriangleFan},
    {"GL_QUADS", Topology::Quads},
    {"GL_QUAD_STRIP", Topology::QuadStrip},
    {"GL_POLYGON", Topology::Polygon},
    {"GL_LINES_ADJACENCY", Topology::LinesAdjacency},
    {"GL_LINE_STRIP_ADJACENCY", Topology::LineStripAdjacency},
    {"GL_TRIANGLES_ADJACENCY", Topology::TrianglesAdjacency},
    {"GL_TRIANGLE_STRIP_ADJACENCY", Topology::TriangleStripAdjacency},
};

constexpr uint32_t max_viewports = 16;

} // namespace

Draws::Draws(const File& file, Variants& variants, GlBindings& bindings, Framebuffers& framebuffers)
    : file_(file), variants_(variants), bindings_(bindings), framebuffers_(framebuffers), attributes_(file),
      program_point_size_(file.es) {
    raster_.setup.viewports = {driver::confined_viewport(runtime::Viewport::covering(file.width, file.height))};
    if (file.has_stage(Stage::TessEvaluation) || file.has_stage(Stage::TessControl))
        variant_.key.patch_vertices = uint8_t(patch_vertices_);
}

bool Draws::run(const Command& command, uint32_t now) {
    if (command.verb == Verb::DrawRect || command.verb == Verb::DrawArrays)
        draw(command, now);
    else if (command.verb == Verb::Compute)
        dispatch(command);
    else
        return set_state(command);
    return true;
}

bool Draws::set_state(const Command& command) {
    VariantKey& key = variant_.key;
    const auto word_among = [&](const std::vector<std::string_view>& names, const char* what) {
        return find_choice(command.words[0], names, what);
    };
    switch (command.verb) {
    case Verb::Color: attributes_.set_current("gl_Color", command.floats(0)); break;
    case Verb::TexCoord:
        attributes_.set_current(fmt::format("gl_MultiTexCoord{}", command.whole(0)), command.floats(1));
        break;
    case Verb::AttributeHandle: attributes_.set_current(command.words[0], {command.whole(0)}); break;
    case Verb::Enable:
    case Verb::Disable: enable(command.words[0], command.verb == Verb::Enable); break;
    case Verb::ShadeModel: key.flat_shade = word_among({"smooth", "flat"}, "shade model") == 1; break;
    case Verb::ProvokingVertex: key.first_vertex_provokes = word_among({"last", "first"}, "vertex") == 1; break;
    case Verb::DepthFunc:
        depth_compare_ = runtime::Compare(word_among(
            {"GL_NEVER", "GL_LESS", "GL_EQUAL", "GL_LEQUAL", "GL_GREATER", "GL_NOTEQUAL", "GL_GEQUAL", "GL_ALWAYS"},
            "depth function"));
        break;
    case Verb::PolygonMode: set_polygon_mode(command); break;
    case Verb::Viewport: set_viewport(command); break;
    case Verb::PatchVertices:
        patch_vertices_ = command.whole(0);
        if (patch_vertices_ == 0 || patch_vertices_ > max_patch_vertices)
            fail(ErrorKind::Limit, "a patch has from 1 to {} vertices", max_patch_vertices);
        break;
    case Verb::OuterLevels: std::copy_n(command.numbers.begin(), 4, key.default_tess_levels.outer.begin()); break;
    case Verb::InnerLevels: std::copy_n(command.numbers.begin(), 2, key.default_tess_levels.inner.begin()); break;
    default: return false;
    }
    return true;
}

void Draws::enable(const std::string& name, bool on) {
    const std::string lower = to_lower(name);
    if (lower.size() > 1 && lower.back() >= '0' && lower.back() <= '7' &&
        (lower.starts_with("gl_clip_plane") || lower.starts_with("gl_clip_distance"))) {
        const unsigned bit = 1U << (lower.back() - '0');
        uint8_t& planes = variant_.key.clip_planes;
        planes = on ? planes | bit : planes & ~bit;
        return;
    }
    const Choice<bool*> switches[] = {{"GL_VERTEX_PROGRAM_TWO_SIDE", &variant_.key.two_sided_color},
                                      {"GL_PROGRAM_POINT_SIZE", &program_point_size_},
                                      {"GL_DEPTH_TEST", &depth_test_},
                                      {"GL_DEPTH_CLAMP", &depth_clamp_}};
    *choose(name, switches, "capability") = on;
    if (depth_test_)
        framebuffers_.add_depth_buffer();
}

void Draws::set_polygon_mode(const Command& command) {
    if (same_letters(command.words[1], "GL_FILL_RECTANGLE_NV"))
        fail(ErrorKind::Unsupported, "filling a triangle's bounding box is not supported");
    const size_t faces = find_choice(command.words[0], {"GL_FRONT", "GL_BACK", "GL_FRONT_AND_BACK"}, "face");
    const auto mode =
        runtime::PolygonMode(find_choice(command.words[1], {"GL_FILL", "GL_LINE", "GL_POINT"}, "polygon mode"));
    if (faces != 1)
        raster_.setup.front.mode = mode;
    if (faces != 0)
        raster_.setup.back.mode = mode;
}

// Until one is set, a single viewport stands for all.
void Draws::set_viewport(const Command& command) {
    constexpr float bound = 32768;
    const auto [x, y, width, height] = std::bit_cast<std::array<float, 4>>(command.floats(1));
    if (command.whole(0) >= max_viewports)
        fail(ErrorKind::Limit, "there are {} viewports", max_viewports);
    if (std::min(width, height) < 0 || std::max({std::abs(x), std::abs(y), width, height}) > bound)
        fail(ErrorKind::InvalidInput, "a viewport's sizes must be from 0 to {0}, and its corner within {0}", bound);
    std::vector<runtime::DrawViewport>& viewports = raster_.setup.viewports;
    viewports.resize(max_viewports, runtime::DrawViewport(viewports[0]));
    viewports[command.whole(0)] =
        driver::confined_viewport({{width / 2, height / 2, 0.5F}, {x + width / 2, y + height / 2, 0.5F}});
}

const driver::Program& Draws::program() {
    const driver::Framebuffer& framebuffer = framebuffers_.for_drawing();
    VariantKey& key = variant_.key;
    key.color_targets = framebuffer.colors.size();
    key.narrow_color_targets = std::none_of(framebuffer.colors.begin(), framebuffer.colors.end(),
                                            [](const auto& color) { return is_wide(color.texture.format); });
    key.narrow_textures = !bindings_.textures.any_wide();
    key.multisampled = framebuffer.samples() > 1;
    if (!file_.has_stage(Stage::Fragment) && !file_.has_stage(Stage::Compute))
        variant_.texturing = bindings_.textures.fixed_texturing();
    return variants_.get(variant_);
}

// Two parts of the key depend on the shaders' interfaces, which any variant has.
const driver::Program& Draws::program_for(const runtime::DrawCall& call) {
    VariantKey& key = variant_.key;
    key.patch_vertices = uint8_t(call.patch_vertices);
    if (!file_.has_stage(Stage::Geometry) && call.patch_vertices == 0) {
        key.points = call.topology == Topology::Points;
        key.lines = runtime::vertices_per_primitive(call.topology) == vertex_count(Primitive::Lines) ||
                    call.topology == Topology::LinesAdjacency || call.topology == Topology::LineStripAdjacency;
    }
    const CompiledPipeline& pipeline = program().pipeline();
    if (const Interface* geometry = pipeline.interface(Stage::Geometry)) {
        key.points = geometry->geometry.output == Primitive::Points;
        key.lines = geometry->geometry.output == Primitive::Lines;
    } else if (const Interface* evaluation = pipeline.interface(Stage::TessEvaluation)) {
        key.points = evaluation->tessellation.mode.point_mode;
        key.lines = !key.points && evaluation->tessellation.mode.domain == TessDomain::Isolines;
    }
    key.depth_modes.clear();
    for (const CompiledStage& stage : pipeline.stages)
        for (const Resource& resource : stage.interface.resources) {
            if (!resource.shadow)
                continue;
            const uint32_t unit = bindings_.uniforms.unit(stage.interface.stage, resource, 0);
            if (const DepthMode mode = bindings_.textures.depth_mode(resource, unit); mode != DepthMode::Luminance)
                key.depth_modes.push_back({resource.name, mode});
        }
    return program();
}

runtime::DrawCall Draws::call_of(const Command& command) const {
    const bool instanced = command.has(form::instanced);
    if (command.verb == Verb::DrawRect)
        return {.topology = Topology::TriangleStrip,
                .count = 4,
                .instances = instanced ? command.whole(0) : 1,
                .patch_vertices = command.has(form::patch) ? 4U : 0};
    const bool patches = same_letters(command.words[0], "GL_PATCHES");
    return {.topology = patches ? Topology::Points : choose(command.words[0], draw_modes, "draw mode"),
            .count = command.whole(1),
            .instances = instanced ? command.whole(2) : 1,
            .base_vertex = command.whole(0),
            .patch_vertices = patches ? patch_vertices_ : 0};
}

std::vector<driver::VertexAttribute> Draws::rectangle_attributes(const Command& command,
                                                                 const Interface& vertex_stage) {
    const size_t first = command.has(form::instanced) ? 1 : 0;
    auto position = std::bit_cast<std::array<float, 4>>(command.floats(first));
    for (size_t i = 0; i < 4 && command.has(form::ortho); ++i)
        position[i] = 2 * (position[i] / float(i % 2 == 0 ? file_.width : file_.height)) - (i < 2 ? 1 : 0);
    if (!command.has(form::textured))
        return attributes_.for_rectangle(vertex_stage, position, std::nullopt);
    return attributes_.for_rectangle(vertex_stage, position, std::bit_cast<std::array<float, 4>>(command.floats(4)));
}

// Shaders and blits can read a texture that is drawn to, so a test that binds one is left out.
void Draws::find_last_reads() {
    if (std::any_of(planned_.begin(), planned_.end(),
                    [](const Command& command) { return command.has(form::draw | form::read); }))
        return;
    const uint32_t columns = divide_up(file_.width, 2);
    last_read_.assign(size_t{columns} * divide_up(file_.height, 2), 0);
    for (uint32_t time = 0; time < planned_.size(); ++time) {
        if (!probes_pixels(planned_[time]))
            continue;
        PixelRect rect;
        try {
            rect = probed_pixels(planned_[time], file_.width, file_.height);
        } catch (const Error&) {
            return; // the run ends at that probe, which reports it
        }
        for (uint32_t row = rect.y / 2; 2 * row < rect.y + rect.height; ++row)
            std::fill_n(&last_read_[row * columns + rect.x / 2], divide_up(rect.x + rect.width, 2) - rect.x / 2, time);
    }
}

void Draws::draw(const Command& command, uint32_t now) {
    if (!planned_.empty() && !has_drawn_)
        find_last_reads();
    driver::Draw draw{.call = call_of(command), .raster = raster_};
    draw.provoking = variant_.key.first_vertex_provokes ? runtime::Provoking::First : runtime::Provoking::Last;
    draw.short_cuts = !planned_.empty();
    draw.last_read = last_read_;
    draw.now = now;
    driver::RasterState& raster = draw.raster;
    raster.clip_planes = variant_.key.clip_planes;
    raster.tests.depth_compare = depth_test_ ? depth_compare_ : runtime::Compare::Always;
    raster.tests.writes_depth = depth_test_;
    raster.setup.clips_near = raster.setup.clips_far = !depth_clamp_;
    if (program_point_size_)
        raster.setup.point_size.reset();
    driver::FeedbackBuffers feedback = bindings_.feedback_buffers();
    raster.discards_primitives = command.has(form::feedback);
    draw.feedback = command.has(form::feedback) ? &feedback : nullptr;

    const driver::Program& variant = program_for(draw.call);
    if (const Interface* vertex_stage = variant.pipeline().interface(Stage::Vertex))
        draw.attributes = command.verb == Verb::DrawRect ? rectangle_attributes(command, *vertex_stage)
                                                         : attributes_.for_arrays(*vertex_stage);
    bindings_.uniforms.built_ins.samples = framebuffers_.for_drawing().samples();
    const driver::PrimitiveCounts counts = variants_.device.draw(variant, bindings_, draw, framebuffers_.for_drawing());
    if (command.has(form::feedback))
        counts_ = counts;
    has_drawn_ = true;
}

void Draws::dispatch(const Command& command) {
    const bool gives_size = command.numbers.size() > 3;
    if (gives_size != variants_.linked().has_variable_group_size)
        fail(ErrorKind::InvalidInput, "'compute group size' is for shaders with local_size_variable, and only that is");
    if (gives_size)
        variant_.group_size = {command.whole(3), command.whole(4), command.whole(5)};
    variants_.device.dispatch(program(), bindings_, {command.whole(0), command.whole(1), command.whole(2)});
}

} // namespace tepui::shader_test
