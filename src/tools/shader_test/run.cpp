// Runs the commands in order, with the state and the meanings of piglit's shader_runner.
//
// The program is compiled when a command first needs it, once for each variant key. Since all probes are known before
// the first draw, a draw to the window shades only the quads that a later probe reads.
#include "tools/shader_test/run.h"

#include <algorithm>
#include <deque>

#include "tools/shader_test/attributes.h"
#include "tools/shader_test/bindings.h"
#include "tools/shader_test/probes.h"
#include "tools/shader_test/requirements.h"
#include "tools/shader_test/variants.h"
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

void capture(runtime::Memory& memory, const driver::Framebuffer& framebuffer, RunResult& result) {
    const driver::Surface surface = driver::surface_of(memory, framebuffer.colors[0]);
    result.width = framebuffer.width;
    result.height = framebuffer.height;
    result.rgba8.resize(size_t{4} * result.width * result.height);
    const driver::Surface image{
        {runtime::Layout::RGBA8, surface.format.is_integer() ? surface.format.numeric : runtime::Numeric::Unorm},
        result.width,
        result.height,
        result.rgba8.data()};
    for (uint32_t y = 0; y < result.height; ++y)
        for (uint32_t x = 0; x < result.width; ++x)
            image.format.encode(surface.format.decode(surface.texel(x, y)), image.texel(x, y));
}

void record_failure(const Error& error, RunResult& result) {
    const std::string text = error.describe();
    if (result.outcome == Outcome::Pass || result.outcome == Outcome::Warn) {
        result.outcome = error.kind() == ErrorKind::Unsupported ? Outcome::Skip : Outcome::Fail;
        result.message = text.substr(0, text.find('\n'));
    }
    result.log += text + "\n";
}

// One pass over the commands.
class Runner {
public:
    Runner(const File& file, std::span<const Command> commands, Variants& variants, bool short_cuts)
        : file_(file), commands_(commands), variants_(variants), short_cuts_(short_cuts),
          bindings_(variants.device.memory), attributes_(file) {
        window_ = {file.width, file.height, {driver::allocate_attachment(memory(), {}, file.width, file.height)}};
        if (has(Verb::ProbeDepth) || has(Verb::ClearDepth))
            add_depth_buffer();
        draw_framebuffer_ = read_framebuffer_ = &window_;
        bindings_.textures.profile = profile_of(file);
        program_point_size_ = file.es;
        raster_.setup.viewports = {driver::confined_viewport(runtime::Viewport::covering(file.width, file.height))};
    }

    RunResult run(bool keep_image, bool record = false) {
        record_ = record;
        try {
            for (; now_ < commands_.size(); ++now_)
                run_command(commands_[now_]);
            if (variants_.empty() && !has(Verb::LinkError))
                variants_.get(key_);
        } catch (const Error& error) {
            const Place here{file_.path, now_ < commands_.size() ? commands_[now_].line : 0};
            note_failure(error.place().file.empty() ? Error(error.kind(), error.what(), here) : error);
        }
        if (keep_image && result_.rgba8.empty())
            capture(memory(), *read_framebuffer_, result_);
        return std::move(result_);
    }

    bool has_drawn() const { return has_drawn_; }

private:
    runtime::Memory& memory() { return variants_.device.memory; }

    bool has(Verb verb) const {
        return std::any_of(commands_.begin(), commands_.end(),
                           [&](const Command& command) { return command.verb == verb; });
    }

    void note_failure(const Error& error) {
        if (result_.outcome == Outcome::Pass && !variants_.empty())
            capture(memory(), *read_framebuffer_, result_);
        record_failure(error, result_);
    }

