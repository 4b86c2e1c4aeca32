#include "compiler/tests/harness.h"

#include <algorithm>
#include <cstring>

#include <gtest/gtest.h>
#include <spirv-tools/libspirv.hpp>

#include "compiler/link/link.h"
#include "compiler/nir/form/validate.h"
#include "driver/device.h"

namespace tepui::test {
namespace {

struct OneBuffer final : driver::Bindings {
    driver::Descriptor buffer;

    void fill_uniforms(const Interface&, std::span<uint8_t> block) override {
        if (block.size() >= sizeof buffer.address)
            std::memcpy(block.data(), &buffer.address, sizeof buffer.address);
    }
    driver::Descriptor descriptor(const Resource&, uint32_t) override { return buffer; }
};

// The program is made here, since it must not outlive the device.
Words dispatch(const std::function<driver::Program()>& make_program, Words data) {
    driver::Device device;
    const runtime::Region& region = device.memory.allocate_words("data", data);
    OneBuffer bindings;
    bindings.buffer.address = region.address();
    bindings.buffer.size = uint32_t(region.size());
    device.dispatch(make_program(), bindings, {1, 1, 1});
    std::memcpy(data.data(), region.bytes().data(), region.size());
    return data;
}

} // namespace

Module from_glsl(Stage stage, const std::string& text) {
    return {glsl::compile(stage, {"test.glsl", text}).spirv, "test.glsl"};
}

Module from_opengl(Stage stage, const std::string& text) {
    const glsl::Source source{"test.glsl", text};
    return {glsl::compile_opengl(stage, {&source, 1}).spirv, source.name};
}

Module kernel(const std::string& declarations, const std::string& body, unsigned invocations) {
    std::string text = "#version 450\n";
    for (const char* extension :
         {"EXT_shader_explicit_arithmetic_types", "EXT_buffer_reference", "EXT_buffer_reference2",
          "KHR_shader_subgroup_arithmetic", "KHR_shader_subgroup_ballot", "KHR_shader_subgroup_vote",
          "KHR_shader_subgroup_shuffle", "KHR_shader_subgroup_shuffle_relative", "KHR_shader_subgroup_clustered",
          "KHR_shader_subgroup_quad", "EXT_shader_subgroup_extended_types_int64",
          "EXT_shader_subgroup_extended_types_int16", "EXT_shader_subgroup_extended_types_float16"})
        text += std::string("#extension GL_") + extension + " : require\n";
    return from_glsl(Stage::Compute, text + "layout(local_size_x = " + std::to_string(invocations) + ") in;\n" +
                                         "layout(binding = 0) buffer Data { uint data[]; };\n" + declarations +
                                         "\nvoid main() {\nuint id = gl_LocalInvocationIndex;\n" + body + "\n}\n");
}

Module assemble(const std::string& text) {
    Module module{.path = "test.spv"};
    EXPECT_TRUE(spvtools::SpirvTools(SPV_ENV_UNIVERSAL_1_5).Assemble(text, &module.words)) << text.substr(0, 2000);
    return module;
}

std::string kernel_assembly(const std::string& body, const std::string& declarations, const std::string& functions) {
    std::string text = R"(OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %data
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %words ArrayStride 4
        OpMemberDecorate %Data 0 Offset 0
        OpDecorate %Data Block
        OpDecorate %data Binding 0
        %void = OpTypeVoid
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %float = OpTypeFloat 32
        %procedure = OpTypeFunction %void
        %words = OpTypeRuntimeArray %uint
        %Data = OpTypeStruct %words
        %Data_pointer = OpTypePointer StorageBuffer %Data
        %word_pointer = OpTypePointer StorageBuffer %uint
        %data = OpVariable %Data_pointer StorageBuffer
    )";
    for (const char digit : {'0', '1', '2', '3', '4'})
        text += std::string("%c") + digit + " = OpConstant %uint " + digit + "\n";
    text += declarations + "\n%main = OpFunction %void None %procedure\n%entry = OpLabel\n";
    for (const char digit : {'0', '1', '2', '3'})
        text += std::string("%p") + digit + " = OpAccessChain %word_pointer %data %c0 %c" + digit + "\n";
    return text + body + "\nOpFunctionEnd\n" + functions;
}

nir::Shader prepared(const Module& module, const nir::Tuning& tuning, const VariantKey& key) {
    nir::Shader shader = spirv::read(module, tuning);
    link::settle_key_uses(shader, key);
    nir::validate(shader, "reading", nir::Strictness::AsRead);
    nir::optimize(shader, tuning);
    nir::validate(shader, "optimising");
    return shader;
}

unsigned count(const nir::Shader& shader, nir::Op op) {
    return unsigned(std::count_if(shader.instrs.begin(), shader.instrs.end(),
                                  [&](const nir::Instr& instr) { return instr.op == op; }));
}

Words run(const nir::Shader& shader, Words data) {
    return dispatch([&] { return driver::Program({shader}); }, std::move(data));
}

Words run_on(const char* target, const Module& module, Words data) {
    return dispatch([&] { return driver::Program(target, {&module, 1}, {}, {.validate = true}); }, std::move(data));
}

Words run(const Module& module, const Words& data) {
    Words result = run(prepared(module), data);
    EXPECT_EQ(run(spirv::read(module, {.scalar = false}), data), result) << "before optimising";
    return result;
}

Error error_of(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error;
    }
    return {ErrorKind::Internal, "no error"};
}

} // namespace tepui::test
