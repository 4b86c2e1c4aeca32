#include "freedreno/ir3/statistics.h"

#include "freedreno/ir3/occupancy.h"
#include "freedreno/isa/assembly.h"
#include "freedreno/isa/counts.h"
#include "util/text.h"

namespace tepui::ir3 {
namespace {

void describe_bindings(std::string& out, const char* direction, const std::vector<RegisterBinding>& bindings) {
    constexpr const char* names[] = {"location",           "vertex_id",
                                     "instance_id",        "primitive_id",
                                     "geometry_header",    "vertex_flags",
                                     "ij_perspective",     "ij_linear",
                                     "frag_coord",         "front_facing",
                                     "sample_id",          "sample_mask",
                                     "local_id",           "ij_perspective_centroid",
                                     "ij_linear_centroid", "ij_perspective_sample",
                                     "ij_linear_sample",   "instance_in_draw",
                                     "view_index",         "control_header",
                                     "patch_in_batch",     "tess_coord"};
    for (const RegisterBinding& binding : bindings) {
        append_format(out, "; {} {}, mask 0x{:x}: {}", direction,
                      adreno::register_name(binding.first_register, binding.half), binding.mask,
                      names[unsigned(binding.semantic)]);
        out += binding.semantic == Semantic::Location ? fmt::format(" {}\n", binding.location) : "\n";
    }
}

} // namespace

void count_statistics(CompiledShader& shader, const Listing& listing, const Context& context) {
    constexpr const char* stage_labels[] = {"VERT", "GEOM", "FRAG", "COMPUTE", "TCS", "TES"};
    const ShaderLaunch& launch = context.launch;
    const adreno::Counts counts = adreno::count_program(listing.code, context.is_wide());
    Statistics& statistics = shader.statistics;
    statistics.instructions = counts.instructions;
    statistics.occupancy = resident_waves(context);
    statistics.scratch_bytes = launch.private_bytes;
    statistics.counters = {{"nops", counts.nops},
                           {"preamble_instructions", counts.preamble},
                           {"full_registers", launch.full_registers},
                           {"const_vec4s", launch.const_vec4s},
                           {"ss_stalls", counts.ss_stalls},
                           {"sy_stalls", counts.sy_stalls},
                           {"prefetches", uint32_t(launch.prefetches.size())}};
    if (!context.options.shader_db_line)
        return;

    // The line that Mesa's shader-db scripts read. Half registers are merged with the full ones, so none are reported.
    std::string& line = statistics.shader_db_line;
    line = fmt::format(
        "{} shader: {} inst, {} nops, {} non-nops, {} mov, {} cov, {} dwords, {} last-baryf, {} last-helper, "
        "0 half, {} full, {} constlen, ",
        shader.binning ? "BVERT" : stage_labels[unsigned(shader.stage)], counts.instructions, counts.nops,
        counts.instructions - counts.nops, counts.moves, counts.conversions, shader.code.size() / 4,
        counts.last_varying, counts.last_helper, launch.full_registers, launch.const_vec4s);
    for (unsigned category = 0; category < 8; ++category)
        append_format(line, "{} cat{}, ", counts.by_category[category], category);
    append_format(line,
                  "{} stp, {} ldp, {} sstall, {} (ss), {} systall, {} (sy), {} waves, {} loops, {} preamble inst, {} "
                  "early-preamble",
                  counts.private_stores, counts.private_loads, counts.ss_stalls, counts.ss_flags, counts.sy_stalls,
                  counts.sy_flags, statistics.occupancy, statistics.loops, counts.preamble, int{launch.early_preamble});
}

std::string describe_shader(const Listing& listing, const ShaderLaunch& launch) {
    constexpr const char* const_names[] = {
        "",        "num_workgroups", "base_workgroup", "base_vertex", "base_instance",
        "draw_id", "tess_factors",   "tess_parameters"};
    std::string out;
    describe_bindings(out, "in", launch.inputs);
    describe_bindings(out, "out", launch.outputs);
    if (launch.early_preamble)
        out += "; early preamble\n";
    for (const TexturePrefetch& prefetch : launch.prefetches)
        append_format(out, "; prefetch {}, mask 0x{:x}: s#{}, t#{} at varying {}\n",
                      adreno::register_name(prefetch.first_register, prefetch.half), prefetch.mask, prefetch.sampler,
                      prefetch.texture, prefetch.varying);
    for (const ConstUpload& upload : launch.uploads)
        append_format(out, "; c{}.x: {} words of buffer {}[{}], from byte {}\n", upload.first_const / 4, upload.words,
                      upload.row, upload.element, 4 * upload.first_word);
    uint32_t number = launch.first_const_word;
    for (const ConstWord& word : launch.const_words) {
        append_format(out, "; c{}.{:c}: ", number / 4, "xyzw"[number % 4]);
        out += word.kind == ConstKind::Immediate
                   ? fmt::format("0x{:08x}\n", word.value)
                   : fmt::format("{}[{}]\n", const_names[unsigned(word.kind)], word.value);
        ++number;
    }
    return out + adreno::disassemble(listing.code);
}

} // namespace tepui::ir3
