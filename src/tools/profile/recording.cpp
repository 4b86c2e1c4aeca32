// Follows each cycle back to a source. The GPU names code by its hash. The driver has logged that code, and NIR's hash
// of its GLSL; or it compiled it while the same thread was creating a Vulkan pipeline. Under zink both steps apply: the
// pipeline's SPIR-V is zink's translation of some GLSL.
#include "tools/profile/recording.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>
#include <unordered_map>

#include "util/code_hash.h"
#include "util/shader_log.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

// Reads the fields of a record, or the records of a log. What a full disk has cut short reads as empty.
class LogFields {
public:
    explicit LogFields(std::string_view bytes) : rest_(bytes) {}

    bool empty() const { return rest_.empty(); }
    std::string_view text() {
        const uint64_t size = take_number(rest_);
        const std::string_view field = size <= rest_.size() ? rest_.substr(0, size) : std::string_view();
        rest_.remove_prefix(std::min<uint64_t>(size, rest_.size()));
        return field;
    }
    uint64_t number() {
        std::string_view field = text();
        return take_number(field);
    }
    static uint64_t take_number(std::string_view& bytes) {
        uint64_t value = 0;
        bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&value), sizeof(value)));
        return value;
    }

private:
    std::string_view rest_;
};

struct LoggedCode {
    uint64_t stage, binning, is_internal, occupancy;
    std::string_view unit, name, source_hash, code;

    explicit LoggedCode(LogFields& in)
        : stage(in.number()), binning(in.number()), is_internal(in.number()), occupancy(in.number()), unit(in.text()),
          name(in.text()), source_hash(in.text()), code(in.text()) {}
};

class LogReader {
public:
    LogReader(Recording& recording, std::vector<GlLink> links) : recording_(recording), links_(std::move(links)) {
        for (size_t i = 0; i < links_.size(); ++i) {
            linked_programs_.push_back(intern(links_[i].program));
            for (const Stage stage : numbered_stages)
                if (links_[i].program.has(stage))
                    links_by_source_[{unsigned(stage), links_[i].program.source_hash(stage)}].push_back(i);
        }
    }

    void read(std::string_view log) {
        for_each_record(log, [&](shader_log::Kind kind, LogFields& in) {
            while (kind == shader_log::Kind::Work && !in.empty()) {
                compiles_[in.number()];
                in.number();
                in.number();
            }
        });
        for_each_record(log, [&](shader_log::Kind kind, LogFields& in) {
            switch (kind) {
            case shader_log::Kind::Pipeline: return begin_pipeline(in);
            case shader_log::Kind::PipelineEnd: return void(creating_.erase(thread_));
            case shader_log::Kind::Code: return add_code(LoggedCode(in));
            case shader_log::Kind::Translation: return add_translation(LoggedCode(in));
            case shader_log::Kind::Work: return add_work(in);
            }
        });
        for (const auto& [owner, variants] : runs_)
            add_shader(owner, variants);
        std::ranges::stable_sort(recording_.shaders, std::greater(), &ShaderRuns::cycles);
    }

private:
    struct Compile {
        CodeOwner owner;
        VariantRuns figures;
    };

    void for_each_record(std::string_view log, const std::function<void(shader_log::Kind, LogFields&)>& visit) {
        for (LogFields records(log); !records.empty();) {
            LogFields in(records.text());
            const auto kind = shader_log::Kind(in.number());
            thread_ = in.number();
            time_ = in.number();
            visit(kind, in);
        }
    }

    size_t intern(AppProgram program) {
        std::vector<AppProgram>& programs = recording_.programs;
        const auto [entry, is_new] = program_numbers_.try_emplace(program.shaders, programs.size());
        if (is_new) {
            program.name = program.is_spirv ? fmt::format("pipeline-{:03}", ++pipelines_)
                                            : fmt::format("program-{:03}", programs.size() + 1);
            programs.push_back(std::move(program));
        }
        return entry->second;
    }

    void begin_pipeline(LogFields& in) {
        std::unordered_map<Stage, CodeOwner>& owners = creating_[thread_] = {};
        AppProgram program{.is_spirv = true};
        while (!in.empty()) {
            const Stage stage = numbered_stages[in.number() % std::size(numbered_stages)];
            const std::string_view entry = in.text();
            std::map<uint64_t, uint64_t> constants;
            for (std::string_view pairs = in.text(); !pairs.empty();) {
                uint64_t& value = constants[LogFields::take_number(pairs)];
                value = LogFields::take_number(pairs);
            }
            const std::string_view module = in.text();
            if (const auto translated = translations_.find(module); translated != translations_.end()) {
                owners[stage] = translated->second;
                continue;
            }
            try {
                program.shaders.push_back({stage, specialize_module(module, stage, entry, constants)});
            } catch (const Error&) {
                program.shaders.push_back({stage, std::string(module)}); // whoever reads it will say what is wrong
            }
        }
        std::sort(program.shaders.begin(), program.shaders.end());
        // What zink adds to its translations is its own.
        if (program.shaders.empty() || !owners.empty())
            return;
        const size_t number = intern(program);
        for (const AppShader& shader : program.shaders)
            owners[shader.stage] = {.program = number, .stage = shader.stage};
    }

