#include "freedreno/ir3/context.h"

namespace tepui::ir3 {
namespace {

// Ranges leave this many words, so the driver parameters always fit, and most literals do.
constexpr uint32_t words_kept_for_singles = 64;

uint64_t key_of(ConstWord word) {
    return uint64_t(word.kind) << 32 | word.value;
}

// Fragment shaders run in double waves, as in Mesa. So does a workgroup that single waves could not hold, or whose
// subgroups they could not.
bool runs_in_double_waves(const Context& context) {
    if (context.stage() != Stage::Compute)
        return context.stage() == Stage::Fragment;
    nir::OpSet subgroup_ops = nir::ops_with(nir::trait::subgroup);
    subgroup_ops.add(nir::Op::load_subgroup_invocation);
    const auto is_subgroup_barrier = [](const nir::Instr& instr) {
        return instr.op == nir::Op::control_barrier && instr.scope() == nir::Scope::Subgroup;
    };
    const bool has_wide_subgroups =
        std::min(context.conventions.subgroup_lanes, context.invocations()) > adreno::single_wave_lanes &&
        (context.shader.ops.has_any(subgroup_ops) || std::ranges::any_of(context.shader.instrs, is_subgroup_barrier));
    return context.conventions.needs_double_waves || has_wide_subgroups ||
           context.invocations() > context.core.max_waves * adreno::single_wave_lanes;
}

} // namespace

ConstFile::ConstFile(ShaderLaunch& launch, const Conventions& conventions)
    : copies(conventions.reserved_copies), launch_(launch), limit_(4 * conventions.const_vec4s),
      most_literals_(conventions.most_literals) {
    launch.first_const_word = 4 * conventions.reserved_vec4s;
}

void ConstFile::share(const ConstFile& finished) {
    is_shared_ = true;
    copies = finished.copies;
    preamble_ = finished.preamble_;
    placed_ = finished.placed_;
}

uint32_t ConstFile::room(uint32_t alignment) const {
    const auto taken = uint32_t(align_up(launch_.first_const_word, alignment) + launch_.const_words.size());
    return (limit_ - std::min(limit_, taken + words_kept_for_singles)) / alignment * alignment;
}

uint32_t ConstFile::take_range(uint32_t words, uint32_t alignment) {
    TEPUI_CHECK(!is_shared_ && words <= room(alignment));
    const uint32_t first = align_up(launch_.first_const_word, alignment);
    launch_.first_const_word = first + align_up(words, alignment);
    return first;
}

ConstRange ConstFile::take_for_preamble(uint32_t words) {
    if (!is_shared_)
        preamble_ = {take_range(words, 4), align_up(words, 4)};
    return preamble_;
}

std::optional<uint32_t> ConstFile::place(ConstWord word) {
    if (const auto found = placed_.find(key_of(word)); found != placed_.end())
        return launch_.first_const_word + found->second;
    if (is_shared_ || used_words() >= limit_ || launch_.const_words.size() >= most_literals_)
        return std::nullopt;
    placed_[key_of(word)] = uint32_t(launch_.const_words.size());
    launch_.const_words.push_back(word);
    return used_words() - 1;
}

Context::Context(const Settings& settings, const Conventions& settled, nir::Shader& code)
    : Settings(settings), conventions(settled), shader(code), tuning(tuning_for(core, code.stage())),
      consts(launch, settled) {
    launch.wave_lanes = runs_in_double_waves(*this) ? adreno::double_wave_lanes : adreno::single_wave_lanes;
    launch.vertex_stride = conventions.vertex_stride;
}

} // namespace tepui::ir3
