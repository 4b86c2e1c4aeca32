"""A dispatch for each of ggml's modules, with specialization values of the kind that ggml chooses.

Some of those values follow the device's subgroup size. The inputs and the results do not.
"""

import random
import struct
from dataclasses import dataclass
from functools import partial

# For each quantised format: the weights and the bytes of a block, and the offsets of its 16-bit scales.
BLOCKS: dict[str, tuple[int, int, list[int]]] = {
    "q1_0": (128, 18, [0]), "q2_0": (64, 18, [0]), "q4_0": (32, 18, [0]), "q4_1": (32, 20, [0, 2]),
    "q5_0": (32, 22, [0]), "q5_1": (32, 24, [0, 2]), "q8_0": (32, 34, [0]), "q2_k": (256, 84, [80, 82]),
    "q3_k": (256, 110, [108]), "q4_k": (256, 144, [0, 2]), "q5_k": (256, 176, [0, 2]), "q6_k": (256, 210, [208]),
    "iq1_s": (256, 50, [0]), "iq1_m": (256, 56, [54]), "iq2_xxs": (256, 66, [0]), "iq2_xs": (256, 74, [0]),
    "iq2_s": (256, 82, [0]), "iq3_xxs": (256, 98, [0]), "iq3_s": (256, 110, [0]), "iq4_nl": (32, 18, [0]),
    "iq4_xs": (256, 136, [0]), "tq2_0": (256, 66, [64]), "mxfp4": (32, 17, []), "nvfp4": (64, 36, []),
}
CODES = {"f32": "f", "f16": "e", "i32": "i", "i64": "q", "i8": "b", "u16": "H"}


@dataclass
class Job:
    module: str
    buffers: list[str]  # see buffer_content()
    push: list[float]
    groups: tuple[int, int, int] = (1, 1, 1)
    spec: tuple[int, ...] = ()
    tolerance: float = 1e-4  # of an element's magnitude plus the output's root mean square
    least_subgroup: int = 8

    def output(self) -> int:
        return next(i for i, buffer in enumerate(self.buffers) if buffer.startswith(("out", "inout")))

    def push_words(self) -> list[int]:
        return [value if isinstance(value, int) else struct.unpack("I", struct.pack("f", value))[0]
                for value in self.push]