    // Several programs may have the shader. NIR's name has the number of the right one, but every context has its own
    // numbers, so of those it is the one that was linked last.
    std::optional<size_t> find_gl_program(Stage stage, const LoggedCode& code) const {
        const auto found = links_by_source_.find({unsigned(stage), std::string(code.source_hash)});
        if (found == links_by_source_.end())
            return std::nullopt;
        return linked_programs_[std::ranges::max(found->second, {}, [&](size_t i) {
            return std::tuple(links_[i].time <= time_, code.name == fmt::format("GLSL{}", links_[i].number), i);
        })];
    }

    CodeOwner find_owner(const LoggedCode& code) const {
        if (code.stage >= std::size(numbered_stages))
            return {.title = "A mesh, task or ray-tracing shader", .is_drivers = code.is_internal != 0};
        const Stage stage = numbered_stages[code.stage];
        // A driver may add shaders of its own to a pipeline. What stands for a compute shader may be called internal.
        if (const auto pipeline = creating_.find(thread_); pipeline != creating_.end() &&
                                                           pipeline->second.contains(stage) &&
                                                           (code.is_internal == 0 || stage == Stage::Compute))
            return pipeline->second.at(stage);
        if (const std::optional<size_t> program = find_gl_program(stage, code))
            return {.program = program, .stage = stage};
        // Assembly programs and OpenGL's SPIR-V are the application's too, but Mesa does not write them down.
        const bool is_apps = std::ranges::any_of(std::array{"ARB", "ATIFS", "GLSL", "SPIRV"},
                                                 [&](const char* prefix) { return code.name.starts_with(prefix); });
        return {.title = std::string(code.name), .is_drivers = !is_apps, .stage = stage};
    }

    void add_translation(const LoggedCode& code) { translations_[code.code] = find_owner(code); }

    void add_code(const LoggedCode& code) {
        Compile compile{find_owner(code), {.occupancy = code.occupancy, .unit = std::string(code.unit)}};
        compile.owner.binning = code.binning != 0;
        uint64_t hash = empty_code_hash;
        for (size_t i = 0; i < code.code.size(); ++i) {
            hash = extend_code_hash(hash, code.code[i]);
            if (const auto ran = i % 4 == 3 ? compiles_.find(hash) : compiles_.end(); ran != compiles_.end())
                ran->second.push_back(compile);
        }
    }

    // Code that several shaders share goes to the one compiled last, since a program mostly compiles what it is about
    // to use.
    void add_work(LogFields& in) {
        while (!in.empty()) {
            const uint64_t hash = in.number();
            const std::vector<Compile>& compiles = compiles_[hash];
            const Compile compile = compiles.empty()
                                        ? Compile{{.title = "prologs, epilogs and prebuilt code", .is_drivers = true}}
                                        : compiles.back();
            VariantRuns& runs = runs_[compile.owner].try_emplace(hash, compile.figures).first->second;
            runs.launches += in.number();
            runs.cycles += in.number();
        }
    }

    void add_shader(const CodeOwner& owner, const std::map<uint64_t, VariantRuns>& variants) {
        ShaderRuns& shader = recording_.shaders.emplace_back(ShaderRuns{owner});
        const auto source_of = [&](const CodeOwner& of) {
            std::vector<AppShader> shaders =
                of.program ? recording_.programs[*of.program].shaders : decltype(shaders)();
            std::erase_if(shaders, [&](const AppShader& other) { return other.stage != of.stage; });
            return shaders;
        };
        const std::vector<AppShader> own = source_of(owner);
        std::set<size_t> twins;
        for (const auto& [hash, runs] : variants) {
            shader.launches += runs.launches;
            shader.cycles += runs.cycles;
            shader.variants.push_back(runs);
            for (const Compile& other : compiles_[hash])
                if (other.owner.program && other.owner.program != owner.program && source_of(other.owner) != own)
                    twins.insert(*other.owner.program);
        }
        shader.twins.assign(twins.begin(), twins.end());
        std::ranges::stable_sort(shader.variants, std::greater(), &VariantRuns::cycles);
        recording_.cycles += shader.cycles;
    }

    Recording& recording_;
    std::vector<GlLink> links_;
    std::vector<size_t> linked_programs_; // for each link
    std::map<std::pair<unsigned, std::string>, std::vector<size_t>> links_by_source_; // and by stage
    std::map<std::vector<AppShader>, size_t> program_numbers_;
    unsigned pipelines_ = 0;

    uint64_t thread_ = 0, time_ = 0; // of the record that is being read
    std::map<uint64_t, std::unordered_map<Stage, CodeOwner>> creating_; // by thread, the shaders of its pipeline
    std::unordered_map<std::string_view, CodeOwner> translations_; // by zink's SPIR-V
    std::unordered_map<uint64_t, std::vector<Compile>> compiles_; // so far, by the hash of any code that ever runs
    std::map<CodeOwner, std::map<uint64_t, VariantRuns>> runs_;
};

} // namespace

Recording::Recording(const std::string& log_file, const std::string& gl_folder) {
    // A long run's log may be past the limit of read_file().
    std::string log(std::filesystem::file_size(log_file), '\0');
    std::ifstream(log_file, std::ios::binary).read(log.data(), std::streamsize(log.size()));
    LogReader(*this, read_gl_links(gl_folder)).read(log);
}

} // namespace tepui::tools
