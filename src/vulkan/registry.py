"""What the Vulkan driver offers, and the parts of Khronos's vk.xml that follow from it."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

VERSIONS = ["VK_VERSION_1_0", "VK_VERSION_1_1", "VK_VERSION_1_2"]

INSTANCE_EXTENSIONS = ["VK_KHR_get_physical_device_properties2"]
# Those in the core are listed because applications such as ggml look for their names.
DEVICE_EXTENSIONS = [
    "VK_KHR_16bit_storage", "VK_KHR_8bit_storage", "VK_KHR_buffer_device_address", "VK_KHR_driver_properties",
    "VK_KHR_format_feature_flags2", "VK_KHR_pipeline_executable_properties", "VK_KHR_shader_float16_int8",
    "VK_KHR_shader_non_semantic_info", "VK_KHR_storage_buffer_storage_class", "VK_KHR_synchronization2",
    "VK_KHR_timeline_semaphore", "VK_KHR_zero_initialize_workgroup_memory", "VK_KHR_variable_pointers",
    "VK_KHR_workgroup_memory_explicit_layout", "VK_KHR_shader_integer_dot_product", "VK_KHR_shader_float_controls",
    "VK_KHR_shader_subgroup_uniform_control_flow", "VK_EXT_shader_atomic_float", "VK_EXT_shader_atomic_float2",
    "VK_EXT_shader_subgroup_ballot", "VK_EXT_shader_subgroup_vote", "VK_AMD_shader_ballot",
    "VK_AMD_shader_trinary_minmax", "VK_INTEL_shader_integer_functions2", "VK_KHR_shader_atomic_int64",
    "VK_EXT_shader_image_atomic_int64", "VK_KHR_shader_clock", "VK_AMD_gcn_shader",
    "VK_AMD_shader_image_load_store_lod", "VK_NV_compute_shader_derivatives",
]

FEATURES = {
    "imageCubeArray", "shaderImageGatherExtended", "shaderStorageImageExtendedFormats",
    "shaderStorageImageReadWithoutFormat", "shaderStorageImageWriteWithoutFormat", "shaderInt64", "shaderInt16",
    "shaderInt8", "shaderFloat16", "storageBuffer16BitAccess", "uniformAndStorageBuffer16BitAccess",
    "storagePushConstant16", "storagePushConstant8",
    "storageBuffer8BitAccess", "uniformAndStorageBuffer8BitAccess", "samplerMirrorClampToEdge", "scalarBlockLayout",
    "uniformBufferStandardLayout", "shaderSubgroupExtendedTypes", "hostQueryReset", "timelineSemaphore",
    "bufferDeviceAddress", "pipelineExecutableInfo", "runtimeDescriptorArray", "robustBufferAccess",
    "subgroupBroadcastDynamicId", "synchronization2", "textureCompressionETC2", "shaderZeroInitializeWorkgroupMemory",
    # Vulkan 1.2 requires these of every device, but only a graphics queue could use them.
    "multiview", "imagelessFramebuffer", "separateDepthStencilLayouts",
    *(f"shader{kind}Array{way}Indexing" for kind in ("UniformBuffer", "StorageBuffer", "SampledImage", "StorageImage")
      for way in ("Dynamic", "NonUniform")),
    "variablePointers", "variablePointersStorageBuffer", "shaderIntegerDotProduct", "shaderIntegerFunctions2",
    "shaderSubgroupUniformControlFlow",
    *(f"workgroupMemoryExplicitLayout{part}" for part in ("", "ScalarBlockLayout", "8BitAccess", "16BitAccess")),
    *(f"shader{memory}Float32Atomic{kind}" for memory in ("Buffer", "Shared", "Image")
      for kind in ("s", "Add", "MinMax")),
}

# These features and extensions are offered only if the chip's description has the ShaderFeature.
BY_CHIP = {
    "shaderFloat64": "Float64", "shaderResourceMinLod": "MinLod", "shaderSharedInt64Atomics": "SharedInt64Atomics",
    "VK_AMD_shader_image_load_store_lod": "ImageLevels",
    **dict.fromkeys(("VK_KHR_shader_atomic_int64", "shaderBufferInt64Atomics"), "BufferInt64Atomics"),
    **dict.fromkeys(("VK_EXT_shader_image_atomic_int64", "shaderImageInt64Atomics"), "Int64Images"),
    **dict.fromkeys(("VK_KHR_shader_clock", "VK_AMD_gcn_shader", "shaderSubgroupClock", "shaderDeviceClock"), "Clock"),
    **dict.fromkeys(("VK_NV_compute_shader_derivatives", "computeDerivativeGroupLinear", "computeDerivativeGroupQuads"),
                    "ComputeDerivatives"),
    **{f"shader{memory}Float64Atomic{kind}": "Float64Atomics" for memory in ("Buffer", "Shared")
       for kind in ("s", "Add", "MinMax")},
}

# Core commands for features that are not offered. They exist, as the loader requires, and refuse.
REFUSED = {
    "vkCreateGraphicsPipelines", "vkCreateFramebuffer", "vkDestroyFramebuffer", "vkCreateRenderPass",
    "vkCreateRenderPass2", "vkDestroyRenderPass", "vkGetRenderAreaGranularity", "vkCreateSamplerYcbcrConversion",
    "vkDestroySamplerYcbcrConversion", "vkQueueBindSparse", "vkGetBufferOpaqueCaptureAddress",
    "vkGetDeviceMemoryOpaqueCaptureAddress", "vkGetDeviceMemoryCommitment", "vkGetDeviceGroupPeerMemoryFeatures",
    "vkCmdBeginQuery", "vkCmdEndQuery", "vkEnumerateInstanceLayerProperties", "vkEnumerateDeviceLayerProperties",
}
# Commands run one after another on coherent memory, which leaves these nothing to do.
NOTHING_TO_DO = {
    "vkCmdPipelineBarrier", "vkCmdPipelineBarrier2", "vkCmdSetDeviceMask", "vkFlushMappedMemoryRanges",
    "vkInvalidateMappedMemoryRanges", "vkUnmapMemory", "vkTrimCommandPool", "vkEndCommandBuffer",
}


@dataclass
class Command:
    name: str
    result: str
    parameters: list[str]
    arguments: list[str]
    on_device: bool
    refused: bool
    idle: bool

    @property
    def function(self) -> str:
        return self.name[2:]


@dataclass
class Struct:
    name: str
    tag: str
    members: list[str]


def text_of(node: ElementTree.Element, path: str) -> str:
    return node.findtext(path) or ""


def is_vulkan(node: ElementTree.Element) -> bool:
    """Newer registries also describe Vulkan SC."""
    return "vulkan" in node.get("api", "vulkan").split(",")


def is_unconditional(block: ElementTree.Element) -> bool:
    """Whether that part of an extension holds without any other extension."""
    return block.get("extension") is None and block.get("depends") is None


class Registry:
    def __init__(self, inputs: list[Path]) -> None:
        self.root = ElementTree.parse(next(path for path in inputs if path.name == "vk.xml")).getroot()
        self.extensions = {node.get("name"): node for node in self.root.iterfind("extensions/extension")}
        blocks = [block for node in self.root.iterfind("feature")
                  if node.get("name", "").endswith(tuple(version[2:] for version in VERSIONS)) and is_vulkan(node)
                  for block in node.iterfind("require")]
        for name in INSTANCE_EXTENSIONS + DEVICE_EXTENSIONS:
            blocks += filter(is_unconditional, self.extensions[name].iterfind("require"))
        self.required = {node.get("name") for block in blocks for node in block}
        # What an extension gave to a later version of Vulkan is defined under its name there.
        aliases = [*self.root.iterfind("commands/command[@alias]"), *self.root.iterfind("types/type[@alias]")]
        self.required |= {node.get("alias") for node in aliases if node.get("name") in self.required}

    def version(self, extension: str) -> str:
        numbers = self.extensions[extension].iterfind("require/enum")
        return next(node.get("value", "") for node in numbers if node.get("name", "").endswith("_SPEC_VERSION"))

    def commands(self) -> list[Command]:
        found = []
        for node in filter(is_vulkan, self.root.iterfind("commands/command")):
            name = text_of(node, "proto/name")
            if name not in self.required:
                continue
            parameters = list(filter(is_vulkan, node.iterfind("param")))
            graphics_only = node.get("queues") in ("graphics", "VK_QUEUE_GRAPHICS_BIT")
            found.append(Command(name, text_of(node, "proto/type"), ["".join(p.itertext()) for p in parameters],
                                 [text_of(p, "name") for p in parameters],
                                 text_of(parameters[0], "type") in ("VkDevice", "VkQueue", "VkCommandBuffer"),
                                 graphics_only or name in REFUSED, name in NOTHING_TO_DO))
        return found

    def names(self) -> list[tuple[str, Command]]:
        """Each name that a command goes by, sorted."""
        by_name = {command.name: command for command in self.commands()}
        aliases = {node.get("name", ""): by_name[node.get("alias", "")]
                   for node in self.root.iterfind("commands/command[@alias]") if node.get("name") in self.required}
        return sorted({**by_name, **aliases}.items())

    def struct(self, name: str) -> Struct:
        node = next(node for node in self.root.iterfind("types/type") if node.get("name") == name)
        members = list(filter(is_vulkan, node.iterfind("member")))
        names = (text_of(member, "name") for member in members)
        return Struct(name, members[0].get("values", ""), [name for name in names if name not in ("sType", "pNext")])

    def structs_extending(self, base: str) -> list[Struct]:
        return [self.struct(node.get("name", "")) for node in self.root.iterfind("types/type[@structextends]")
                if base in node.get("structextends", "").split(",") and node.get("name") in self.required]
