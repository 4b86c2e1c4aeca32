// Damages what each native back end really emits, one place at a time, and expects its checkers to notice.
#include <algorithm>
#include <regex>

#include <gtest/gtest.h>

#include "api/compile.h"
#include "compiler/glsl/glsl.h"
#include "compiler/mir/allocation/assign.h"
#include "compiler/mir/allocation/check.h"
#include "driver/device.h"
#include "tools/machine/machine.h"
#include "util/text.h"

namespace tepui {
namespace {
std::function<void(const mir::Program&, const mir::AllocateOptions&)> before_allocation;
} // namespace

// The linker sends the call of mir::allocate() here, since the pass observer shows a program only as text.
mir::Allocation real_allocate(mir::Program&, const mir::AllocateOptions&) asm("__real_" TEPUI_ALLOCATE_SYMBOL);
mir::Allocation watch_allocate(mir::Program&, const mir::AllocateOptions&) asm("__wrap_" TEPUI_ALLOCATE_SYMBOL);
mir::Allocation watch_allocate(mir::Program& program, const mir::AllocateOptions& options) {
    if (before_allocation)
        before_allocation(program, options);
    return real_allocate(program, options);
}

namespace {

constexpr const char* busy_kernel = R"(#version 450
    layout(local_size_x = 32) in;
    layout(binding = 0) buffer Data { uint data[]; };
    shared uint exchange[32];
    void main() {
        uint i = gl_LocalInvocationIndex, sum = data[i];
        exchange[i] = sum * 3u;
        barrier();
        for (uint k = 0u; k < (i & 3u); ++k)
            sum += data[32u + k] ^ exchange[i ^ k];
        data[i] = sum + uint(sqrt(float(sum)) * float(i));
    })";

constexpr const char* busy_vertex = R"(#version 450
    layout(location = 0) in vec4 position;
    layout(binding = 0) uniform sampler2D heights;
    void main() {
        gl_Position = position;
        for (float x = 0.0; x < position.w; x += 0.25)
            gl_Position += inversesqrt(textureLod(heights, gl_Position.xy * x, 0.0) * position);
    })";

CompiledPipeline compile_checked(const std::string& target, Stage stage) {
    const Module module{glsl::compile(stage, {"busy", stage == Stage::Compute ? busy_kernel : busy_vertex}).spirv};
    return compile(find_backend(target), {&module, 1}, {}, {.validate = true});
}

std::string complaint_of(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error.describe();
    }
    return "";
}

// Gives one source of an instruction the register of another, wherever its value appears. Returns how often it could.
unsigned expect_shared_registers_caught(const mir::Program& before, const mir::AllocateOptions& options) {
    mir::Program sound = before;
    mir::Allocation result{.budget = before.target->largest_budget()};
    EXPECT_EQ(mir::assign_registers(sound, options, result), mir::no_bank);
    EXPECT_EQ(complaint_of([&] { mir::check_allocation(before, sound, {}, result); }), "");
    unsigned corruptions = 0;
    for (const mir::InstrId id : before.order) {
        std::vector<mir::Operand> singles;
        for (const mir::Operand& source : sound.srcs(sound.instrs[id]))
            if (source.count == 1 && !source.is_undefined() && sound.instrs[id].opcode != mir::pseudo::Phi)
                singles.push_back(source);
        if (singles.size() < 2 || singles[0].type != singles[1].type || singles[0].reg == singles[1].reg)
            continue;
        mir::Program corrupt = sound;
        for (mir::Operand& operand : corrupt.operands)
            if (operand.count == 1 && operand.value == singles[0].value)
                operand.reg = singles[1].reg;
        EXPECT_NE(complaint_of([&] { mir::check_allocation(before, corrupt, {}, result); }), "") << id;
        ++corruptions;
    }
    return corruptions;
}

TEST(Checkers, CatchACorruptedAllocationOfEachBackEnd) {
    for (const std::string target : {"v3d33", "v3d42", "v3d71", "a630", "gfx1030"}) {
        SCOPED_TRACE(target);
        unsigned corruptions = 0;
        before_allocation = [&](const mir::Program& program, const mir::AllocateOptions& options) {
            EXPECT_TRUE(options.check);
            corruptions += expect_shared_registers_caught(program, options);
        };
        compile_checked(target, Stage::Vertex);
        if (target != "v3d33")
            compile_checked(target, Stage::Compute);
        before_allocation = nullptr;
        EXPECT_GE(corruptions, 10U);
    }
}