def quantised(kind: str, count: int, chance: random.Random) -> bytes:
    weights, size, scales = BLOCKS[kind]
    content = bytearray(chance.randbytes(size * (count // weights)))
    for start in range(0, len(content), size):
        for offset in scales:
            struct.pack_into("e", content, start + offset, chance.uniform(0.001, 0.005))
        if kind == "mxfp4":
            content[start] = chance.randrange(120, 130)  # a power of two, biased by 127
        elif kind == "nvfp4":
            content[start:start + 4] = [chance.randrange(0x20, 0x40) for _ in range(4)]  # unsigned 7-bit floats
    return bytes(content)


def buffer_content(description: str, chance: random.Random) -> bytes:
    """Reads "[ROLE] TYPE COUNT [LOW HIGH]". The roles "out" and "zero" give zeros, and "ramp" 0, 1, 2 and so on.

    Anything else is random, by default between -1 and 1. The buffer that is compared is "out" or "inout".
    """
    words = description.split()
    role = words.pop(0) if words[0] in ("out", "inout", "zero", "ramp") else ""
    kind, count = words[0], int(words[1])
    low, high = map(float, words[2:] or ["-1", "1"])
    if kind in BLOCKS:
        return quantised(kind, count, chance)
    if kind == "bf16":
        return b"".join(struct.pack("f", chance.uniform(low, high))[2:] for _ in range(count))
    if role in ("out", "zero"):
        return bytes(count * struct.calcsize(CODES[kind]))
    values = (range(count) if role == "ramp" else
              (chance.uniform(low, high) if kind[0] == "f" else chance.randint(int(low), int(high))
               for _ in range(count)))
    return struct.pack(f"{count}{CODES[kind]}", *values)


def shape(width: int, height: int, depth: int = 1) -> list[float]:
    """The extents and strides of a dense tensor."""
    return [width, height, depth, 1, 1, width, width * height, width * height * depth]


def reciprocal(divisor: int) -> tuple[int, int]:
    """The multiplier and the shift by which the modules divide."""
    shift = (divisor - 1).bit_length()
    return 2 ** 32 * (2 ** shift - divisor) // divisor + 1, shift


def unary_push(source: list[float], target: list[float]) -> list[float]:
    push: list[float] = [source[0] * source[1] * source[2], *source, *target, 0, 0.0, 0.0, 0.0, 0.0]
    for tensor in (source, target):
        width, height, depth = map(int, tensor[:3])
        multipliers, shifts = zip(*map(reciprocal, (width * height * depth, width * height, width)))
        push += [*multipliers, sum(shift << 8 * i for i, shift in enumerate(shifts))]
    return push


def binary_push(first: list[float], second: list[float], result: list[float], last: int = 0) -> list[float]:
    return [first[0] * first[1], *first, *second, *result, 0, 1e-5, 0.0, last]


def dequantise(kind: str) -> Job:
    return Job(f"ggml/dequant_{kind}", [f"{kind} 4096", "out f16 4096"], [1, 4096, 4096, 4096, 4096], (4, 1, 1),
               tolerance=2e-3)


def matrix_vector(subgroup: int, module: str, weights: str, vector: str, rows_per_group: int) -> Job:
    """7 rows of 1,024 weights, so that the last workgroup is not full."""
    buffers = [f"{weights} 8192", f"{vector} 1024", "out f32 7", "f32 8", "zero f32 8"]
    push: list[float] = [1024, 1024, 1024, 7, 8192, 1024, 7, 1]
    if "_id_" in module:
        buffers, push = buffers + ["zero i32 4"], push + [1, 1, 0, 1]
    else:
        push += [0, 1, 1, 1, 1]
    return Job(module, buffers, push, (8 // rows_per_group, 1, 1),
               (subgroup if "no_shmem" in module else 64, rows_per_group, 1), 1e-3,
               least_subgroup=16 if "no_shmem" in module and weights.endswith("_k") else 8)


def matrix_product(subgroup: int, module: str, left: str, right: str, medium: bool = False) -> Job:
    """24 by 20 results, in ggml's small or medium tiles. A tile is read whole, so the inputs have 64 rows."""
    depth = 256 if left in BLOCKS and BLOCKS[left][0] == 256 else 64
    buffers = [f"{left} {64 * depth}", f"{right} {64 * depth}", "out f32 480"]
    push: list[float] = [24, 20, depth, depth, depth, 24, 24 * depth]
    if "_id_" in module:
        buffers, push = buffers + ["zero i32 20", "i32 1 20 20"], push + [depth, 24, 1, 20, 1, 1]
    else:
        push += [20 * depth, 480, 0, 1, depth, 1, 1, 1, 1]
    aligned = int("_id_" not in module)
    tiles = ((128, 64, 64, 32, subgroup, 32, 2, 4, 2, 1, subgroup, aligned) if medium else
             (max(subgroup, 32), 32, 32, 32, min(subgroup, 32), 32, 2, 2, 2, 1, subgroup, 0))
    return Job(module, buffers, push, spec=tiles, tolerance=3e-2 if "f16acc" in module else 3e-3)


def binary(module: str, first: str, second: str, result: str) -> Job:
    """A 32 by 16 tensor with a row that is broadcast."""
    return Job(module, [f"{first} 512", f"{second} 32", f"out {result} 512", "zero f32 4"],
               binary_push(shape(32, 16), shape(32, 1), shape(32, 16)), tolerance=2e-3)


def products(subgroup: int) -> list[Job]:
    by_vector, by_matrix = partial(matrix_vector, subgroup), partial(matrix_product, subgroup)
    fused = ["zero f32 16", "zero f32 16"]
    return [
        by_vector("ggml/mul_mat_vec_iq1_s_f32_f32", "iq1_s", "f32", 2),
        by_vector("ggml/mul_mat_vec_iq3_s_f16_f32", "iq3_s", "f16", 4),
        by_vector("ggml/mul_mat_vec_id_iq2_xxs_f32_f32", "iq2_xxs", "f32", 4),
        by_vector("ggml/mul_mat_vec_id_iq3_xxs_f32_f32", "iq3_xxs", "f32", 2),
        by_vector("ggml/mul_mat_vec_id_q5_k_f32_f32", "q5_k", "f32", 2),
        by_vector("ggml-subgroup/mul_mat_vec_id_iq3_s_f32_f32_subgroup", "iq3_s", "f32", 4),
        by_vector("ggml-subgroup/mul_mat_vec_id_q3_k_f32_f32_subgroup", "q3_k", "f32", 2),
        by_vector("ggml-subgroup/mul_mat_vec_iq1_m_f32_f32_subgroup", "iq1_m", "f32", 4),
        by_vector("ggml-subgroup/mul_mat_vec_iq1_s_f16_f32_subgroup_no_shmem", "iq1_s", "f16", 4),
        by_vector("ggml-subgroup/mul_mat_vec_iq3_xxs_f16_f32_subgroup", "iq3_xxs", "f16", 4),
        by_vector("ggml-subgroup/mul_mat_vec_q2_k_f32_f32_subgroup_no_shmem", "q2_k", "f32", 2),
        by_vector("ggml-subgroup/mul_mat_vec_q6_k_f16_f32_subgroup", "q6_k", "f16", 2),
        Job("ggml-subgroup/mul_mat_vec_p021_f16_f32_subgroup_add", ["f16 4096", "f32 512", "out f32 16", *fused],
            [256, 8, 2, 2, 0, 0, 0], (1, 8, 2), (subgroup, 1), 1e-3),
        Job("ggml/mul_mat_vec_nc_f16_f32", ["f16 2048", "f32 256", "out f32 8", *fused],
            [256, 8, 256, 2048, 256, 1, 1, 0, 0, 2048, 256, 8, 0], (1, 8, 1), tolerance=1e-3),
        by_matrix("ggml/matmul_f16", "f16", "f16"),
        by_matrix("ggml/matmul_f16_f16acc", "f16", "f16", medium=True),
        by_matrix("ggml/matmul_f32_f32", "f32", "f32", medium=True),
        by_matrix("ggml/matmul_id_f16_f16acc", "f16", "f16"),
        by_matrix("ggml/matmul_id_iq3_xxs_f16", "iq3_xxs", "f16"),
        by_matrix("ggml/matmul_q4_0_f32", "q4_0", "f32", medium=True),
        by_matrix("ggml/matmul_q4_0_f32_fp32", "q4_0", "f32"),
        by_matrix("ggml/matmul_q4_k_f32_f16acc", "q4_k", "f32"),
        by_matrix("ggml/matmul_q4_k_f32_fp32", "q4_k", "f32", medium=True),
        by_matrix("ggml/matmul_q5_1_f16_f16acc", "q5_1", "f16", medium=True),
        by_matrix("ggml/matmul_q6_k_f16", "q6_k", "f16"),
        by_matrix("ggml/matmul_q8_0_f32_f16acc", "q8_0", "f32"),
        by_matrix("ggml/matmul_q8_0_f32_fp32", "q8_0", "f32", medium=True),
        by_matrix("ggml-subgroup/matmul_id_subgroup_bf16_f16acc", "bf16", "bf16"),
        by_matrix("ggml-subgroup/matmul_id_subgroup_q8_0_f32", "q8_0", "f32", medium=True),
    ]


def elementwise(subgroup: int) -> list[Job]:
    strides = shape(32, 16)[4:]
    return [
        binary("ggml/add_f16_f16_f32", "f16", "f16", "f32"),
        binary("ggml/add1_f16_f32", "f16", "f32", "f16"),
        binary("ggml/sub_f32_f16_f32", "f32", "f16", "f32"),
        binary("ggml/mul_f32_f32_f16", "f32", "f32", "f16"),
        binary("ggml-subgroup/add_rms_f32_f32_f16", "f32", "f32", "f16"),
        Job("ggml/multi_add_f32", ["f32 512"] * 3 + ["out f32 512"] + ["zero f32 4"] * 8,
            [32, 16, 1, 1, *strides * 12, 0], spec=(3,)),
        Job("ggml/contig_cpy_i32_f32", ["i32 500 -9999 9999", "out f32 500"], unary_push(shape(50, 10), shape(50, 10))),
        Job("ggml/cpy_q8_0_f32", ["q8_0 256", "out f32 256"],
            unary_push([64, 4, 1, 1, 1, 2, 8, 8], shape(64, 4)), (8, 1, 1)),
        Job("ggml/cpy_transpose_02_32", ["i32 1200 1 9999", "out i32 1200"],
            unary_push([30, 2, 20, 1, 40, 20, 1, 1200], shape(30, 2, 20)), (1, 1, 2), tolerance=0),
        Job("ggml/set_rows_f32_iq4_nl_i64", ["f32 256", "ramp i64 4", "out i8 144"],
            binary_push(shape(64, 4), shape(4, 1), [64, 4, 1, 1, 1, 2, 8, 8]), tolerance=0),
        Job("ggml/quantize_q8_1", ["f32 1024", "out i8 1152"], [1024, 4], (2, 1, 1), (64,), 0.02),
        Job("ggml-subgroup/quantize_q8_1_subgroup", ["f32 1024", "out i8 1152"], [1024, 256 // subgroup], (2, 1, 1),
            (subgroup,), 0.02),
        Job("ggml/timestep_embedding_f32", ["f32 3 0 3", "out f32 300"], [100, 99, 10000], (1, 3, 1), tolerance=1e-3),
        Job("ggml/im2col_f32", ["f32 128", "out f32 1152"],
            [0, 0, 128, 64, 2, 8, 8, 8, 8, 3, 3, 8, 18, 1, 1, 1, 1, 1, 1, 2], (1, 2, 2), (subgroup,), 0),
        Job("ggml/im2col_3d_f32", ["f32 128", "out f32 432"],
            [0, 0, 1, 4, 16, 64, 1, 1, 1, 0, 0, 0, 1, 1, 1, 4, 4, 4, 2, 2, 3, 8, 4, 16, 9, 9, 432, 144, 48, 0],
            (1, 3, 2), (256,), 0),
        Job("ggml/col2im_1d_bf16", ["bf16 480", "out u16 248"], [62, 4, 16, 30, 4, 2, 0], (1, 4, 1), tolerance=0),
        Job("ggml/conv_transpose_1d_f32", ["f32 24", "f32 300", "out f32 906"], [3, 2, 4, 150, 302, 4, 12, 150, 302, 2],
            (3, 1, 1)),
        Job("ggml/ssm_conv_f32", ["f32 352", "f32 128", "f32 32", "out f32 256"],
            [44, 1408, 16, 4, 128, 1024, 4, 11, 32, 8, 1], spec=(32, 8, 1, 1)),
    ]


def reductions(subgroup: int) -> list[Job]:
    rows: list[float] = [300, 4, 1, 300, 1200, 1200]
    row_division: list[float] = [1.0, 0, 1, 2, 1, 2]
    soft_max: list[float] = [200, 4, 200, 4, 1, 1, 1, 200, 800, 800, 2.5, 0.0, 1.0, 1.0, 1, 4, 0]
    return [
        Job("ggml-subgroup/cumsum_f32", ["f32 1200", "out f32 1200"], [*rows, 300, 1200, 1200, *row_division],
            (4, 1, 1), (128, subgroup, 4)),
        Job("ggml-subgroup/cumsum_multipass2_f32", ["zero f32 4", "inout f32 1200", "f32 8"],
            [*rows, 300, 1200, 1200, *row_division], (2, 4, 1), (256, subgroup)),
        Job("ggml/sum_rows_f32", ["f32 1200", "out f32 4"], [*rows, 1, 4, 4, *row_division], (4, 1, 1), (64,)),
        Job("ggml/argmax_f32", ["f32 1600", "out i32 8"], [200, 8, 0.0, 0.0, 0.0, 0.0], (8, 1, 1), (64,), 0),
        Job("ggml/argsort_f32", ["f32 256", "zero i32 4", "out i32 200"], [100, 128, 7, 2, 0, 0, 0, 0, 0], (1, 2, 1),
            (128, 7), 0),
        Job("ggml/topk_argsort_f32", ["f32 200", "out i32 16"], [100, 100, 8, 8, 2, 1, 1], (1, 2, 1), (128, 7), 0),
        Job("ggml-subgroup/topk_nary_search_f32", ["f32 200", "out i32 16"], [100, 100, 8, 8, 2, 1, 1], (1, 2, 1),
            (128, subgroup, subgroup.bit_length() - 1), 0),
        Job("ggml-subgroup/topk_moe_f32", ["f32 512", "f32 128", "out f32 16", "zero i32 512"],
            [4, 128, 4, 0.0, 10.0, 0, 1, 1, 1.0, 0.0], spec=(subgroup, 128, 0)),
        Job("ggml/count_equal_i32", ["i32 1000 0 3", "i32 1000 0 3", "out i32 1"], [1000, 0, 0.0, 0.0, 0.0, 0.0],
            (2, 1, 1), (subgroup,), 0),
        Job("ggml/count_experts", ["i32 600 0 3", "out i32 4"], [6, 100, 1, 6, 0], (4, 1, 1), tolerance=0),
        Job("ggml/soft_max_f32", ["f32 800", "f32 800", "zero f32 4", "out f32 800"], soft_max, (4, 1, 1), (64,)),
        Job("ggml/soft_max_large1_f32_f16", ["f32 800", "f16 800", "zero f32 4", "zero f32 4", "out f32 4"], soft_max,
            (1, 4, 1), (128, 4)),
        Job("ggml/soft_max_large3_f32_f16", ["zero f32 4"] * 3 + ["inout f32 800", "f32 4", "f32 4 1 2"], soft_max,
            (1, 4, 1), (128, 4)),
        Job("ggml/soft_max_back_f32", ["f32 800", "f32 800", "out f32 800"], [200, 4, 0.5, 0.0, 0.0, 0.0], (4, 1, 1),
            (64,)),
        Job("ggml/fa_split_k_reduce", ["f32 1024", "zero f32 4", "out f32 128"], [64, 2, 1, 1, 1, 0], (2, 1, 1), (64,)),
        Job("ggml/split_k_reduce", ["f32 3072", "out f32 1024"], [1024, 3]),
        Job("ggml-subgroup/fa_mask_opt", ["zero f16 16384", "out i32 1"], [512, 32, 1, 512, 16384, 16384, 1, 1, 1],
            spec=(128, 128 // subgroup, 32, 32), tolerance=0),
        Job("ggml-subgroup/rms_norm_partials_f32", ["f32 200", "f32 200", "out f32 200", "f32 100 0 1"],
            binary_push(shape(200, 1), shape(200, 1), shape(200, 1), 100), (2, 1, 1), (0, 1)),
    ]


def recurrences(subgroup: int) -> list[Job]:
    return [
        Job("ggml/fwht_shmem_f32", ["f32 768", "out f32 768"], [6, 0, 0, 0.25], spec=(32, 128)),
        Job("ggml/solve_tri_f32", ["f32 1024 0.9 1", "f32 256", "out f32 256"],
            binary_push(shape(32, 32), shape(8, 32), shape(8, 32)), spec=(0, 32, 8, 32, 128), tolerance=1e-3),
        Job("ggml/rwkv_wkv7_f32", ["f32 192"] * 6 + ["f32 4096", "out f32 4288"], [1, 3, 64, 1]),
        Job("ggml-subgroup/gated_delta_net_f32", ["f32 192"] * 3 + ["f32 3 -1 0", "f32 3", "f32 4096", "out f32 4288"],
            [1, 3, 1, 192, 64, 64, 192, 64, 64, 192, 1, 1, 3, 1, 1, 0.125, 1], (1, 1, 512 // subgroup),
            (64, 0, subgroup, 8)),
        Job("ggml-subgroup/ssm_scan_f32",
            ["f32 2048", "f32 48", "f32 6", "f32 2 -1 0", "f32 384", "f32 384", "zero i32 1", "out f32 2096"],
            [4096, 8192, 64, 192, 8, 24, 4, 512, 1536, 512, 1536, 192, 2, 8, 1, 3, 1, 1], (subgroup // 8, 1, 1),
            (128, subgroup)),
    ]


def all_jobs(subgroup: int) -> list[Job]:
    formats = [kind for kind in BLOCKS if kind not in ("q5_1", "q2_k", "iq3_s")]
    return [*map(dequantise, ["f32", *formats]), *products(subgroup), *elementwise(subgroup),
            *reductions(subgroup), *recurrences(subgroup)]
