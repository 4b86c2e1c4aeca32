// The subgroup operations that RDNA has a better way for than the importer's, and what acts on the wave as a whole:
// messages, clocks, counters, and a fragment shader's ordered section.
#include "compiler/nir/form/idioms.h"
#include "mesa/radv/importer.h"
#include "util/bits.h"

namespace tepui::mesa {
namespace {

// The DPP control by which lane i of each quad reads lane (i & keep) ^ flip.
constexpr uint32_t quad_control(unsigned keep, unsigned flip) {
    uint32_t control = 0;
    for (unsigned lane = 0; lane < 4; ++lane)
        control |= (((lane & keep) ^ flip) & 3) << 2 * lane;
    return control;
}

} // namespace

nir::Value RadvImporter::ballot_words(Value condition) {
    const Value words = b.ballot(condition);
    return request_.info.wave_size == 64 ? words.channels(0, 2) : b.vec({words.channel(0), b.u32(0)});
}

void RadvImporter::exchange(const Intrinsic& intrinsic, rdna::Op op, uint32_t control, bool reads_inactive) {
    std::vector<Value> words = words_of(*intrinsic.src[0].ssa);
    for (Value& word : words)
        word = b.target_shuffle(word, {}, {}, uint32_t(op), control, reads_inactive ? rdna::reads_inactive_lanes : 0);
    define_from_words(intrinsic.def, words);
}

// Within its 32, a lane reads lane ((own & keep) | set) ^ flip. DPP is faster than LDS's crossbar, where it reaches.
void RadvImporter::import_swizzle(const Intrinsic& intrinsic) {
    const unsigned pattern = nir_intrinsic_swizzle_mask(&intrinsic), set = pattern >> 5 & 31;
    const unsigned keep = pattern & 31 & ~set, flip = (pattern >> 10 & 31) ^ set;
    const bool reads_inactive = nir_intrinsic_fetch_inactive(&intrinsic);
    if (keep >= 28 && flip < 4)
        exchange(intrinsic, rdna::Op::v_mov_b32, quad_control(keep, flip), reads_inactive);
    else if ((keep == 31 || keep == 16) && flip < 16)
        exchange(intrinsic, rdna::Op::v_mov_b32, (keep == 31 ? rdna::DppRowXmask : rdna::DppRowShare) + flip,
                 reads_inactive);
    else
        exchange(intrinsic, rdna::Op::ds_swizzle_b32, pattern, false);
}

bool RadvImporter::import_subgroup_operation(const Intrinsic& intrinsic) {
    const auto in_quad = [&](unsigned keep, unsigned flip) {
        exchange(intrinsic, rdna::Op::v_mov_b32, quad_control(keep, flip), true);
    };
    const auto mask = [&] {
        std::vector<Value> words = words_of(*intrinsic.src[0].ssa);
        words.resize(2, b.u32(0));
        return words;
    };
    const nir_def& def = intrinsic.def;
    switch (intrinsic.intrinsic) {
    case nir_intrinsic_load_subgroup_size: define(def, b.u32(request_.info.wave_size)); break;
    case nir_intrinsic_ballot:
    case nir_intrinsic_ballot_relaxed: {
        const Value given = operand(intrinsic, 0);
        const Value words =
            ballot_words(b.bit_size(given) == 1 ? given : b.ine(given, b.constant(0, b.bit_size(given))));
        const Value zero = b.u32(0);
        define_from_words(def, std::array{words.channel(0), words.channel(1), zero, zero});
        break;
    }
    case nir_intrinsic_inverse_ballot: {
        const std::vector<Value> words = mask();
        define(def, b.inverse_ballot(words[0], words[1]));
        break;
    }
    case nir_intrinsic_mbcnt_amd: {
        const std::vector<Value> words = mask();
        const Value low = b.count_lanes_below(words[0], operand(intrinsic, 1), 0);
        define(def, request_.info.wave_size == 64 ? b.count_lanes_below(words[1], low, 1) : low);
        break;
    }
    case nir_intrinsic_is_subgroup_invocation_lt_amd:
        define(def, b.lowest_lanes(operand(intrinsic, 0), nir_intrinsic_base(&intrinsic)));
        break;
    // The total of the whole wave is uniform, which nir sees once it has been read from a lane.
    case nir_intrinsic_reduce:
        import_standard(intrinsic);
        if (const unsigned cluster = nir_intrinsic_cluster_size(&intrinsic);
            def.bit_size == 32 && (cluster == 0 || cluster >= request_.info.wave_size))
            define(def, nir::move_between_lanes(b, nir::Op::read_first_lane, b.vec(words_of(def))));
        break;
    case nir_intrinsic_quad_swap_horizontal: in_quad(3, 1); break;
    case nir_intrinsic_quad_swap_vertical: in_quad(3, 2); break;
    case nir_intrinsic_quad_swap_diagonal: in_quad(3, 3); break;
    case nir_intrinsic_quad_broadcast:
        if (!nir_src_is_const(intrinsic.src[1]))
            return false;
        in_quad(0, unsigned(nir_src_as_uint(intrinsic.src[1])));
        break;
    case nir_intrinsic_quad_swizzle_amd:
        exchange(intrinsic, rdna::Op::v_mov_b32, nir_intrinsic_swizzle_mask(&intrinsic),
                 nir_intrinsic_fetch_inactive(&intrinsic));
        break;
    case nir_intrinsic_quad_vote_any:
    case nir_intrinsic_quad_vote_all: {
        const bool of_all = intrinsic.intrinsic == nir_intrinsic_quad_vote_all;
        const Value own = b.b2i(of_all ? b.inot(operand(intrinsic, 0)) : operand(intrinsic, 0));
        Value any = own;
        for (unsigned flip = 1; flip < 4; ++flip)
            any = b.ior(any, b.target_shuffle(own, {}, {}, uint32_t(rdna::Op::v_mov_b32), quad_control(3, flip)));
        define(def, b.alu(of_all ? nir::Op::ieq : nir::Op::ine, any, b.u32(0)));
        break;
    }
    case nir_intrinsic_masked_swizzle_amd: import_swizzle(intrinsic); break;
    case nir_intrinsic_dpp16_shift_amd: {
        const int distance = nir_intrinsic_base(&intrinsic);
        exchange(intrinsic, rdna::Op::v_mov_b32, distance < 0 ? rdna::DppRowShr - distance : rdna::DppRowShl + distance,
                 true);
        break;
    }
    case nir_intrinsic_lane_permute_16_amd: {
        const Value data = operand(intrinsic, 0), low = operand(intrinsic, 1), high = operand(intrinsic, 2);
        define(def, b.target_shuffle(data, low, high, uint32_t(rdna::Op::v_permlane16_b32), 0));
        break;
    }
    case nir_intrinsic_write_invocation_amd: {
        std::vector<Value> words = words_of(*intrinsic.src[0].ssa);
        const std::vector<Value> written = words_of(*intrinsic.src[1].ssa);
        for (size_t i = 0; i < words.size(); ++i)
            words[i] =
                b.target_shuffle(words[i], written[i], operand(intrinsic, 2), uint32_t(rdna::Op::v_writelane_b32), 0);
        define_from_words(def, words);
        break;
    }
    case nir_intrinsic_strict_wqm_coord_amd:
        define(def, nir::for_each_component(b, operand(intrinsic, 0),
                                            [&](Value part, unsigned) { return b.keep_for_quad(part); }));
        break;
    default: return false;
    }
    return true;
}

// Adds or subtracts the number of active lanes, and gives them all the old value.
void RadvImporter::import_counter(const Intrinsic& intrinsic) {
    const Value lanes = ballot_words(b.boolean(true));
    const Value count = b.bit_count(b.pack_64(lanes.channel(0), lanes.channel(1)));
    const Value step = intrinsic.intrinsic == nir_intrinsic_shared_append_amd ? count : b.ineg(count);
    b.begin_if(b.elect());
    b.begin_else(std::array{b.atomic_shared(b.u32(nir_intrinsic_base(&intrinsic)), step, {}, nir::AtomicOp::Add)});
    const Value before = b.end_if(std::array{b.u32(0)})[0];
    define(intrinsic.def, b.read_first_lane(1, 32, before));
}

bool RadvImporter::import_effect(const Intrinsic& intrinsic) {
    switch (intrinsic.intrinsic) {
    case nir_intrinsic_sendmsg_amd:
        effect(rdna::Op::s_sendmsg, nir_intrinsic_base(&intrinsic), operand(intrinsic, 0));
        break;
    case nir_intrinsic_nop_amd: effect(rdna::Op::s_nop, nir_intrinsic_base(&intrinsic)); break;
    case nir_intrinsic_sleep_amd: effect(rdna::Op::s_sleep, nir_intrinsic_base(&intrinsic)); break;
    case nir_intrinsic_debug_break: effect(rdna::Op::s_trap, 1); break;
    case nir_intrinsic_gds_atomic_add_amd: {
        const Value data = operand(intrinsic, 0), address = operand(intrinsic, 1), m0 = operand(intrinsic, 2);
        b.target_effect(address, data, m0, uint32_t(rdna::Op::ds_add_u32), 0);
        break;
    }
    case nir_intrinsic_ordered_xfb_counter_add_gfx11_amd: {
        std::vector<Value> counts = words_of(*intrinsic.src[1].ssa);
        for (size_t i = 0; i < counts.size(); ++i)
            counts[i] = (nir_intrinsic_write_mask(&intrinsic) >> i & 1) != 0 ? counts[i] : Value();
        rdna::add_to_ordered_counters(b, operand(intrinsic, 0), counts);
        std::ranges::replace(counts, Value(), b.u32(0));
        define(intrinsic.def, counts);
        break;
    }
    case nir_intrinsic_xfb_counter_sub_gfx11_amd:
        for_each_bit(nir_intrinsic_write_mask(&intrinsic), [&](unsigned i) {
            effect(rdna::Op::ds_sub_gs_reg_rtn, 4 * i, channel(*intrinsic.src[0].ssa, i));
        });
        break;
    case nir_intrinsic_shared_append_amd:
    case nir_intrinsic_shared_consume_amd: import_counter(intrinsic); break;
    case nir_intrinsic_begin_invocation_interlock:
        rdna::enter_ordered_section(
            b, [&] { return read_word(request_.args.pops_collision_wave_id); }, request_.generation());
        break;
    case nir_intrinsic_end_invocation_interlock: rdna::leave_ordered_section(b, request_.generation()); break;
    case nir_intrinsic_shader_clock:
        define(intrinsic.def, rdna::read_hardware_clock(b, nir_intrinsic_memory_scope(&intrinsic) == SCOPE_DEVICE,
                                                        request_.generation()));
        break;
    default: return false;
    }
    return true;
}

} // namespace tepui::mesa
