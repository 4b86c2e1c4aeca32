// Gathers what the registers and the state loads say about one stage into the state that its waves run with.
#include "freedreno/device/programs.h"

#include <algorithm>

#include "freedreno/device/gpu.h"
#include "freedreno/device/registers.h"
#include "freedreno/simulator/texture_unit.h"
#include "util/error.h"

namespace tepui::adreno {
namespace {

// A decoded program is some tens of times as large as its code. Past this much code, all are forgotten.
constexpr size_t max_remembered_code_bytes = 2 << 20;
constexpr uint32_t instruction_group_bytes = 128;

// Each stage has the same registers, at numbers that follow no pattern.
struct StageRegisters {
    Field is_enabled, full_registers, half_registers, branch_stack, const_vec4s;
    Field code, first_instruction, code_groups, private_bytes, private_address;
    Field textures, texture_count, samplers;
    Field early_preamble, reads_push_consts;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TEPUI_STAGE_REGISTERS(xS)                                                                                      \
    StageRegisters {                                                                                                   \
        reg::SP_##xS##_CONFIG_ENABLED, reg::SP_##xS##_CTRL_REG0_FULLREGFOOTPRINT,                                      \
            reg::SP_##xS##_CTRL_REG0_HALFREGFOOTPRINT, reg::SP_##xS##_CTRL_REG0_BRANCHSTACK,                           \
            reg::HLSQ_##xS##_CNTL_CONSTLEN, reg::SP_##xS##_OBJ_START, reg::SP_##xS##_OBJ_FIRST_EXEC_OFFSET,            \
            reg::SP_##xS##_INSTRLEN, reg::SP_##xS##_PVT_MEM_PARAM_MEMSIZEPERITEM, reg::SP_##xS##_PVT_MEM_ADDR,         \
            reg::SP_##xS##_TEX_CONST, reg::SP_##xS##_TEX_COUNT, reg::SP_##xS##_TEX_SAMP,                               \
            reg::SP_##xS##_CTRL_REG0_EARLYPREAMBLE, reg::HLSQ_##xS##_CNTL_READ_IMM_SHARED_CONSTS                       \
    }
// NOLINTEND(bugprone-macro-parentheses)

constexpr StageRegisters registers_of(Stage stage) {
    switch (stage) {
    case Stage::Vertex: return TEPUI_STAGE_REGISTERS(VS);
    case Stage::TessControl: return TEPUI_STAGE_REGISTERS(HS);
    case Stage::TessEvaluation: return TEPUI_STAGE_REGISTERS(DS);
    case Stage::Geometry: return TEPUI_STAGE_REGISTERS(GS);
    case Stage::Fragment: return TEPUI_STAGE_REGISTERS(FS);
    default: return TEPUI_STAGE_REGISTERS(CS);
    }
}

#undef TEPUI_STAGE_REGISTERS

// Fragment and compute shaders run in one half of the core, and the stages before the rasteriser in the other.
bool is_wide(Stage stage) {
    return stage == Stage::Fragment || stage == Stage::Compute;
}

DescriptorTables tables_of(const Gpu& gpu, Stage stage) {
    const RegisterFile& registers = gpu.registers;
    const StageRegisters own = registers_of(stage);
    const bool is_compute = stage == Stage::Compute;
    DescriptorTables tables{.textures = {registers.address(own.textures), registers.get(own.texture_count)},
                            .images = {registers.address(is_compute ? reg::SP_CS_IBO : reg::SP_IBO),
                                       registers.get(is_compute ? reg::SP_CS_IBO_COUNT : reg::SP_IBO_COUNT)},
                            .samplers = registers.address(own.samplers),
                            .border_colors = registers.address(is_wide(stage) ? reg::SP_PS_TP_BORDER_COLOR_BASE_ADDR
                                                                              : reg::SP_TP_BORDER_COLOR_BASE_ADDR),
                            .uniform_buffers = gpu.loaded[unsigned(stage)].uniform_buffers};
    for (unsigned set = 0; set < (registers.generation() >= 7 ? 8 : 5); ++set) {
        const uint64_t base =
            registers.address(is_compute ? reg::SP_CS_BINDLESS_BASE_DESCRIPTOR : reg::SP_BINDLESS_BASE_DESCRIPTOR, set);
        if (base % 4 == reg::BINDLESS_DESCRIPTOR_16B)
            fail(ErrorKind::Unsupported, "descriptor set {} has descriptors of 16 bytes, which are not simulated", set);
        tables.bindless_sets[set] = base / 4 * 4;
    }
    return tables;
}

// The stages between the vertex shader and the rasteriser follow the vertex shader's setting.
void check_merged_registers(const RegisterFile& registers, Stage stage) {
    const Field is_merged = stage == Stage::Compute    ? reg::SP_CS_CTRL_REG0_MERGEDREGS
                            : stage == Stage::Fragment ? reg::SP_FS_CTRL_REG0_MERGEDREGS
                                                       : reg::SP_VS_CTRL_REG0_MERGEDREGS;
    if (!registers.is_set(is_merged) && registers.is_set(registers_of(stage).half_registers))
        fail(ErrorKind::Unsupported, "a separate file of half registers is not simulated");
}

void set_sizes(ShaderState& shader, Gpu& gpu, Stage stage) {
    const RegisterFile& registers = gpu.registers;
    const StageRegisters own = registers_of(stage);
    shader.full_registers =
        std::max(registers.get(own.full_registers), divide_up(registers.get(own.half_registers), 2));
    shader.const_vec4s = registers.get(own.const_vec4s);
    shader.branch_stack = 2 * registers.get(own.branch_stack);
    shader.wide = is_wide(stage);
    shader.early_preamble = registers.is_set(own.early_preamble);
    if (shader.early_preamble && !shader.core.has_early_preamble)
        fail(ErrorKind::Fault, "this chip cannot run a preamble early");
    const Field wave_size = stage == Stage::Compute ? reg::SP_CS_CTRL_REG0_THREADSIZE : reg::SP_FS_CTRL_REG0_THREADSIZE;
    if (shader.wide && registers.get(wave_size) == reg::THREAD128)
        shader.wave_lanes = double_wave_lanes;
    // No program can see private memory, so each wave keeps its own on the host. The driver's buffer must still exist.
    if (const uint64_t address = registers.address(own.private_address); address != 0) {
        shader.private_bytes = registers.get(own.private_bytes);
        gpu.memory.writable(address, shader.private_bytes);
    }
}

// The seventh generation has them in registers, for the preamble to copy, and the sixth at the end of the constant
// file.
void set_push_consts(ShaderState& shader, const Gpu& gpu, Stage stage) {
    const RegisterFile& registers = gpu.registers;
    if (registers.generation() >= 7) {
        for (unsigned i = 0; i < shader.push_consts.size() && registers.is_set(registers_of(stage).reads_push_consts);
             ++i)
            shader.push_consts[i] = registers.get(reg::HLSQ_SHARED_CONSTS_IMM, i);
        return;
    }
    // One register serves graphics and compute, and turnip does not set it again between the two. So a shader whose own
    // constants end below the shared ones sees those in any case.
    if (registers.is_set(reg::HLSQ_SHARED_CONSTS_ENABLE) || 4 * shader.const_vec4s <= first_shared_const)
        std::ranges::copy(gpu.shared_consts[stage == Stage::Compute ? 1 : 0], &shader.consts[first_shared_const]);
}

} // namespace

std::shared_ptr<const Program> Programs::load(uint64_t address, std::span<const uint8_t> code, const Core& core) {
    if (code_bytes_ > max_remembered_code_bytes) {
        entries_.clear();
        code_bytes_ = 0;
    }
    Entry& entry = entries_[address];
    if (!entry.program || !std::ranges::equal(entry.code, code)) {
        // Decoding may throw, and must not leave the new bytes beside the old program.
        auto program = std::make_shared<const Program>(code, core);
        entry = {{code.begin(), code.end()}, std::move(program)};
        code_bytes_ += code.size();
    }
    return entry.program;
}

ShaderState Gpu::load_shader(Stage stage) {
    const StageRegisters own = registers_of(stage);
    const uint64_t address = registers.address(own.code);
    try {
        if (!registers.is_set(own.is_enabled))
            fail(ErrorKind::Fault, "its stage is not enabled");
        if (registers.is_set(own.first_instruction))
            fail(ErrorKind::Unsupported, "a start past the first instruction is not simulated");
        check_merged_registers(registers, stage);
        const uint64_t code_bytes = uint64_t{registers.get(own.code_groups)} * instruction_group_bytes;
        ShaderState shader(model.core, programs_->load(address, memory.view(address, code_bytes), model.core));
        shader.resources = std::make_shared<TextureUnit>(tables_of(*this, stage), block_decoder);
        shader.forgiving = true;
        set_sizes(shader, *this, stage);
        shader.consts = loaded[unsigned(stage)].consts;
        set_push_consts(shader, *this, stage);
        if (on_load)
            on_load(stage, shader);
        return shader;
    } catch (const Error& error) {
        fail(error.kind(), "the {} shader at {:#x}: {}", stage_name(stage), address, error.what());
    }
}

} // namespace tepui::adreno