class OneBuffer final : public driver::Bindings {
public:
    explicit OneBuffer(runtime::Memory& memory) : data_(memory.allocate_words("data", std::vector<uint32_t>(36, 77))) {}

    void fill_uniforms(const Interface&, std::span<uint8_t>) override {}
    driver::Descriptor descriptor(const Resource&, uint32_t) override { return {data_.address(), 36 * 4}; }

private:
    runtime::Region& data_;
};

// Which checker a kind of damage must not get past.
enum Checker : uint8_t { Validator = 1, Simulator = 2, Both = 3 };

// Replaces each match of `pattern` in the assembly in turn.
void expect_each_caught(const std::string& target, Stage stage, const char* pattern, const char* replacement,
                        Checker checkers, size_t least_matches) {
    const tools::Machine& machine = tools::find_machine(target, ErrorKind::Internal);
    const CompiledPipeline sound = compile_checked(target, stage);
    const auto simulate = [&](const std::string& text) {
        CompiledPipeline pipeline = sound;
        pipeline.shaders.at(0).code = machine.assemble(target, text, false);
        driver::Device device;
        OneBuffer buffer(device.memory);
        return complaint_of([&] { device.dispatch(driver::Program(std::move(pipeline)), buffer, {1, 1, 1}); });
    };
    const auto validate = [&](const std::string& text) {
        const std::vector<uint8_t> code = machine.assemble(target, text, false);
        return complaint_of([&] { machine.disassemble(target, code, true); });
    };
    const std::string text = machine.disassemble(target, sound.shaders.at(0).code, false);
    ASSERT_EQ(validate(text), "");
    ASSERT_EQ((checkers & Simulator) != 0 ? simulate(text) : "", "");

    const std::regex damage(pattern), after_last_fence(R"(fence\S*\n\w+:\n +(\(sy\))?$)");
    size_t matches = 0;
    for (std::sregex_iterator match(text.begin(), text.end(), damage), end; match != end; ++match, ++matches) {
        const auto replaced = [&](const char* by) {
            return std::string(text).replace(match->position(), match->length(), match->format(by));
        };
        const std::string damaged = replaced(replacement);
        SCOPED_TRACE(replaced(">>>$&<<<"));
        EXPECT_TRUE((checkers & Validator) == 0 || !validate(damaged).empty());
        // Mesa's Adreno code has no flags after a fence that ends a block, so only the validator can ask for them.
        const bool follows_fence = std::regex_search(damaged.substr(0, match->position()), after_last_fence);
        EXPECT_TRUE((checkers & Simulator) == 0 || follows_fence || !simulate(damaged).empty());
    }
    EXPECT_GE(matches, least_matches) << target << " " << pattern << "\n" << text;
}

TEST(Checkers, CatchEachDroppedWaitOfRdna) {
    expect_each_caught("gfx1030", Stage::Compute, R"(s_waitcnt [^;\n]*)", "s_nop 0 ", Simulator, 2);
    expect_each_caught("gfx1030", Stage::Compute, R"(cnt\(0\))", "cnt(1)", Simulator, 3);
}

TEST(Checkers, CatchEachDroppedFlagOrNopOfAdreno) {
    expect_each_caught("a630", Stage::Compute, R"(\(sy\))", "", Both, 2);
    expect_each_caught("a630", Stage::Compute, R"(\(ss\))", "", Both, 2);
    expect_each_caught("a630", Stage::Compute, R"(\(nop\d\))", "", Both, 4);
    expect_each_caught("a630", Stage::Compute, R"(\(rpt\d\)nop)", "nop", Both, 4);
    expect_each_caught("a630", Stage::Compute, R"(\(jp\))", "", Simulator, 1);
}

TEST(Checkers, CatchEachDroppedWaitOrNopOfV3d) {
    for (const char* target : {"v3d42", "v3d71"}) {
        expect_each_caught(target, Stage::Compute, R"(tmuwt +-)", "nop", Simulator, 2);
        expect_each_caught(target, Stage::Compute, R"(; ldtmu\.\w+)", "", Simulator, 3);
        expect_each_caught(target, Stage::Compute, R"(\n +nop +; nop *\n$)", "\n", Validator, 1);
    }
    // Those before the result of a special function. A branch's delay slots may hold anything.
    expect_each_caught("v3d33", Stage::Vertex, R"(\n +nop +; nop *(?=\n +or +\w+, r4))", "", Validator, 2);
}

} // namespace
} // namespace tepui