    void run_command(const Command& command) {
        switch (command.verb) {
        case Verb::Uniform: return set_uniform(command);
        case Verb::Color: return attributes_.set_current("gl_Color", command.floats(0));
        case Verb::TexCoord:
            return attributes_.set_current(fmt::format("gl_MultiTexCoord{}", command.whole(0)), command.floats(1));
        case Verb::Enable:
        case Verb::Disable: return enable(command.words[0], command.verb == Verb::Enable);
        case Verb::ShadeModel:
            key_.flat_shade = find_choice(command.words[0], {"smooth", "flat"}, "shade model") == 1;
            return;
        case Verb::FbTextures:
        case Verb::FbSlice:
        case Verb::FbWindow: return bind_framebuffer(command);
        case Verb::DepthFunc:
            depth_compare_ = runtime::Compare(find_choice(
                command.words[0],
                {"GL_NEVER", "GL_LESS", "GL_EQUAL", "GL_LEQUAL", "GL_GREATER", "GL_NOTEQUAL", "GL_GEQUAL", "GL_ALWAYS"},
                "depth function"));
            return;
        case Verb::ClearColor: clear_color_ = command.floats(0); return;
        case Verb::ClearDepth: clear_depth_ = std::clamp(float(command.numbers[0]), 0.0F, 1.0F); return;
        case Verb::Clear: return clear();
        case Verb::DrawRect:
        case Verb::DrawArrays: return draw(command);
        case Verb::Compute:
            return variants_.device.dispatch(program(), bindings_,
                                             {command.whole(0), command.whole(1), command.whole(2)});
        case Verb::LinkSuccess: program(); return;
        case Verb::LinkError: return expect_link_error();
        case Verb::Tolerance: std::copy_n(command.numbers.begin(), 4, tolerance_.begin()); return;
        case Verb::Nothing: return;
        default: break;
        }
        if (bindings_.run_buffer_command(command) || bindings_.textures.run(command) ||
            bindings_.uniforms.run(command, draw_framebuffer_->width, draw_framebuffer_->height))
            return;
        if (record_ && (probes_pixels(command) || command.verb == Verb::ProbeSsbo))
            return record(command);
        const std::string wrong = probe(command);
        if (wrong.empty())
            return;
        const bool only_warns =
            command.has(form::warn) && (result_.outcome == Outcome::Pass || result_.outcome == Outcome::Warn);
        note_failure(Error(ErrorKind::Fault, wrong, {file_.path, command.line}));
        if (only_warns)
            result_.outcome = Outcome::Warn;
    }

    // An unused uniform is in no interface, so a misspelt one shows only by its absence from the sources.
    void set_uniform(const Command& command) {
        const std::string& name = command.words[0];
        if (parse_integer(name))
            fail(ErrorKind::Unsupported, "setting a uniform by its location is not supported");
        const std::string first = name.substr(0, name.find_first_of(".["));
        bool mentioned = false;
        for (const std::vector<glsl::Source>& sources : file_.shaders)
            for (const glsl::Source& source : sources)
                mentioned = mentioned || source.text.find(first) != std::string::npos;
        if (!mentioned)
            fail(ErrorKind::InvalidInput, "no shader has a uniform named '{}'", name);
        bindings_.uniforms.set(command, file_.path);
    }

    void enable(const std::string& name, bool on) {
        const std::string lower = to_lower(name);
        if (lower.size() > 1 && lower.back() >= '0' && lower.back() <= '7' &&
            (lower.starts_with("gl_clip_plane") || lower.starts_with("gl_clip_distance"))) {
            const unsigned bit = 1U << (lower.back() - '0');
            key_.clip_planes = on ? key_.clip_planes | bit : key_.clip_planes & ~bit;
            return;
        }
        const Choice<bool*> switches[] = {{"GL_VERTEX_PROGRAM_TWO_SIDE", &key_.two_sided_color},
                                          {"GL_PROGRAM_POINT_SIZE", &program_point_size_},
                                          {"GL_DEPTH_TEST", &depth_test_}};
        *choose(name, switches, "capability") = on;
        if (depth_test_)
            add_depth_buffer();
    }

    void add_depth_buffer() {
        if (window_.depth)
            return;
        window_.depth = driver::allocate_attachment(memory(), driver::depth_format, file_.width, file_.height);
        driver::clear(memory(), *window_.depth, {as_bits(1)});
    }

    void bind_framebuffer(const Command& command) {
        const driver::Framebuffer* framebuffer = &window_;
        if (command.verb == Verb::FbSlice) {
            const driver::Attachment slice =
                bindings_.textures.attachment(command.whole(0), command.whole(1), command.whole(2));
            const driver::Surface surface = driver::surface_of(memory(), slice);
            framebuffer = &framebuffers_.emplace_back(driver::Framebuffer{surface.width, surface.height, {slice}});
        } else if (command.verb == Verb::FbTextures) {
            if (command.numbers.size() > runtime::max_color_targets)
                fail(ErrorKind::Limit, "a framebuffer has at most {} colour targets", runtime::max_color_targets);
            driver::Framebuffer& made = framebuffers_.emplace_back(driver::Framebuffer{UINT32_MAX, UINT32_MAX});
            for (size_t i = 0; i < command.numbers.size(); ++i) {
                const driver::Surface surface = driver::surface_of(
                    memory(), made.colors.emplace_back(bindings_.textures.attachment(command.whole(i))));
                made.width = std::min(made.width, surface.width);
                made.height = std::min(made.height, surface.height);
            }
            framebuffer = &made;
        }
        if (command.has(form::draw))
            draw_framebuffer_ = framebuffer;
        if (command.has(form::read))
            read_framebuffer_ = framebuffer;
    }

