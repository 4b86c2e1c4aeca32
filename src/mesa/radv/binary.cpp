// RADV's statistics and listings. The statistics have ACO's meanings, except that latency and inverse throughput come
// from tepui's cycle model.
#include "mesa/radv/binary.h"

#include <algorithm>

#include "amd/isa/estimate.h"
#include "amd/isa/text.h"
#include "amd/isa/validate.h"
#include "util/crc32.h"
#include "util/u_debug.h"

namespace tepui::mesa {
namespace {

// What follows an s_clause, or else a memory instruction that does not continue the run before it.
bool starts_clause(const rdna::Program& program, size_t index) {
    const rdna::Instr& instr = program.instrs[index];
    if (index == 0)
        return true;
    const rdna::Instr& before = program.instrs[index - 1];
    const rdna::Slot base = rdna::info(instr.op).unit == rdna::Unit::Smem ? rdna::Src0 : rdna::Src1;
    return rdna::clause_kind(before) != rdna::clause_kind(instr) || before.reg[base] != instr.reg[base];
}

void count_instructions(const rdna::Program& program, std::array<uint32_t, aco_num_statistics>& counts) {
    counts[aco_statistic_instructions] = uint32_t(program.instrs.size());
    for (size_t i = 0; i < program.instrs.size(); ++i) {
        const rdna::OpInfo& op = rdna::info(program.instrs[i].op);
        const auto count = [&](aco_statistic statistic, bool holds) { counts[statistic] += holds ? 1 : 0; };
        count(aco_statistic_valu, op.is_valu());
        count(aco_statistic_vopd, program.instrs[i].op == rdna::Op::v_dual);
        count(aco_statistic_salu, op.unit == rdna::Unit::Salu);
        count(aco_statistic_branches, op.unit == rdna::Unit::Branch);
        count(aco_statistic_vmem, op.unit == rdna::Unit::Vmem);
        count(aco_statistic_smem, op.unit == rdna::Unit::Smem);
        count(aco_statistic_vmem_clauses, op.unit == rdna::Unit::Vmem && starts_clause(program, i));
        count(aco_statistic_smem_clauses, op.unit == rdna::Unit::Smem && starts_clause(program, i));
    }
}

void keep_aco_binary(void** result, const ac_shader_config* config, const char* ir, unsigned ir_size, const char*,
                     unsigned, uint32_t* statistics, uint32_t statistics_bytes, uint32_t code_bytes,
                     const uint32_t* words, uint32_t word_count, const aco_symbol*, unsigned,
                     const ac_shader_debug_info*, unsigned) {
    RadvBinary& binary = *static_cast<RadvBinary*>(*result);
    binary = {*config, {words, words + word_count}, code_bytes, {ir, ir_size != 0 ? ir_size - 1 : 0}};
    std::copy_n(statistics, statistics_bytes / 4, binary.statistics.begin());
}

} // namespace

bool compares_compilers() {
    static const bool compares = debug_get_bool_option("TEPUI_ESTIMATES", false);
    return compares;
}

void describe_code(const RadvRequest& request, RadvBinary& binary) {
    if (!request.options.record_asm && !request.options.record_stats)
        return;
    const unsigned wave_size = request.info.wave_size;
    const rdna::Program program =
        rdna::decode_program(std::span(binary.words).first(binary.code_bytes / 4), request.generation());
    if (request.options.record_asm)
        binary.listing = rdna::disassemble(program, wave_size);
    if (!request.options.record_stats)
        return;
    auto& statistics = binary.statistics;
    // ACO's own counts stand.
    if (statistics[aco_statistic_instructions] == 0) {
        count_instructions(program, statistics);
        statistics[aco_statistic_hash] = util_hash_crc32(binary.words.data(), 4 * binary.words.size());
    }
    const rdna::CycleEstimate estimate = rdna::estimate_cycles(program, wave_size);
    statistics[aco_statistic_latency] = uint32_t(std::min<uint64_t>(estimate.latency, UINT32_MAX));
    statistics[aco_statistic_inv_throughput] = uint32_t(std::min<uint64_t>(estimate.busy, UINT32_MAX));
    if (compares_compilers())
        statistics[aco_statistic_branches] = estimate.loops;
}

RadvBinary compile_with_aco(const RadvRequest& request) {
    RadvBinary binary;
    void* place = &binary;
    aco_compiler_options options = request.options;
    options.record_asm = false;
    aco_compile_shader(&options, &request.info, unsigned(request.shaders.size()), request.shaders.data(), &request.args,
                       keep_aco_binary, &place);
    return binary;
}

// RADV keeps each text with its terminating zero.
void hand_over(const RadvRequest& request, RadvBinary& binary, aco_callback* build_binary, void** result) {
    const auto size_of = [](const std::string& text, bool wanted) { return wanted ? unsigned(text.size() + 1) : 0; };
    const aco_compiler_options& options = request.options;
    build_binary(result, &binary.config, binary.ir.c_str(), size_of(binary.ir, options.record_ir),
                 binary.listing.c_str(), size_of(binary.listing, options.record_asm), binary.statistics.data(),
                 options.record_stats ? sizeof binary.statistics : 0, binary.code_bytes, binary.words.data(),
                 uint32_t(binary.words.size()), nullptr, 0, nullptr, 0);
}

} // namespace tepui::mesa
