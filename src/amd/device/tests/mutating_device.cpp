// A build of the simulated Radeon for ci/check-mutations, which turns one wait at a time into an s_nop. On gfx10.3 no
// hazard needs a nop: those in ACO's code only align loops, so they are left alone. The linker's --wrap puts this in
// front of the Gpu's constructor.
#include <algorithm>
#include <set>

#include "amd/device/draw/draw_engine.h"
#include "amd/device/programs.h"
#include "amd/device/registers/fields.h"
#include "amd/isa/text.h"
#include "runtime/tests/mutant_runner.h"

namespace tepui::amd_device {

void construct_plain(Gpu* gpu, const Model& model, const rdna::ImageSupport& images,
                     unsigned threads) asm("__real_" TEPUI_CONSTRUCT_GPU);
void construct_mutating(Gpu* gpu, const Model& model, const rdna::ImageSupport& images,
                        unsigned threads) asm("__wrap_" TEPUI_CONSTRUCT_GPU);

namespace {

using rdna::Op;
using rdna::Step;

const char* kind_of_wait(const rdna::Instr& instr) {
    if (instr.op == Op::s_waitcnt_vscnt)
        return "vscnt";
    const rdna::WaitCounts counts = rdna::WaitCounts::unpack(instr.imm), none;
    if ((counts.vm != none.vm) + (counts.exp != none.exp) + (counts.lgkm != none.lgkm) > 1)
        return "several";
    return counts.vm != none.vm ? "vmcnt" : counts.exp != none.exp ? "expcnt" : "lgkmcnt";
}

std::string code_near(const rdna::Executable& program, size_t index) {
    const std::span<const Step> steps = program.steps();
    std::string text;
    for (size_t i = index - std::min<size_t>(index, 4); i < std::min(index + 4, steps.size()); ++i)
        text += (i == index ? "-> " : "") +
                rdna::print(steps[i].instr, program.config().wave_size, program.config().generation) + "; ";
    return text;
}

// The stages before the rasteriser are merged, so they count as one.
const char* stage_of(const rdna::Executable& program, const Registers& registers, bool is_draw) {
    const auto exports_pixels = [](const Step& step) {
        return step.instr.op == Op::exp && rdna::export_kind(step.instr) == rdna::ExportKind::Pixel;
    };
    if (!is_draw)
        return "compute";
    if (program.address_of(program.steps()[0]) == address_in<reg::SPI_SHADER_PGM_LO_PS>(registers) ||
        std::ranges::any_of(program.steps(), exports_pixels))
        return "fragment";
    return registers.get<reg::VGT_SHADER_STAGES_EN>().gs_en ? "geometry" : "vertex";
}

void try_program(runtime::MutantRunner& runner, const rdna::Executable& program, const char* stage) {
    const std::span<const Step> steps = program.steps();
    std::vector<uint32_t> words;
    std::vector<size_t> waits;
    for (size_t index = 0; index < steps.size(); ++index) {
        rdna::encode(steps[index].instr, words, program.config().generation);
        if (steps[index].instr.op == Op::s_waitcnt || steps[index].instr.op == Op::s_waitcnt_vscnt)
            waits.push_back(index);
    }
    std::vector<uint32_t> nop;
    rdna::encode(rdna::make_instr(Op::s_nop), nop, program.config().generation);
    runner.try_mutants(rdna::bytes_from_words(words), stage, waits.size(), [&](size_t n) {
        const Step& wait = steps[waits[n]];
        return runtime::Mutant{kind_of_wait(wait.instr), uint32_t(waits[n]), code_near(program, waits[n]),
                               [&] { runner.run_patched(program.address_of(wait), rdna::bytes_from_words(nop)); }};
    });
}

// Saving all of memory is costly, so only the first launch of each set of programs is mutated.
bool has_new_programs(const Registers& registers) {
    static std::set<std::array<uint64_t, 5>> seen;
    return seen
        .insert({address_in<reg::COMPUTE_PGM_LO>(registers), address_in<reg::SPI_SHADER_PGM_LO_LS>(registers),
                 address_in<reg::SPI_SHADER_PGM_LO_ES>(registers), address_in<reg::SPI_SHADER_PGM_LO_VS>(registers),
                 address_in<reg::SPI_SHADER_PGM_LO_PS>(registers)})
        .second;
}

void launch_with_mutants(Gpu& gpu, const Registers& registers, const DrawCall* call,
                         const std::function<void()>& launch) {
    if (!has_new_programs(registers))
        return launch();
    const QueryCounters queries_before = gpu.queries;
    const std::function<void()> job = [&] {
        gpu.queries = queries_before;
        // A fault leaves a draw engine in the middle of its work.
        if (call != nullptr)
            DrawEngine(gpu).draw(registers, *call);
        else
            launch();
    };
    // The hook outlives this call if the launch faults.
    const auto programs = std::make_shared<std::set<std::shared_ptr<const rdna::Executable>>>();
    gpu.programs().cache().on_find = [programs](const auto& program) { programs->insert(program); };
    runtime::MutantRunner runner(gpu.memory, gpu.counters, job);
    gpu.programs().cache().on_find = nullptr;

    const QueryCounters queries_after = gpu.queries;
    const std::vector<uint8_t> gds_after(gpu.gds.bytes().begin(), gpu.gds.bytes().end());
    for (const std::shared_ptr<const rdna::Executable>& program : *programs)
        try_program(runner, *program, stage_of(*program, registers, call != nullptr));
    gpu.queries = queries_after;
    std::ranges::copy(gds_after, gpu.gds.bytes().begin());
}

} // namespace

void construct_mutating(Gpu* gpu, const Model& model, const rdna::ImageSupport& images, unsigned /*threads*/) {
    construct_plain(gpu, model, images, 1);
    gpu->around_launch = std::bind_front(launch_with_mutants, std::ref(*gpu));
}

} // namespace tepui::amd_device
