// Reads from a SPIR-V module what a pipeline needs to know about it: its stage, descriptors, inputs and outputs.
#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include <spirv/unified1/spirv.hpp>
#include <vulkan/vulkan_core.h>

struct SpirvInterface {
    struct Descriptor {
        uint32_t set, binding, count;
        VkDescriptorType type;
    };

    VkShaderStageFlagBits stage = VK_SHADER_STAGE_COMPUTE_BIT;
    std::string entry_point;
    std::set<uint32_t> capabilities;
    std::vector<Descriptor> descriptors;
    // By location, a format of the right kind of number.
    std::map<uint32_t, VkFormat> inputs, outputs;
    uint32_t input_attachments = 0;
    VkPrimitiveTopology topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST; // that a geometry shader takes
};

class SpirvReader {
public:
    // The module must be valid, and outlive the reader.
    explicit SpirvReader(const std::vector<uint32_t>& words) {
        constexpr size_t header_words = 5;
        for (size_t at = header_words, length = 0; at < words.size(); at += length) {
            length = words[at] >> spv::WordCountShift;
            if (length == 0 || at + length > words.size())
                throw std::runtime_error("the module is not SPIR-V");
            read(&words[at]);
        }
    }

    SpirvInterface interface;

private:
    using Instruction = const uint32_t*;

    static uint32_t opcode(Instruction instruction) { return instruction[0] & spv::OpCodeMask; }
    bool has(uint32_t id, spv::Decoration decoration) const { return decorations_.contains({id, decoration}); }

    void read(Instruction instruction) {
        const uint32_t op = opcode(instruction);
        if (op == spv::OpCapability) {
            interface.capabilities.insert(instruction[1]);
        } else if (op == spv::OpEntryPoint) {
            // Vulkan's stage bits are in the order of the execution models.
            interface.stage = VkShaderStageFlagBits(1U << instruction[1]);
            interface.entry_point = reinterpret_cast<const char*>(&instruction[3]);
        } else if (op == spv::OpExecutionMode) {
            read_mode(instruction[2]);
        } else if (op == spv::OpDecorate) {
            decorations_[{instruction[1], instruction[2]}] =
                instruction[0] >> spv::WordCountShift > 3 ? instruction[3] : 0;
        } else if (op >= spv::OpTypeVoid && op <= spv::OpTypePointer) {
            definitions_[instruction[1]] = instruction;
        } else if (op == spv::OpConstant || op == spv::OpSpecConstant) {
            definitions_[instruction[2]] = instruction;
        } else if (op == spv::OpVariable && has(instruction[2], spv::DecorationBinding)) {
            read_descriptor(instruction[2], definitions_.at(instruction[1])[3], instruction[3]);
        } else if (op == spv::OpVariable && has(instruction[2], spv::DecorationLocation)) {
            uint32_t location = decorations_.at({instruction[2], spv::DecorationLocation});
            read_locations(definitions_.at(instruction[1])[3], location,
                           instruction[3] == spv::StorageClassInput ? interface.inputs : interface.outputs);
        }
    }

    void read_mode(uint32_t mode) {
        static const std::map<uint32_t, VkPrimitiveTopology> topologies = {
            {spv::ExecutionModeInputPoints, VK_PRIMITIVE_TOPOLOGY_POINT_LIST},
            {spv::ExecutionModeInputLines, VK_PRIMITIVE_TOPOLOGY_LINE_LIST},
            {spv::ExecutionModeInputLinesAdjacency, VK_PRIMITIVE_TOPOLOGY_LINE_LIST_WITH_ADJACENCY},
            {spv::ExecutionModeInputTrianglesAdjacency, VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST_WITH_ADJACENCY}};
        if (topologies.contains(mode))
            interface.topology = topologies.at(mode);
    }

    // Any length will do for an array whose length is left open, or has to be computed.
    uint32_t length_of(Instruction array) const {
        const bool is_known = opcode(array) == spv::OpTypeArray && definitions_.contains(array[3]);
        return is_known ? definitions_.at(array[3])[3] : 16;
    }

    void read_locations(uint32_t id, uint32_t& location, std::map<uint32_t, VkFormat>& formats) const {
        const Instruction type = definitions_.at(id);
        const uint32_t op = opcode(type);
        if (op == spv::OpTypeArray || op == spv::OpTypeMatrix) {
            for (uint32_t i = 0; i < (op == spv::OpTypeMatrix ? type[3] : length_of(type)); ++i)
                read_locations(type[2], location, formats);
        } else if (op == spv::OpTypeVector) {
            read_locations(type[2], location, formats);
        } else {
            formats[location++] = op != spv::OpTypeInt ? VK_FORMAT_R32G32B32A32_SFLOAT
                                  : type[3] != 0       ? VK_FORMAT_R32G32B32A32_SINT
                                                       : VK_FORMAT_R32G32B32A32_UINT;
        }
    }

    VkDescriptorType descriptor_type(Instruction type, uint32_t storage) const {
        if (opcode(type) == spv::OpTypeStruct)
            return storage == spv::StorageClassStorageBuffer || has(type[1], spv::DecorationBufferBlock)
                       ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
                       : VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
        if (opcode(type) == spv::OpTypeSampler)
            return VK_DESCRIPTOR_TYPE_SAMPLER;
        const bool is_combined = opcode(type) == spv::OpTypeSampledImage;
        const Instruction image = is_combined ? definitions_.at(type[2]) : type;
        const bool is_storage = image[7] == 2;
        if (image[3] == spv::DimSubpassData)
            return VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT;
        if (image[3] == spv::DimBuffer)
            return is_storage ? VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER : VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER;
        return is_combined  ? VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER
               : is_storage ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE
                            : VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;
    }

    void read_descriptor(uint32_t variable, uint32_t type_id, uint32_t storage) {
        Instruction type = definitions_.at(type_id);
        uint32_t count = 1;
        for (; opcode(type) == spv::OpTypeArray || opcode(type) == spv::OpTypeRuntimeArray;
             type = definitions_.at(type[2]))
            count *= length_of(type);
        interface.descriptors.push_back({decorations_[{variable, spv::DecorationDescriptorSet}],
                                         decorations_.at({variable, spv::DecorationBinding}), count,
                                         descriptor_type(type, storage)});
        if (has(variable, spv::DecorationInputAttachmentIndex))
            interface.input_attachments = std::max(
                interface.input_attachments, decorations_.at({variable, spv::DecorationInputAttachmentIndex}) + count);
    }

    std::map<uint32_t, Instruction> definitions_; // of types and constants
    std::map<std::pair<uint32_t, uint32_t>, uint32_t> decorations_; // by id and kind, the first operand
};
