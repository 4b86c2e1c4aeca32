// Fills in an ir3_shader_variant, from which the drivers program the hardware. Whatever follows from the machine code
// is read off that code, so that it cannot disagree with it.
#include <algorithm>
#include <cstring>

#include "freedreno/isa/counts.h"
#include "mesa/ir3/adapter.h"

namespace tepui::mesa {
namespace {

constexpr uint8_t unused_register = adreno::no_register;
// The drivers search the outputs by slot, and must not take an empty row for the position or the depth.
constexpr uint8_t unused_slot = 0xff;

gl_system_value system_value_of(ir3::Semantic semantic) {
    using ir3::Semantic;
    switch (semantic) {
    case Semantic::VertexId: return SYSTEM_VALUE_VERTEX_ID;
    case Semantic::InstanceInDraw: return SYSTEM_VALUE_INSTANCE_ID;
    case Semantic::PrimitiveId: return SYSTEM_VALUE_PRIMITIVE_ID;
    case Semantic::ViewIndex: return SYSTEM_VALUE_VIEW_INDEX;
    case Semantic::GeometryHeader: return SYSTEM_VALUE_GS_HEADER_IR3;
    case Semantic::ControlHeader: return SYSTEM_VALUE_TCS_HEADER_IR3;
    case Semantic::PatchInBatch: return SYSTEM_VALUE_REL_PATCH_ID_IR3;
    case Semantic::TessCoord: return SYSTEM_VALUE_TESS_COORD;
    case Semantic::PerspectiveWeights: return SYSTEM_VALUE_BARYCENTRIC_PERSP_PIXEL;
    case Semantic::PerspectiveCentroidWeights: return SYSTEM_VALUE_BARYCENTRIC_PERSP_CENTROID;
    case Semantic::PerspectiveSampleWeights: return SYSTEM_VALUE_BARYCENTRIC_PERSP_SAMPLE;
    case Semantic::LinearWeights: return SYSTEM_VALUE_BARYCENTRIC_LINEAR_PIXEL;
    case Semantic::LinearCentroidWeights: return SYSTEM_VALUE_BARYCENTRIC_LINEAR_CENTROID;
    case Semantic::LinearSampleWeights: return SYSTEM_VALUE_BARYCENTRIC_LINEAR_SAMPLE;
    case Semantic::FragCoord: return SYSTEM_VALUE_FRAG_COORD;
    case Semantic::FrontFacing: return SYSTEM_VALUE_FRONT_FACE;
    case Semantic::SampleId: return SYSTEM_VALUE_SAMPLE_ID;
    case Semantic::SampleMask: return SYSTEM_VALUE_SAMPLE_MASK_IN;
    case Semantic::LocalId: return SYSTEM_VALUE_LOCAL_INVOCATION_ID;
    default: fail(ErrorKind::Internal, "Mesa has no name for the input {}", unsigned(semantic));
    }
}

// The hardware fills components from the first on, whichever of them the shader reads.
uint8_t without_holes(unsigned mask) {
    return uint8_t(low_mask(std::bit_width(mask)));
}

void check_rows(size_t needed, size_t limit, const char* what) {
    if (needed > limit)
        fail(ErrorKind::Limit, "the shader needs {} {}, but the driver allows {}", needed, what, limit);
}

// An empty row for each location. The system values follow those.
void list_inputs(ir3_shader_variant& v, const nir_shader& source, const Ir3Slots& slots) {
    if (v.type != MESA_SHADER_VERTEX && v.type != MESA_SHADER_FRAGMENT)
        return;
    v.inputs_count = std::max(source.num_inputs, slots.inputs.empty() ? 0 : slots.inputs.rbegin()->first + 1);
    check_rows(v.inputs_count, std::size(v.inputs), "inputs");
    for (unsigned n = 0; n < v.inputs_count; ++n)
        v.inputs[n].regid = unused_register;
    for (const auto& [n, input] : slots.inputs) {
        v.inputs[n].slot = input.slot;
        v.inputs[n].rasterflat = input.follows_shade_model;
    }
}

void add_system_value(ir3_shader_variant& v, gl_system_value value, const ir3::RegisterBinding& binding) {
    check_rows(v.inputs_count + 1, std::size(v.inputs), "inputs and system values");
    auto& row = v.inputs[v.inputs_count++];
    row.sysval = true;
    row.slot = value;
    row.regid = binding.first_register;
    row.compmask = binding.mask;
    row.half = binding.half;
    v.sysval_in += std::bit_width(unsigned(binding.mask));
}

void describe_registers_at_start(ir3_shader_variant& v, const ir3::ShaderLaunch& launch) {
    for (const ir3::RegisterBinding& input : launch.inputs) {
        if (input.semantic == ir3::Semantic::Location) {
            v.inputs[input.location].regid = input.first_register;
            v.inputs[input.location].compmask = without_holes(input.mask);
        } else {
            add_system_value(v, system_value_of(input.semantic), input);
        }
        v.total_in += v.type == MESA_SHADER_FRAGMENT ? 0 : std::bit_width(unsigned(input.mask));
        v.fragcoord_compmask |= input.semantic == ir3::Semantic::FragCoord ? input.mask : 0;
        v.frag_face |= input.semantic == ir3::Semantic::FrontFacing;
        v.reads_smask |= input.semantic == ir3::Semantic::SampleMask;
    }
    if (v.type != MESA_SHADER_COMPUTE) {
        v.vtxid_base = unused_register;
        return;
    }
    add_system_value(v, SYSTEM_VALUE_WORKGROUP_ID, {.mask = 7, .first_register = adreno::first_shared_register});
    v.cs.work_group_id = adreno::first_shared_register;
    v.cs.force_linear_dispatch = true; // lanes are numbered by the local index
    v.cs.local_invocation_id = ir3_find_sysval_regid(&v, SYSTEM_VALUE_LOCAL_INVOCATION_ID);
}

// The fragment shader decides where each varying lies, and the drivers have the stage before it follow.
void note_varying(ir3_shader_variant& v, uint32_t word, bool is_flat) {
    auto& row = v.inputs[word / 4];
    row.bary = true;
    row.flat = is_flat;
    row.inloc = uint8_t(word & ~3U);
    row.compmask |= without_holes(1U << word % 4);
    // The clipper reads all the distances from the same place.
    if (row.slot == VARYING_SLOT_CLIP_DIST0 || row.slot == VARYING_SLOT_CLIP_DIST1)
        row.compmask |= (v.clip_mask | v.cull_mask) >> 4 * (row.slot - VARYING_SLOT_CLIP_DIST0) & 15;
    v.reads_primid |= row.slot == VARYING_SLOT_PRIMITIVE_ID;
    v.total_in = std::max(v.total_in, word + 1);
    v.varying_in = align_up(v.total_in, 4);
}

void describe_prefetches(ir3_shader_variant& v, const ir3::ShaderLaunch& launch) {
    for (const ir3::TexturePrefetch& fetch : launch.prefetches) {
        v.sampler_prefetch[v.num_sampler_prefetch++] = {.src = uint8_t(fetch.varying),
                                                        .bindless = fetch.bindless,
                                                        .samp_id = fetch.bindless ? fetch.sampler_set : fetch.sampler,
                                                        .tex_id = fetch.bindless ? fetch.texture_set : fetch.texture,
                                                        .samp_bindless_id =
                                                            uint16_t(fetch.bindless ? fetch.sampler : 0),
                                                        .tex_bindless_id = uint16_t(fetch.bindless ? fetch.texture : 0),
                                                        .dst = fetch.first_register,
                                                        .wrmask = fetch.mask,
                                                        .half_precision = fetch.half,
                                                        .tex_opc = OPC_SAM};
        note_varying(v, fetch.varying, false);
        note_varying(v, fetch.varying + 1, false);
        v.bindless_tex |= fetch.bindless;
        v.bindless_samp |= fetch.bindless;
        v.need_pixlod = true;
    }
}

void note_instruction(ir3_shader_variant& v, const adreno::Instruction& instruction) {
    using adreno::Op;
    const adreno::OpInfo& op = adreno::info(instruction.op);
    for (unsigned i = 0; op.is_varying && !instruction.discards_result() && i <= instruction.repeat; ++i)
        note_varying(v, instruction.a.value + (instruction.a.advance ? i : 0), instruction.op == Op::FlatB);
    v.need_pixlod |= (op.is_quad || instruction.op == Op::Shfl) && v.type == MESA_SHADER_FRAGMENT;
    v.has_kill |= instruction.op == Op::Kill;
    v.has_barrier |= instruction.op == Op::Bar;
    v.info.multi_dword_ldp_stp |= (instruction.op == Op::Ldp || instruction.op == Op::Stp) && instruction.size > 1;
    if (!adreno::is_bindless(instruction.access))
        return;
    const bool is_fetch = instruction.op == Op::Isam || instruction.op == Op::IsamV || instruction.op == Op::Isaml ||
                          instruction.op == Op::Isamm;
    const bool reads_uniforms = instruction.op == Op::Ldc || instruction.op == Op::LdcK;
    (op.category == 5 ? v.bindless_tex : reads_uniforms ? v.bindless_ubo : v.bindless_ibo) = true;
    v.bindless_samp |= op.category == 5 && !is_fetch && !op.is_query;
}

void note_output(ir3_shader_variant& v, const Ir3Slots::Output& output) {
    if (v.type == MESA_SHADER_FRAGMENT) {
        v.writes_pos |= output.slot == FRAG_RESULT_DEPTH;
        v.writes_smask |= output.slot == FRAG_RESULT_SAMPLE_MASK;
        v.writes_stencilref |= output.slot == FRAG_RESULT_STENCIL;
        v.color0_mrt |= output.slot == FRAG_RESULT_COLOR;
    } else {
        v.writes_pos |= output.slot == VARYING_SLOT_POS;
        v.writes_psize |= output.slot == VARYING_SLOT_PSIZ;
        v.writes_viewport |= output.slot == VARYING_SLOT_VIEWPORT;
        v.multi_pos_output |= output.view != 0;
    }
}

// Stream output names an output by its driver location, so that must be its row.
void describe_outputs(ir3_shader_variant& v, const Ir3Slots& slots, const ir3::ShaderLaunch& launch) {
    for (ir3_shader_output& row : v.outputs)
        row = {.slot = unused_slot, .regid = unused_register};
    for (const ir3::RegisterBinding& binding : launch.outputs) {
        const Ir3Slots::Output& output = slots.outputs.at(binding.location);
        const uint32_t row = v.type == MESA_SHADER_FRAGMENT ? v.outputs_count : binding.location;
        check_rows(row + 1, std::size(v.outputs), "outputs");
        v.outputs_count = std::max(v.outputs_count, row + 1);
        v.outputs[row] = {
            .slot = output.slot, .regid = binding.first_register, .view = output.view, .half = binding.half};
        note_output(v, output);
    }
    // A colour that is all aliases has a row with no register.
    for_each_bit(launch.aliased_components, [&](unsigned bit) {
        const auto slot = uint8_t(FRAG_RESULT_DATA0 + bit / 4);
        const auto row = uint32_t(
            std::ranges::find(v.outputs, v.outputs + v.outputs_count, slot, &ir3_shader_output::slot) - v.outputs);
        v.outputs_count = std::max(v.outputs_count, row + 1);
        v.outputs[row].slot = slot;
        v.outputs[row].aliased_components |= 1U << bit % 4;
    });
    v.dual_src_blend = slots.has_second_color;
    // A distance that is enabled must have a register.
    for (const unsigned half : {0, 1}) {
        if (ir3_find_output_regid(&v, VARYING_SLOT_CLIP_DIST0 + half) == unused_register) {
            v.clip_mask &= ~(15U << 4 * half);
            v.cull_mask &= ~(15U << 4 * half);
        }
    }
}

// The constant data follows the code, where the command processor can load it from.
void store_code(ir3_shader_variant& v, const ir3::Variant& compiled, std::span<const uint32_t> constant_data) {
    const std::vector<uint8_t>& code = compiled.shader.code;
    const uint32_t granule = 4 * ir3::upload_granule_words;
    v.instrlen = divide_up(compiled.listing.size(), v.compiler->instr_align);
    v.info.sizedwords = uint16_t(code.size() / 4);
    v.info.size = uint32_t(code.size());
    if (!constant_data.empty()) {
        v.constant_data_size = align_up(uint32_t(constant_data.size_bytes()), granule);
        v.info.constant_data_offset = align_up(v.info.size, granule);
        v.info.size = v.info.constant_data_offset + v.constant_data_size;
    }
    v.info.size = align_up(v.info.size, 8 * v.compiler->instr_align);
    v.bin = static_cast<uint32_t*>(rzalloc_size(&v, v.info.size));
    if (v.bin == nullptr)
        throw std::bad_alloc();
    std::memcpy(v.bin, code.data(), code.size());
    std::ranges::copy(constant_data, v.bin + v.info.constant_data_offset / 4);
}

// Mesa's counters have 16 bits.
void count_instructions(ir3_shader_variant& v, const ir3::Variant& compiled) {
    const bool is_wide = v.type == MESA_SHADER_FRAGMENT || v.type == MESA_SHADER_COMPUTE;
    const adreno::Counts counts = adreno::count_program(compiled.listing.code, is_wide);
    ir3_info& info = v.info;
    info.instrs_count = uint16_t(counts.instructions);
    info.preamble_instrs_count = uint16_t(counts.preamble);
    info.nops_count = uint16_t(counts.nops);
    info.mov_count = uint16_t(counts.moves);
    info.cov_count = uint16_t(counts.conversions);
    info.stp_count = uint16_t(counts.private_stores);
    info.ldp_count = uint16_t(counts.private_loads);
    info.ss = uint16_t(counts.ss_flags);
    info.sy = uint16_t(counts.sy_flags);
    info.sstall = uint16_t(counts.ss_stalls);
    info.systall = uint16_t(counts.sy_stalls);
    info.last_baryf = uint16_t(counts.last_varying);
    info.last_helper = uint16_t(v.need_pixlod && counts.last_helper == 0 ? counts.instructions : counts.last_helper);
    std::ranges::copy(counts.by_category, info.instrs_per_cat);
    v.loops = compiled.shader.statistics.loops;
}

void describe_resources(ir3_shader_variant& v, const ir3::Variant& compiled) {
    const ir3::ShaderLaunch& launch = compiled.launch;
    v.info.data = &v;
    v.info.max_reg = int8_t(launch.full_registers - 1);
    v.info.max_half_reg = -1; // half registers are parts of the full ones
    v.info.max_const = int16_t(launch.const_vec4s - 1);
    v.info.max_waves = int8_t(compiled.shader.statistics.occupancy);
    v.info.subgroup_size = uint8_t(launch.wave_lanes);
    v.info.double_threadsize = launch.wave_lanes == adreno::double_wave_lanes;
    v.early_preamble = v.info.early_preamble = launch.early_preamble;
    v.constlen = launch.const_vec4s;
    v.branchstack = launch.branch_stack;
    v.pvtmem_size = align_up(launch.private_bytes, v.compiler->pvtmem_per_fiber_align);
    v.need_driver_params =
        ir3_const_can_upload(&ir3_const_state(&v)->allocs, IR3_CONST_ALLOC_DRIVER_PARAMS, v.constlen);
}

void describe_source(ir3_shader_variant& v, const shader_info& info, const Ir3Slots& slots) {
    v.clip_mask = uint8_t(v.key.ucp_enables | low_mask(info.clip_distance_array_size));
    v.cull_mask = uint8_t(low_mask(info.cull_distance_array_size) << info.clip_distance_array_size);
    v.fb_read = slots.reads_framebuffer;
    v.num_samp = int(BITSET_LAST_BIT(info.textures_used) + info.num_images + (v.fb_read ? 1 : 0));
    v.shared_size = info.shared_size;
    if (v.type != MESA_SHADER_FRAGMENT)
        return;
    v.no_earlyz = info.writes_memory && !info.fs.early_fragment_tests;
    v.post_depth_coverage = info.fs.post_depth_coverage;
    v.per_samp = info.fs.uses_sample_shading;
}

} // namespace

void describe_constants(ir3_shader_variant& variant, const ir3::ShaderLaunch& launch,
                        std::span<const ir3::DescriptorPlace> places) {
    auto& state = *ir3_const_state_mut(&variant);
    for (const ir3::ConstUpload& upload : launch.uploads) {
        state.ubo_state.range[state.ubo_state.num_enabled++] = {
            .ubo = {.block = places[upload.row].first + upload.element},
            .offset = 4 * upload.first_const,
            .start = 4 * upload.first_word,
            .end = 4 * (upload.first_word + upload.words)};
        state.ubo_state.size += 4 * upload.words;
    }
    // The drivers only need to know where the literals start, so all the back end's ranges count as the preamble's.
    ir3_const_alloc(&state.allocs, IR3_CONST_ALLOC_PREAMBLE,
                    launch.first_const_word / 4 - state.allocs.max_const_offset_vec4, 1);
    if (variant.compiler->load_shader_consts_via_preamble)
        return;
    state.immediates_count = unsigned(launch.const_words.size());
    state.immediates_size = align_up(state.immediates_count, 4);
    state.immediates = rzalloc_array(&state, uint32_t, state.immediates_size);
    if (state.immediates == nullptr)
        throw std::bad_alloc();
    std::ranges::transform(launch.const_words, state.immediates, &ir3::ConstWord::value);
}

void describe_variant(ir3_shader_variant& variant, const nir_shader& source, const Ir3Import& imported,
                      const ir3::Variant& compiled) {
    describe_source(variant, source.info, imported.slots);
    describe_resources(variant, compiled);
    list_inputs(variant, source, imported.slots);
    describe_registers_at_start(variant, compiled.launch);
    describe_prefetches(variant, compiled.launch);
    for (const adreno::Instruction& instruction : compiled.listing.code)
        note_instruction(variant, instruction);
    variant.need_full_quad = variant.need_pixlod;
    describe_outputs(variant, imported.slots, compiled.launch);
    count_instructions(variant, compiled);
    store_code(variant, compiled, imported.shader.interface.constant_data);
}

} // namespace tepui::mesa
