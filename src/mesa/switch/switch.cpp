#include "mesa/switch/switch.h"

#include <array>
#include <bit>
#include <cstdlib>
#include <ctime>
#include <strings.h>

#include "api/stress.h"
#include "util/error.h"
#include "util/events.h"
#include "util/shader_log.h"

#include "nir.h"
#include "util/log.h"
#include "util/u_debug.h"

namespace tepui::mesa {
namespace {

const char* chosen_compiler() {
    const char* name = std::getenv("TEPUI_COMPILER");
    return name == nullptr || *name == '\0' ? "tepui" : name;
}

// The thread's own time, so that other work on the machine does not count.
uint64_t thread_nanoseconds() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return uint64_t(now.tv_sec) * 1'000'000'000 + uint64_t(now.tv_nsec);
}

CompileOptions read_options() {
    if (strcasecmp(chosen_compiler(), "tepui") != 0)
        fail(ErrorKind::Usage, "TEPUI_COMPILER is '{}', but the compilers are tepui and mesa", chosen_compiler());
    CompileOptions options;
    if (const char* modes = std::getenv("TEPUI_STRESS"))
        options.stress = parse_stress_modes(modes);
    options.validate = debug_get_bool_option("TEPUI_VALIDATE", false);
    return options;
}

void append_code(shader_log::Kind kind, const shader_info& info, const FinishedCode& code) {
    shader_log::Record record(kind);
    record.number(info.stage).number(uint64_t{code.is_binning}).number(uint64_t{info.internal});
    record.number(code.occupancy).text(code.unit).text(info.name == nullptr ? "" : info.name);
    record.bytes(info.source_blake3, sizeof(info.source_blake3)).bytes(code.bytes.data(), code.bytes.size()).append();
}

} // namespace

const CompileOptions& chosen_options() {
    static const CompileOptions options = read_options();
    return options;
}

void count_compile(uint64_t beginning, bool is_tepui) {
    events::record(events::compile_ns, thread_nanoseconds() - beginning);
    events::record(is_tepui ? events::tepui_shaders : events::mesa_shaders, 1);
}

void log_code(const nir_shader& source, const FinishedCode& code) {
    append_code(shader_log::Kind::Code, source.info, code);
}

void log_failure(const char* stage, const std::exception& error) noexcept {
    mesa_log(MESA_LOG_ERROR, "tepui", "cannot compile a %s shader: %s", stage, error.what());
}

} // namespace tepui::mesa

bool tepui_is_selected() {
    static const bool is_selected = strcasecmp(tepui::mesa::chosen_compiler(), "mesa") != 0;
    return is_selected;
}

uint64_t tepui_cache_bits() {
    if (!tepui_is_selected())
        return 0;
    uint64_t bits = 1;
    try {
        for (const bool mode :
             std::bit_cast<std::array<bool, sizeof(tepui::Stress)>>(tepui::mesa::chosen_options().stress))
            bits = bits << 1 | uint64_t{mode};
    } catch (const tepui::Error&) {
        // Each compile will report this. No valid choice has these bits, so none is answered from the cache.
    }
    return bits << 32;
}

uint64_t tepui_compile_begins() {
    return tepui::mesa::thread_nanoseconds();
}

void tepui_compile_ends(uint64_t beginning) {
    tepui::mesa::count_compile(beginning, tepui_is_selected());
}

void tepui_log_translation(const nir_shader* shader, const uint32_t* words, uint64_t word_count) {
    using namespace tepui;
    if (shader_log::is_kept())
        mesa::append_code(shader_log::Kind::Translation, shader->info, {std::as_bytes(std::span(words, word_count))});
}
