// The frame of a program: its arguments, the lanes of merged stages, inputs and exports, and the jump to a part that
// was compiled apart.
//
// Of two merged stages, each runs in as many of a wave's lanes as a byte of merged_wave_info says, and the second reads
// what the first has left in LDS. RADV has made an NGG geometry shader choose its own lanes. If a patch has as many
// vertices before the control shader as after it, a lane runs both stages and keeps its own inputs in registers.
#include "ac_nir.h"
#include "mesa/radv/importer.h"
#include "util/bits.h"

namespace tepui::mesa {
namespace {

// The most workgroups along an axis is 2^32 - 1 for x.
constexpr uint32_t most_workgroups_in_y_or_z = 65535;

// Float controls that folding, and rules such as x * 1 = x, would not honour.
constexpr unsigned strict_controls = FLOAT_CONTROLS_ROUNDING_MODE_RTZ_FP16 | FLOAT_CONTROLS_ROUNDING_MODE_RTZ_FP32 |
                                     FLOAT_CONTROLS_ROUNDING_MODE_RTZ_FP64 | FLOAT_CONTROLS_DENORM_FLUSH_TO_ZERO_FP16 |
                                     FLOAT_CONTROLS_DENORM_FLUSH_TO_ZERO_FP32 |
                                     FLOAT_CONTROLS_DENORM_FLUSH_TO_ZERO_FP64;

bool is_ngg_geometry(const RadvRequest& request) {
    return request.info.hw_stage == AC_HW_NEXT_GEN_GEOMETRY_SHADER && request.last_stage() == MESA_SHADER_GEOMETRY;
}

uint32_t output_word(const nir_intrinsic_instr& intrinsic) {
    const nir_src& offset = *nir_get_io_offset_src(const_cast<nir_intrinsic_instr*>(&intrinsic));
    if (!nir_src_is_const(offset))
        fail(ErrorKind::Unsupported, "tepui does not take {} at a run-time offset",
             nir_intrinsic_infos[intrinsic.intrinsic].name);
    const nir_io_semantics semantics = nir_intrinsic_io_semantics(&intrinsic);
    return 4 * (semantics.location + semantics.dual_source_blend_index + uint32_t(nir_src_as_uint(offset))) +
           nir_intrinsic_component(&intrinsic);
}

template <typename Visit>
void for_each_argument_in_loops(const nir_shader& shader, Visit visit) {
    nir_foreach_block(block, nir_shader_get_entrypoint(&shader)) {
        // Only a loop's own blocks dominate the code after it.
        if (block->cf_node.parent->type != nir_cf_node_loop)
            continue;
        nir_foreach_instr(instr, block) {
            if (instr->type == nir_instr_type_intrinsic &&
                nir_instr_as_intrinsic(instr)->intrinsic == nir_intrinsic_load_scalar_arg_amd)
                visit(*nir_instr_as_intrinsic(instr));
        }
    }
}

} // namespace

RadvImporter::RadvImporter(const RadvRequest& request, const nir::Tuning& tuning)
    : Importer(*request.shaders[0], tuning,
               {.zeroes_shared_memory = false, .has_wide_atomics = true, .takes_handles = true}),
      request_(request) {
    nir::Form& form = shader().form;
    for (const nir_shader* stage : request.shaders) {
        form.keeps_denormals |= nir_is_denorm_preserve(stage->info.float_controls_execution_mode, 32);
        form.strict_floats |= (stage->info.float_controls_execution_mode & strict_controls) != 0 ||
                              float_mode_of(*stage) != float_mode_of(*request.shaders[0]);
    }
}

std::vector<nir::Value> RadvImporter::words_of(const nir_def& def) {
    std::vector<Value> parts;
    for (unsigned i = 0; i < def.num_components; ++i) {
        const Value part = channel(def, i);
        parts.push_back(def.bit_size >= 32 ? part : def.bit_size == 1 ? b.b2i(part) : b.u2u(part, 32));
    }
    return def.bit_size == 64 ? reinterpret(parts, 32) : parts;
}

void RadvImporter::define_from_words(const nir_def& def, nir::Values words) {
    if (def.bit_size >= 32)
        return def.bit_size == 32 ? define(def, words) : define(def, reinterpret(words, 64));
    std::vector<Value> parts;
    for (const Value word : words)
        parts.push_back(def.bit_size == 1 ? b.ine(word, b.u32(0)) : b.u2u(word, def.bit_size));
    define(def, parts);
}

// An aligned pair of SGPRs is read as one value, so that loads through it are known to share their base.
std::vector<nir::Value> RadvImporter::read_argument(unsigned index, uint32_t maximum) {
    const auto& argument = request_.args.args[index];
    const bool is_scalar = argument.file == AC_ARG_SGPR;
    // A pixel input that RADV has not enabled can only be read by code that never runs.
    if (argument.skip)
        return std::vector(argument.size, b.undef(1, 32));
    if (is_scalar && argument.size == 2 && argument.offset % 2 == 0)
        return reinterpret(std::array{b.load_scalar_argument(1, 64, argument.offset)}, 32);
    std::vector<Value> words;
    for (unsigned i = 0; i < argument.size; ++i)
        words.push_back(b.intrinsic(is_scalar ? nir::Op::load_scalar_argument : nir::Op::load_vector_argument, 1, 32,
                                    {}, {argument.offset + i, maximum}));
    return words;
}

void RadvImporter::begin_lanes_of_stage(unsigned stage_index) {
    b.begin_if(b.lowest_lanes(read_word(request_.args.merged_wave_info), 8 * stage_index), nir::Hint::Keep);
    has_open_stage_ = true;
}

void RadvImporter::begin_second_stage(const nir_shader& second) {
    const auto& passing = request_.info.vs;
    const bool is_merged_control = request_.shaders.size() == 2 && second.info.stage == MESA_SHADER_TESS_CTRL;
    const bool shares_lanes = is_merged_control && passing.tcs_in_out_eq;
    // The launch has set the mode of the first stage.
    const rdna::FloatMode mode = float_mode_of(second);
    const bool changes_mode = request_.is_second_part() || mode != float_mode_of(source());
    // An exchange that moves nothing keeps the first stage's arithmetic on its side of the change.
    for (auto& [word, held] : held_outputs_)
        held = changes_mode ? b.target_shuffle(held, {}, {}, uint32_t(rdna::Op::v_mov_b32), 0xe4) : held;
    if (has_open_stage_ && !shares_lanes) {
        b.end_if();
        has_open_stage_ = false;
    }
    if (changes_mode)
        rdna::set_float_mode(b, mode);
    if (is_ngg_geometry(request_))
        return;
    const bool patch_is_in_one_wave = shares_lanes && request_.info.wave_size % second.info.tess.tcs_vertices_out == 0;
    if (!is_merged_control || passing.any_tcs_inputs_via_lds)
        b.control_barrier(nir::memory_bit(nir::Memory::Shared),
                          patch_is_in_one_wave ? nir::Scope::Subgroup : nir::Scope::Workgroup);
    if (!shares_lanes)
        begin_lanes_of_stage(1);
}

void RadvImporter::emit_prologue() {
    // Code after a loop may reuse an SGPR argument that the loop reads. Read ahead of it, that needs no phi, which
    // would hide the address of a descriptor and make it divergent.
    for (const nir_shader* shader : request_.shaders)
        for_each_argument_in_loops(*shader, [&](const Intrinsic& read) {
            read_argument(nir_intrinsic_base(&read), nir_intrinsic_arg_upper_bound_u32_amd(&read));
        });
    if (request_.is_second_part())
        begin_second_stage(source());
    else if (request_.shaders.size() == 2 || request_.is_first_part())
        begin_lanes_of_stage(0);
}

void RadvImporter::emit_epilogue() {
    if (request_.shaders.size() == 2) {
        begin_second_stage(*request_.shaders[1]);
        import_code_of(*request_.shaders[1]);
    }
    if (has_open_stage_)
        b.end_if();
    if (request_.is_first_part())
        jump_to_second_stage();
    else if (request_.last_stage() == MESA_SHADER_FRAGMENT && request_.info.ps.has_epilog)
        jump_to_epilog();
}

// The epilog takes those of the depth, the stencil and the sample mask that are written from v0 up. Four registers for
// each colour follow, whether or not it is.
void RadvImporter::jump_to_epilog() {
    unsigned next = 0;
    for (const unsigned slot : {FRAG_RESULT_DEPTH, FRAG_RESULT_STENCIL, FRAG_RESULT_SAMPLE_MASK})
        if (const auto found = held_outputs_.find(4 * slot); found != held_outputs_.end())
            b.pass_argument(found->second, rdna::vgpr(next++));
    for (const auto& [word, held] : held_outputs_)
        if (word >= 4 * FRAG_RESULT_DATA0 && shader().def(held).op != nir::Op::undef)
            b.pass_argument(held, rdna::vgpr(next + word - 4 * FRAG_RESULT_DATA0));
    b.continue_at(read_word(request_.info.epilog_pc));
}

void RadvImporter::jump_to_second_stage() {
    for (unsigned index = 0; index < request_.args.arg_count; ++index) {
        if (!request_.args.args[index].preserved)
            continue;
        const std::vector<Value> words = read_argument(index);
        for (unsigned i = 0; i < words.size(); ++i)
            b.pass_argument(words[i], request_.register_of(index) + i);
    }
    b.continue_at(read_word(request_.info.next_stage_pc));
}

// RADV has marked each access that must bypass a cache, so a barrier only has to wait for stores.
uint32_t RadvImporter::barrier_memory(uint32_t memory) const {
    const uint32_t shared = memory & nir::memory_bit(nir::Memory::Shared);
    const gl_shader_stage stage = source().info.stage;
    if (stage == MESA_SHADER_COMPUTE || stage == MESA_SHADER_FRAGMENT)
        memory &= ~nir::memory_bit(nir::Memory::Output);
    return shared | (memory != shared ? rdna::finished_stores : 0);
}

bool RadvImporter::import_system_value(const Intrinsic& intrinsic) {
    const ac_shader_args& args = request_.args;
    std::vector<Value> words;
    switch (intrinsic.intrinsic) {
    case nir_intrinsic_load_scalar_arg_amd:
    case nir_intrinsic_load_vector_arg_amd:
        words = read_argument(nir_intrinsic_base(&intrinsic), nir_intrinsic_arg_upper_bound_u32_amd(&intrinsic));
        break;
    case nir_intrinsic_load_workgroup_id:
        for (unsigned axis = 0; axis < 3; ++axis)
            words.push_back(args.workgroup_ids[axis].used
                                ? read_word(args.workgroup_ids[axis], axis == 0 ? 0 : most_workgroups_in_y_or_z)
                                : b.u32(0));
        break;
    case nir_intrinsic_load_num_workgroups:
        words = read_argument(args.num_work_groups.arg_index);
        if (!request_.options.load_grid_size_from_user_sgpr) {
            const Value address = b.pack_64(words[0], words[1]);
            words.clear();
            for (unsigned axis = 0; axis < 3; ++axis)
                words.push_back(b.load_global_constant(1, 32, address, b.u32(4 * axis)));
        }
        break;
    default: return false;
    }
    define(intrinsic.def, words);
    return true;
}

void RadvImporter::import_fragment_input(const Intrinsic& intrinsic) {
    const nir_def& def = intrinsic.def;
    const bool is_high = nir_intrinsic_io_semantics(&intrinsic).high_16bits;
    const bool interpolates = intrinsic.intrinsic == nir_intrinsic_load_interpolated_input;
    uint32_t variant = 0;
    if (interpolates && def.bit_size == 16)
        variant = is_high ? rdna::InterpolatedHighHalf : rdna::InterpolatedLowHalf;
    else if (intrinsic.intrinsic == nir_intrinsic_load_input_vertex)
        variant = uint32_t(nir_src_as_uint(intrinsic.src[0]));
    // An attribute's number is its base, which need not be its slot.
    const uint32_t first = output_word(intrinsic) - 4 * nir_intrinsic_io_semantics(&intrinsic).location +
                           4 * nir_intrinsic_base(&intrinsic);
    std::vector<Value> words;
    for (uint32_t at = first; at < first + def.num_components * divide_up(def.bit_size, 32); ++at) {
        const Value word =
            b.load_interpolated(1, 32, interpolates ? operand(intrinsic, 0) : Value(), at / 4, at % 4, variant);
        words.push_back(is_high && !interpolates ? b.ushr(word, b.u32(16)) : word);
    }
    define_from_words(def, words);
}

void RadvImporter::hold_output(const Intrinsic& intrinsic) {
    const nir_def& stored = *intrinsic.src[0].ssa;
    const bool is_pixel = source().info.stage == MESA_SHADER_FRAGMENT;
    uint32_t first = output_word(intrinsic);
    if (is_pixel && nir_intrinsic_io_semantics(&intrinsic).location == FRAG_RESULT_COLOR)
        first += 4 * (FRAG_RESULT_DATA0 - FRAG_RESULT_COLOR);
    std::vector<Value> words = words_of(stored);
    for (unsigned i = 0; i < words.size(); ++i) {
        if ((nir_intrinsic_write_mask(&intrinsic) >> (stored.bit_size == 64 ? i / 2 : i) & 1) == 0)
            continue;
        // The epilog takes colours of 32 bits.
        const bool widens = is_pixel && stored.bit_size == 16;
        held_outputs_[first + i] =
            widens ? resized(channel(stored, i), nir_intrinsic_src_type(&intrinsic), 32) : words[i];
    }
}

void RadvImporter::import_export(const Intrinsic& intrinsic) {
    const unsigned flags = nir_intrinsic_flags(&intrinsic), target = nir_intrinsic_base(&intrinsic);
    const bool is_compressed = (flags & AC_EXP_FLAG_COMPRESSED) != 0;
    const unsigned mask = nir_intrinsic_write_mask(&intrinsic);
    const std::vector<Value> words = words_of(*intrinsic.src[0].ssa);
    std::array<Value, 4> channels;
    for (unsigned i = 0; i < (is_compressed ? 2 : 4); ++i) {
        const bool is_on = (is_compressed ? mask >> 2 * i & 3 : mask >> i & 1) != 0;
        // Nothing reads a parameter's undefined channel, so that needs no register.
        if (is_on && (target < rdna::Param0 || shader().def(shader().scalar(words[i])).op != nir::Op::undef))
            channels[i] = words[i];
    }
    b.export_channels(channels[0], channels[1], channels[2], channels[3], target,
                      (is_compressed ? uint32_t{rdna::ExportCompressed} : 0) |
                          ((flags & AC_EXP_FLAG_DONE) != 0 ? uint32_t{rdna::ExportDone} : 0));
}

void RadvImporter::import_dual_source(const Intrinsic& intrinsic) {
    for (unsigned which = 0; which < 2; ++which) {
        std::array<Value, 4> channels;
        for_each_bit(nir_intrinsic_write_mask(&intrinsic),
                     [&](unsigned i) { channels.at(i) = channel(*intrinsic.src[which].ssa, i); });
        // With no channel it would not count as a colour.
        channels[0] = channels[0] ? channels[0] : b.undef(1, 32);
        b.export_channels(channels[0], channels[1], channels[2], channels[3], rdna::DualSource0 + which,
                          which == 1 ? uint32_t{rdna::ExportDone} : 0);
    }
}

bool RadvImporter::import_input_or_output(const Intrinsic& intrinsic) {
    switch (intrinsic.intrinsic) {
    case nir_intrinsic_load_input:
    case nir_intrinsic_load_per_primitive_input:
    case nir_intrinsic_load_input_vertex:
    case nir_intrinsic_load_interpolated_input: import_fragment_input(intrinsic); return true;
    case nir_intrinsic_store_output: hold_output(intrinsic); return true;
    case nir_intrinsic_export_amd: import_export(intrinsic); return true;
    case nir_intrinsic_export_dual_src_blend_amd: import_dual_source(intrinsic); return true;
    // Every other input of a control shader has become a load from LDS.
    case nir_intrinsic_load_per_vertex_input: {
        std::vector<Value> words;
        for (unsigned i = 0; i < intrinsic.def.num_components * divide_up(intrinsic.def.bit_size, 32); ++i) {
            const auto found = held_outputs_.find(output_word(intrinsic) + i);
            words.push_back(found != held_outputs_.end() ? found->second : b.undef(1, 32));
        }
        define_from_words(intrinsic.def, words);
        return true;
    }
    default: return false;
    }
}

bool RadvImporter::import_intrinsic(const Intrinsic& intrinsic) {
    return import_system_value(intrinsic) || import_input_or_output(intrinsic) || import_buffer_access(intrinsic) ||
           import_image_access(intrinsic) || import_subgroup_operation(intrinsic) || import_effect(intrinsic);
}

} // namespace tepui::mesa
