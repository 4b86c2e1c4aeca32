// Runs the commands in order, with the state and the meanings of piglit's shader_runner.
//
// The program is compiled when a command first needs it, once for each variant.
#include "tools/shader_test/run.h"

#include <algorithm>
#include <cstring>

#include "tools/shader_test/draws.h"
#include "tools/shader_test/probes.h"
#include "tools/shader_test/queries.h"
#include "util/text.h"

namespace tepui::shader_test {

namespace {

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
        : file_(file), commands_(commands), variants_(variants), bindings_(file, variants.device.memory),
          framebuffers_(file, variants.device.memory, bindings_.textures),
          draws_(file, variants, bindings_, framebuffers_) {
        if (short_cuts)
            draws_.allow_short_cuts(commands);
    }

    RunResult run(bool keep_image, bool record = false) {
        record_ = record;
        try {
            for (; now_ < commands_.size(); ++now_)
                run_command(commands_[now_]);
            if (variants_.empty() && !has(Verb::LinkError))
                draws_.program();
        } catch (const Error& error) {
            const Place here{file_.path, now_ < commands_.size() ? commands_[now_].line : 0};
            note_failure(error.place().file.empty() ? Error(error.kind(), error.what(), here) : error);
        }
        if (keep_image && result_.rgba8.empty())
            framebuffers_.capture(result_);
        return std::move(result_);
    }

    bool has_drawn() const { return draws_.has_drawn(); }

private:
    bool has(Verb verb) const {
        return std::any_of(commands_.begin(), commands_.end(),
                           [&](const Command& command) { return command.verb == verb; });
    }

    void note_failure(const Error& error) {
        if (result_.outcome == Outcome::Pass && !variants_.empty())
            framebuffers_.capture(result_);
        record_failure(error, result_);
    }

    void run_command(const Command& command) {
        if (command.verb == Verb::ProgramBinary) {
            draws_.program();
            variants_.reload_from_binaries();
        }
        switch (command.verb) {
        case Verb::Uniform:
        case Verb::UniformHandle: return set_uniform(command);
        case Verb::Subuniform: return set_subroutine(command);
        case Verb::LinkSuccess: draws_.program(); return;
        case Verb::LinkError: return expect_link_error();
        case Verb::Tolerance: std::copy_n(command.numbers.begin(), 4, tolerance_.begin()); return;
        case Verb::Nothing: return;
        default: break;
        }
        const driver::Framebuffer& target = framebuffers_.for_drawing();
        if (draws_.run(command, now_) || bindings_.run_buffer_command(command) || bindings_.textures.run(command) ||
            bindings_.uniforms.run(command) || bindings_.uniforms.built_ins.run(command, target.width, target.height) ||
            framebuffers_.run(command))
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

    const ActiveResources& resources() {
        if (!resources_)
            resources_.emplace(file_, variants_.linked().modules);
        return *resources_;
    }

    // An unused uniform is in no interface, so a misspelt one shows only by its absence from the sources.
    void require_mention(const std::string& name) const {
        if (!file_.mentions(name.substr(0, name.find_first_of(".["))))
            fail(ErrorKind::InvalidInput, "no shader has a uniform named '{}'", name);
    }

    void set_uniform(const Command& command) {
        Uniforms& uniforms = bindings_.uniforms;
        std::string name = command.words[0];
        if (const std::optional<int64_t> location = parse_integer(name))
            name = resources().uniform_at(*location, uniforms.active_stage());
        else if (file_.uses_spirv)
            return uniforms.set_in_block(command);
        else
            require_mention(name);
        if (command.verb == Verb::UniformHandle)
            uniforms.set_words(name, {BaseType::Uint, 2}, std::array{command.whole(0), 0U});
        else
            uniforms.set(name, command);
    }

    void set_subroutine(const Command& command) {
        const Stage stage = parse_shader_type(command.words[0]);
        require_mention(command.words[1]);
        const std::vector<std::string>& functions = variants_.linked().subroutines[unsigned(stage)];
        const auto found = std::find(functions.begin(), functions.end(), command.words[2]);
        if (found == functions.end())
            fail(ErrorKind::InvalidInput, "the {} shader has no subroutine '{}'", stage_name(stage), command.words[2]);
        bindings_.uniforms.set_words(glsl::subroutine_uniform(stage, command.words[1]), {BaseType::Uint},
                                     std::array{uint32_t(found - functions.begin())});
    }

    void expect_link_error() {
        try {
            draws_.program();
        } catch (const Error& error) {
            if (error.kind() == ErrorKind::InvalidInput)
                return;
            throw;
        }
        fail(ErrorKind::Fault, "the program links, and an error was expected");
    }

    std::span<const uint8_t> storage_bytes(const Command& command) {
        return bindings_.buffer_bytes(BufferKind::Storage, command.whole(0), command.whole(1),
                                      4 * command.values.size());
    }

    void record(const Command& command) {
        std::vector<uint32_t>& words = result_.recorded;
        if (command.verb == Verb::ProbeSsbo) {
            words.resize(words.size() + command.values.size());
            std::memcpy(&words[words.size() - command.values.size()], storage_bytes(command).data(),
                        4 * command.values.size());
            return;
        }
        const driver::Surface surface = framebuffers_.probed(command);
        const PixelRect rect = probed_pixels(command, surface.width, surface.height);
        const runtime::Texel texel = surface.format.decode(surface.texel(rect.x, rect.y));
        words.insert(words.end(), texel.begin(), texel.end());
    }

    // With a buffer's binding the counter is named by its offset, and otherwise by its index.
    std::string probe_counter(const Command& command) {
        const bool by_offset = command.has(form::buffer);
        const auto bytes = bindings_.buffer_bytes(BufferKind::AtomicCounters, by_offset ? command.whole(0) : 0,
                                                  by_offset ? command.whole(1) : uint64_t{4} * command.whole(0), 4);
        return probe_words({BaseType::Uint}, bytes, command.words[0], std::array{command.whole(by_offset ? 2 : 1)},
                           tolerance_);
    }

    std::string probe_feedback(const Command& command) {
        const uint64_t size = 4 * command.values.size();
        const auto bytes =
            bindings_.buffer_bytes(BufferKind::Feedback, command.whole(0), size * command.whole(1), size);
        return probe_words(command.type, bytes, "~=", command.values, tolerance_);
    }

    std::string probe(const Command& command) {
        if (probes_pixels(command))
            return probe_pixels(command, framebuffers_.probed(command), tolerance_);
        switch (command.verb) {
        case Verb::ProbeSsbo:
            return probe_words(command.type, storage_bytes(command), command.words[0], command.values, tolerance_);
        case Verb::ProbeAtomicCounter: return probe_counter(command);
        case Verb::ProbeXfb: return probe_feedback(command);
        case Verb::VerifyQuery: return verify_counts(command, draws_.counts());
        default:
            draws_.program(); // OpenGL answers only for a program that links
            return verify_resources(command, resources(), bindings_.uniforms.block().binding);
        }
    }

    using BufferKind = GlBindings::BufferKind;

    const File& file_;
    std::span<const Command> commands_;
    Variants& variants_;
    uint32_t now_ = 0;
    bool record_ = false;
    RunResult result_;

    GlBindings bindings_;
    Framebuffers framebuffers_;
    Draws draws_;
    std::optional<ActiveResources> resources_;
    std::array<float, 4> tolerance_{0.01F, 0.01F, 0.01F, 0.01F};
};

} // namespace

RunResult run(const File& file, const RunOptions& options) {
    RunResult result;
    try {
        check_requirements(file, options.target);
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