    // As in piglit, only what has been given a clear value.
    void clear() {
        for (const driver::Attachment& color : draw_framebuffer_->colors)
            if (clear_color_)
                driver::clear(memory(), color, *clear_color_);
        if (clear_depth_ && draw_framebuffer_->depth)
            driver::clear(memory(), *draw_framebuffer_->depth, {as_bits(*clear_depth_)});
    }

    void expect_link_error() {
        try {
            program();
        } catch (const Error& error) {
            if (error.kind() == ErrorKind::InvalidInput)
                return;
            throw;
        }
        fail(ErrorKind::Fault, "the program links, and an error was expected");
    }

    const driver::Program& program() {
        const std::vector<driver::Attachment>& colors = draw_framebuffer_->colors;
        key_.color_targets = colors.size();
        key_.narrow_color_targets =
            std::none_of(colors.begin(), colors.end(), [](const auto& color) { return is_wide(color.texture.format); });
        key_.narrow_textures = !bindings_.textures.any_wide();
        return variants_.get(key_);
    }

    // Two parts of the key depend on the shaders' interfaces, which any variant has.
    const driver::Program& program_for(Topology topology) {
        if (file_.shaders[unsigned(Stage::Geometry)].empty()) {
            const unsigned vertices = runtime::vertices_per_primitive(topology);
            key_.points = topology == Topology::Points;
            key_.lines = vertices == vertex_count(Primitive::Lines) || topology == Topology::LinesAdjacency ||
                         topology == Topology::LineStripAdjacency;
        }
        const CompiledPipeline& pipeline = program().pipeline();
        if (const Interface* geometry = pipeline.interface(Stage::Geometry)) {
            key_.points = geometry->geometry.output == Primitive::Points;
            key_.lines = geometry->geometry.output == Primitive::Lines;
        }
        key_.depth_modes.clear();
        for (const CompiledStage& stage : pipeline.stages)
            for (const Resource& resource : stage.interface.resources) {
                if (!resource.shadow)
                    continue;
                const DepthMode mode = bindings_.textures.depth_mode(resource, bindings_.uniforms.unit(resource, 0));
                if (mode != DepthMode::Luminance)
                    key_.depth_modes.push_back({resource.name, mode});
            }
        return program();
    }

    void draw(const Command& command) {
        if (file_.shaders[unsigned(Stage::Fragment)].empty() && bindings_.textures.enabled_for_fixed_function())
            fail(ErrorKind::Unsupported, "fixed-function texturing is not supported");
        const bool rectangle = command.verb == Verb::DrawRect;
        const bool instanced = command.has(form::instanced);
        driver::Draw draw{.call = {.topology = rectangle ? Topology::TriangleStrip
                                                         : choose(command.words[0], draw_modes, "draw mode"),
                                   .count = rectangle ? 4 : command.whole(1),
                                   .instances = instanced ? command.whole(rectangle ? 0 : 2) : 1,
                                   .base_vertex = rectangle ? 0 : command.whole(0)},
                          .raster = raster_,
                          .short_cuts = short_cuts_,
                          .now = now_};
        draw.raster.clip_planes = key_.clip_planes;
        if (depth_test_)
            draw.raster.tests = {depth_compare_, true};
        if (program_point_size_)
            draw.raster.setup.point_size.reset();
        if (short_cuts_ && !has_drawn_)
            find_last_reads();
        draw.last_read = last_read_;
        const driver::Program& variant = program_for(draw.call.topology);
        if (const Interface* vertex_stage = variant.pipeline().interface(Stage::Vertex))
            draw.attributes =
                rectangle ? rectangle_attributes(command, *vertex_stage) : attributes_.for_arrays(*vertex_stage);
        variants_.device.draw(variant, bindings_, draw, *draw_framebuffer_);
        has_drawn_ = true;
    }

    std::vector<driver::VertexAttribute> rectangle_attributes(const Command& command, const Interface& vertex_stage) {
        const size_t first = command.has(form::instanced) ? 1 : 0;
        auto position = std::bit_cast<std::array<float, 4>>(command.floats(first));
        for (size_t i = 0; i < 4 && command.has(form::ortho); ++i)
            position[i] = 2 * (position[i] / float(i % 2 == 0 ? file_.width : file_.height)) - (i < 2 ? 1 : 0);
        if (!command.has(form::textured))
            return attributes_.for_rectangle(vertex_stage, position, std::nullopt);
        return attributes_.for_rectangle(vertex_stage, position,
                                         std::bit_cast<std::array<float, 4>>(command.floats(4)));
    }

