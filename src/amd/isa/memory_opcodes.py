"""The opcodes that reach memory: scalar loads, buffers, global and scratch memory, images, LDS and GDS."""

import formats as f
from opcode_table import add, join_family

TUPLES = {1: "B32", 2: "B64", 3: "B96", 4: "B128", 8: "B256", 16: "B512"}
# In the order of `Atomic` in instr.h, with how far each one's number lies past that of the swap.
ATOMICS = {"swap": 0, "cmpswap": 1, "add": 2, "sub": 3, "smin": 5, "umin": 6, "smax": 7, "umax": 8, "and": 9, "or": 10,
           "xor": 11, "inc": 12, "dec": 13, "fcmpswap": 14, "fmin": 15, "fmax": 16}
BUFFER_ADDRESS = "Varies B128 B32"


def add_access(encoding: f.Encoding, address: str, flags: str, head: str, name: str, code: int, size: int) -> None:
    """A load or a store of `size` bytes, in the family of `head`. With no head, it is a family of its own."""
    data = TUPLES[(size + 3) // 4]
    signature = f"{data} <- {address}" if "Loads" in flags else f"<- {address} {data}"
    unit = "Smem" if encoding is f.SMEM else "Lds" if encoding is f.DS else "Vmem"
    add(encoding, unit, signature, flags, 0, **{name: code})
    join_family(head if head and "SignExtends" not in flags else name, size, name)


def add_scalar_memory() -> None:
    for prefix, address, first in [("s_load", "B64 B32", 0), ("s_buffer_load", "B128 B32", 8)]:
        for code, dwords in enumerate([1, 2, 4, 8, 16], first):
            name = f"{prefix}_dword" + (f"x{dwords}" if dwords > 1 else "")
            add_access(f.SMEM, address, "Loads", f"{prefix}_dword", name, code, 4 * dwords)
    add(f.SMEM, "Smem", "B64 <-", s_memtime=0x24, s_memrealtime=0x25)


def add_plain_accesses(prefix: str, load: f.Encoding, store: f.Encoding, address: str) -> None:
    loads = {"ubyte": (8, 1), "sbyte": (9, 1), "ushort": (0xa, 2), "sshort": (0xb, 2)}
    stores = {"byte": (0x18, 1), "short": (0x1a, 2)}
    for name, (code, size) in stores.items():
        add_access(store, address, "Stores Half HighHalf", "", f"{prefix}_store_{name}_d16_hi", code + 1, size)
    for name, code, size in [("ubyte", 0x20, 1), ("sbyte", 0x22, 1), ("short", 0x24, 2)]:
        flags = "Loads Half" + " SignExtends" * (name == "sbyte")
        add_access(load, address, flags, "", f"{prefix}_load_{name}_d16", code, size)
        add_access(load, address, flags + " HighHalf", "", f"{prefix}_load_{name}_d16_hi", code + 1, size)
    for name, code, size in [("dword", 0xc, 4), ("dwordx2", 0xd, 8), ("dwordx3", 0xf, 12), ("dwordx4", 0xe, 16)]:
        loads[name], stores[name] = (code, size), (code + 0x10, size)
    for name, (code, size) in loads.items():
        flags = "Loads SignExtends" if name[0] == "s" else "Loads"
        add_access(load, address, flags, f"{prefix}_load_dword", f"{prefix}_load_{name}", code, size)
    for name, (code, size) in stores.items():
        add_access(store, address, "Stores", f"{prefix}_store_dword", f"{prefix}_store_{name}", code, size)


def add_atomics(prefix: str, encoding: f.Encoding, address: str) -> None:
    for suffix, first, dwords in [("", 0x30, 1), ("_x2", 0x50, 2)]:
        for variant, (operation, code) in enumerate(ATOMICS.items()):
            name = f"{prefix}_atomic_{operation}{suffix}"
            data = TUPLES[2 * dwords if "cmpswap" in name else dwords]
            add(encoding, "Vmem", f"{TUPLES[dwords]} <- {address} {data}", "Loads Stores", 0, **{name: first + code})
            join_family(f"{prefix}_atomic_swap{suffix}", variant, name)


def add_formatted_accesses() -> None:
    """A buffer_ opcode takes its format from the descriptor, and a tbuffer_ one from the instruction."""
    for prefix, load, store, first_d16 in [("buffer", f.MUBUF_LOAD, f.MUBUF_STORE, 0x80),
                                           ("tbuffer", f.MTBUF_LOAD, f.MTBUF_STORE, 8)]:
        for encoding, verb, flags, first in [(load, "load", "Loads Formatted", 0),
                                             (store, "store", "Stores Formatted", 4)]:
            for infix, half, base, size in [("", "", first, 4), ("d16_", " Half", first + first_d16, 2)]:
                stem = f"{prefix}_{verb}_format_{infix}"
                for count in range(1, 5):
                    add_access(encoding, BUFFER_ADDRESS, flags + half, stem + "x", stem + "xyzw"[:count],
                               base + count - 1, size * count)
            if prefix == "buffer":
                add_access(encoding, BUFFER_ADDRESS, flags + " Half HighHalf", "", f"buffer_{verb}_format_d16_hi_x",
                           0x26 + (verb == "store"), 2)


def add_samples() -> None:
    sampled = "Varies <- Varies B256 B128"
    add(f.MIMG_LOAD, "Vmem", sampled, "Loads Sampled", image_get_lod=0x60)
    gather_levels = [("", 0, ""), ("_l", 4, "Level"), ("_b", 5, "Bias"), ("_lz", 7, "LevelZero")]
    gradients = [("_d", 2, "Gradients"), ("_d_cl", 3, "Gradients MinLevel")]
    sample_levels = gather_levels + gradients + [("_cl", 1, "MinLevel"), ("_b_cl", 6, "Bias MinLevel")]
    for prefix, suffix, base, kind, levels in [("image_sample", "", 0x20, "", sample_levels),
                                               ("image_sample", "_g16", 0xa0, "HalfGradients", gradients),
                                               ("image_gather4", "", 0x40, "Gather", gather_levels)]:
        for level, level_code, level_flags in levels:
            for compare, offset in [(0, 0), (1, 0), (0, 1), (1, 1)]:
                name = prefix + "_c" * compare + level + "_o" * offset + suffix
                flags = f"Loads Sampled {kind} {level_flags}" + " Compare" * compare + " Offset" * offset
                add(f.MIMG_LOAD, "Vmem", sampled, flags, 0, **{name: base + level_code + 8 * compare + 16 * offset})
                join_family(prefix + level + suffix, compare + 2 * offset, name)


def add_images() -> None:
    add(f.MIMG_LOAD, "Vmem", "Varies <- Varies B256", "Loads", image_load=0)
    add(f.MIMG_LOAD, "Vmem", "Varies <- Varies B256", "Loads Level", image_load_mip=1, image_get_resinfo=0xe)
    add(f.MIMG_STORE, "Vmem", "<- Varies B256 _ Varies", "Stores", image_store=8)
    add(f.MIMG_STORE, "Vmem", "<- Varies B256 _ Varies", "Stores Level", image_store_mip=9)
    for variant, (name, code) in enumerate(ATOMICS.items()):
        add(f.MIMG_STORE, "Vmem", "Varies <- Varies B256 _ Varies", "Loads Stores", 0,
            **{f"image_atomic_{name}": 0xf + code})
        join_family("image_atomic_swap", variant, f"image_atomic_{name}")


def add_lds_accesses() -> None:
    for size, read, write in [(1, 0x3a, 0x1e), (2, 0x3c, 0x1f), (4, 0x36, 0xd), (8, 0x76, 0x4d), (12, 0xfe, 0xde),
                              (16, 0xff, 0xdf)]:
        add_access(f.DS, "B32", "Loads", "ds_read_b32", f"ds_read_{'u' if size < 4 else 'b'}{8 * size}", read, size)
        add_access(f.DS, "B32", "Stores", "ds_write_b32", f"ds_write_b{8 * size}", write, size)
    for size, read, write in [(1, 0x39, 0xa0), (2, 0x3b, 0xa1)]:
        add_access(f.DS, "B32", "Loads SignExtends", "", f"ds_read_i{8 * size}", read, size)
        add_access(f.DS, "B32", "Stores Half HighHalf", "", f"ds_write_b{8 * size}_d16_hi", write, size)
    for name, code, size in [("u8", 0xa2, 1), ("i8", 0xa4, 1), ("u16", 0xa6, 2)]:
        flags = "Loads Half" + " SignExtends" * (name == "i8")
        add_access(f.DS, "B32", flags, "", f"ds_read_{name}_d16", code, size)
        add_access(f.DS, "B32", flags + " HighHalf", "", f"ds_read_{name}_d16_hi", code + 1, size)
    for bits, first in [(32, 0), (64, 0x40)]:
        one, two = TUPLES[bits // 32], TUPLES[bits // 16]
        for far, (infix, stride) in enumerate([("2", ""), ("2st64", " Stride64")]):
            read_name, write_name = f"ds_read{infix}_b{bits}", f"ds_write{infix}_b{bits}"
            add(f.DS_PAIR, "Lds", f"{two} <- B32", "Loads" + stride, 0, **{read_name: first + 0x37 + far})
            add(f.DS_PAIR, "Lds", f"<- B32 {one} {one}", "Stores" + stride, 0, **{write_name: first + 0xe + far})
            join_family(f"ds_read{infix}_b32", bits // 8, read_name)
            join_family(f"ds_write{infix}_b32", bits // 8, write_name)
    # These use the unit's crossbar, and no memory.
    add(f.DS, "Lds", "B32 <- B32 B32", ds_permute_b32=0xb2, ds_bpermute_b32=0xb3)
    add(f.DS, "Lds", "B32 <- B32", ds_swizzle_b32=0x35)
    add(f.DS, "Lds", "B32 <-", "Loads Stores", ds_consume=0x3d, ds_append=0x3e)


def add_lds_atomics() -> None:
    """Each has a form with a result and one without, except the swap, which always has one."""
    # In the order of `Atomic`, from the compare-and-swap on.
    atomics = [("cmpst", "b", 0x10), ("add", "u", 0), ("sub", "u", 1), ("min", "i", 5), ("min", "u", 7),
               ("max", "i", 6), ("max", "u", 8), ("and", "b", 9), ("or", "b", 0xa), ("xor", "b", 0xb), ("inc", "u", 3),
               ("dec", "u", 4), ("cmpst", "f", 0x11), ("min", "f", 0x12), ("max", "f", 0x13)]
    for bits, first in [(32, 0), (64, 0x40)]:
        data, heads = TUPLES[bits // 32], [f"ds_add_u{bits}", f"ds_add_rtn_u{bits}"]
        add(f.DS, "Lds", f"{data} <- B32 {data}", "Loads Stores", 0, **{f"ds_wrxchg_rtn_b{bits}": first + 0x2d})
        for returns, head in enumerate(heads):
            join_family(head, 0, f"ds_wrxchg_rtn_b{bits}")
            for variant, (operation, kind, code) in enumerate(atomics, 1):
                name = f"ds_{operation}{'_rtn' * returns}_{kind}{bits}"
                signature = f"{data * returns} <- B32 {data} {data * (operation == 'cmpst')}"
                add(f.DS, "Lds", signature, "Loads Stores", 0, **{name: first + code + 0x20 * returns})
                join_family(head, variant, name)
    add(f.DS, "Lds", "<- B32 B32", "Loads Stores", ds_add_f32=0x15)
    add(f.DS, "Lds", "B32 <- B32 B32", "Loads Stores", ds_add_rtn_f32=0x55)
    join_family("ds_add_u32", len(ATOMICS), "ds_add_f32")
    join_family("ds_add_rtn_u32", len(ATOMICS), "ds_add_rtn_f32")


def add_memory() -> None:
    add_scalar_memory()
    for prefix, load, store, address in [("buffer", f.MUBUF_LOAD, f.MUBUF_STORE, BUFFER_ADDRESS),
                                         ("global", f.GLOBAL, f.GLOBAL, "Varies B64 _"),
                                         ("flat", f.FLAT, f.FLAT, "B64 _ _"),
                                         ("scratch", f.SCRATCH, f.SCRATCH, "Varies B32 _")]:
        add_plain_accesses(prefix, load, store, address)
        if prefix != "scratch":
            add_atomics(prefix, store, address)
    add_formatted_accesses()
    add(f.MUBUF_LOAD, "Control", "<-", buffer_gl0_inv=0x71, buffer_gl1_inv=0x72)
    add_samples()
    add_images()
    add_lds_accesses()
    add_lds_atomics()