    // Shaders can read a texture that is drawn to, so a test that binds one is left out.
    void find_last_reads() {
        if (has(Verb::FbTextures) || has(Verb::FbSlice))
            return;
        const uint32_t columns = divide_up(file_.width, 2);
        last_read_.assign(size_t{columns} * divide_up(file_.height, 2), 0);
        for (uint32_t time = 0; time < commands_.size(); ++time) {
            if (!probes_pixels(commands_[time]))
                continue;
            PixelRect rect;
            try {
                rect = probed_pixels(commands_[time], file_.width, file_.height);
            } catch (const Error&) {
                return; // the run ends at that probe, which reports it
            }
            for (uint32_t row = rect.y / 2; 2 * row < rect.y + rect.height; ++row)
                std::fill_n(&last_read_[row * columns + rect.x / 2], divide_up(rect.x + rect.width, 2) - rect.x / 2,
                            time);
        }
    }

    std::span<const uint8_t> probed_bytes(const Command& command) {
        return bindings_.buffer_bytes(ResourceKind::StorageBuffer, command.whole(0), command.whole(1),
                                      4 * command.values.size());
    }

    void record(const Command& command) {
        std::vector<uint32_t>& words = result_.recorded;
        if (command.verb == Verb::ProbeSsbo) {
            words.resize(words.size() + command.values.size());
            std::memcpy(&words[words.size() - command.values.size()], probed_bytes(command).data(),
                        4 * command.values.size());
            return;
        }
        const driver::Surface surface = driver::surface_of(memory(), read_framebuffer_->colors[0]);
        const PixelRect rect = probed_pixels(command, read_framebuffer_->width, read_framebuffer_->height);
        const runtime::Texel texel = surface.format.decode(surface.texel(rect.x, rect.y));
        words.insert(words.end(), texel.begin(), texel.end());
    }

    std::string probe(const Command& command) {
        if (probes_pixels(command))
            return probe_pixels(command, memory(), *read_framebuffer_, tolerance_);
        if (command.verb == Verb::ProbeSsbo)
            return probe_words(command.type, probed_bytes(command), command.words[0], command.values, tolerance_);
        TEPUI_CHECK(command.verb == Verb::ProbeAtomicCounter);
        const size_t first = command.has(form::buffer) ? 1 : 0;
        const auto bytes = bindings_.buffer_bytes(ResourceKind::AtomicCounterBuffer, first == 0 ? 0 : command.whole(0),
                                                  uint64_t{4} * command.whole(first), 4);
        return probe_words({BaseType::Uint}, bytes, command.words[0], std::array{command.whole(first + 1)}, tolerance_);
    }

    const File& file_;
    std::span<const Command> commands_;
    Variants& variants_;
    bool short_cuts_;
    uint32_t now_ = 0;
    bool record_ = false;
    bool has_drawn_ = false;
    RunResult result_;

    GlBindings bindings_;
    Attributes attributes_;
    VariantKey key_{.clamp_vertex_color = true};
    driver::RasterState raster_;
    bool program_point_size_ = false, depth_test_ = false;
    runtime::Compare depth_compare_ = runtime::Compare::Less;
    std::array<float, 4> tolerance_{0.01F, 0.01F, 0.01F, 0.01F};
    std::optional<runtime::Texel> clear_color_;
    std::optional<float> clear_depth_;

    std::vector<uint32_t> last_read_;
    driver::Framebuffer window_;
    std::deque<driver::Framebuffer> framebuffers_;
    const driver::Framebuffer* draw_framebuffer_ = nullptr;
    const driver::Framebuffer* read_framebuffer_ = nullptr;
};

} // namespace

RunResult run(const File& file, const RunOptions& options) {
    RunResult result;
    try {
        check_requirements(file);
        const std::vector<Command> commands = parse_commands(file);
        Variants variants(file, options);
        const bool short_cuts = !options.shade_all && !options.keep_image;
        Runner runner(file, commands, variants, short_cuts);
        result = runner.run(options.keep_image, options.record);
        // The short cuts leave holes in the picture.
        if (result.outcome == Outcome::Fail && short_cuts && runner.has_drawn())
            result.rgba8 = Runner(file, commands, variants, false).run(true).rgba8;
    } catch (const Error& error) {
        record_failure(error.in_file(file.path), result);
    }
    return result;
}

RunResult run(const std::string& path, const RunOptions& options) {
    RunResult result;
    try {
        result = run(read(path), options);
    } catch (const Error& error) {
        record_failure(error, result);
    }
    return result;
}

} // namespace tepui::shader_test
